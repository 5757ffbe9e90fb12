"""Each stage's noise, and an experiment that tells neighbouring inputs apart."""

import numpy as np
import pytest

import fastscore as fs
from fastscore.mechanisms import dawa
from fastscore.mechanisms.dawa import choose_buckets
from fastscore.mechanisms.range_tree import Buckets, halving_tree, tree_weights


class Watched:
    """Noise that notes its scales, and can be turned down."""

    def __init__(self, factor=1.0, seed=0):
        self.rng, self.factor, self.scales = np.random.default_rng(seed), factor, []

    def laplace(self, loc, scale, size):
        self.scales.append(scale)
        return self.rng.laplace(loc, scale * self.factor, size)


BUCKET_SCALES = [(2 - 1 / length - 1 / 16) / 0.25 for length in (1, 2, 4, 8, 16)]


@pytest.mark.parametrize(
    ("name", "options", "scales"),
    [
        ("laplace", {}, [1]),
        ("geometric", {}, [1, 1]),
        ("kdtree", {}, [2, 2]),
        ("privelet", {}, [3 * 3]),
        ("privelet", {"plain_axes": [0]}, [3]),
        ("ahp", {}, [1 / 0.85, 1 / 0.15]),
        ("agrid", {"total": 66}, [2, 2]),
        ("agrid", {}, [1 / 0.05, 2 / 0.95, 2 / 0.95]),
        ("dawa", {}, [*(2 * scale for scale in BUCKET_SCALES), 1 / 0.75]),
        ("dawa", {"dpcomp": True}, [*BUCKET_SCALES[1:], 1 / 0.75]),
    ],
)
def test_each_stage_has_the_scale_of_its_share(name, options, scales):
    noise = Watched()
    getattr(fs.mechanisms, name)(np.arange(12).reshape(3, 4), 0.5, sensitivity=3, seed=noise, **options)
    assert noise.scales == pytest.approx([scale * 3 / 0.5 for scale in scales])


def test_the_weights_over_any_bucket_add_up_to_one():
    tree, cells = halving_tree(300), np.arange(300, dtype=np.int32)
    ranges = np.zeros((4, 100), np.int32)
    ranges[:2] = np.sort(np.random.default_rng(0).integers(300, size=(2, 100)), axis=0)
    weights = tree_weights(tree, Buckets(np.arange(301), cells, cells * 0, ranges))
    assert weights[tree.high - tree.low > 1].max() > 0.1
    assert weights @ ((tree.low[:, None] <= cells) & (cells < tree.high[:, None])) == pytest.approx(np.ones(300))


def least_loss(events):
    """A lower bound, at 3 standard errors, on the largest log ratio between two samples of events."""
    first, second = (np.sum(sample, axis=0) + 0.5 for sample in events)
    return (abs(np.log(first / second)) - 3 * np.sqrt(1 / first + 1 / second)).max()


def tail_events(releases):
    edges = np.array([-8, -4, -2, 0, 0.5, 1, 2, 4, 8])
    above = np.asarray(releases).reshape(-1, 1) > 40 + edges
    return np.hstack([above, ~above])


# One cell shows the stages that measure. A stage that only chooses groups spends nothing there.
@pytest.mark.parametrize(
    ("name", "options", "share"),
    [
        ("laplace", {}, 1),
        ("geometric", {}, 1),
        ("privelet", {}, 1),
        ("agrid", {"total": 40}, 1),
        ("kdtree", {}, 0.5),
        ("ahp", {}, 0.15),
        ("dawa", {"workload": [[0, 0, 0, 0]]}, 0.75),
    ],
)
@pytest.mark.parametrize("factor", [1, 0.5])
def test_the_likelihood_ratio_holds_and_fails_with_half_the_noise(name, options, share, factor):
    mechanism, noise, epsilon = getattr(fs.mechanisms, name), Watched(factor), 1 / share
    samples = [[mechanism([[count]], epsilon, seed=noise, **options) for _ in range(2500)] for count in (40, 41)]
    assert (least_loss(map(tail_events, samples)) <= epsilon * share) == (factor == 1)


@pytest.mark.parametrize("factor", [1, 0.125])
def test_the_choice_of_buckets_keeps_to_its_share(factor):
    noise = Watched(factor)
    splits = [
        [[len(choose_buckets(np.array([0.0, count]), 0.25, 0.75, noise, dpcomp=False)) > 2] for _ in range(6000)]
        for count in (15, 16)
    ]
    assert (least_loss(splits) <= 0.25) == (factor == 1)


def test_one_seed_gives_no_two_releases_the_same_noise():
    zeros = np.zeros(2000)
    noises = [fs.mechanisms.laplace(zeros, epsilon, seed=1) for epsilon in (1, 2)]
    noises += [fs.mechanisms.privelet(zeros, 1, seed=1, plain_axes=0), fs.mechanisms.laplace(zeros, 1)]
    assert abs(np.corrcoef(noises) - np.eye(4)).max() < 0.15
    assert np.array_equal(dawa(zeros, 1, seed=1), dawa(zeros, 1, seed=1))
