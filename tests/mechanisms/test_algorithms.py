"""The fast algorithms against slow, obvious ones, and their arguments."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import fastscore as fs
from fastscore.mechanisms.dawa import hilbert_curve, window_deviations
from fastscore.mechanisms.range_tree import halving_tree, least_squares


class Silent:
    def laplace(self, loc, scale, size):
        return np.zeros(size)


def counts(most_axes, side):
    return arrays(np.int64, array_shapes(max_dims=most_axes, max_side=side), elements=st.integers(0, 300))


def slow_ahp(cells, epsilon):
    values = np.where(cells <= 0.35 * np.log(len(cells)) / (0.85 * epsilon), 0.0, cells)
    order, variance = values.argsort(), 2 / (0.15 * epsilon) ** 2
    values, starts = values[order], [0]

    def cost(group):
        return ((group - group.mean()) ** 2).sum() + variance / len(group)

    for j in range(1, len(values)):
        runs = range(1, len(values) - j + 1)
        best = min((values[j] - values[j : j + n].mean()) ** 2 + variance / n**2 for n in runs)
        if not cost(values[starts[-1] : j + 1]) < cost(values[starts[-1] : j]) + best:
            starts.append(j)
    release = np.empty(len(cells))
    for group in np.split(order, starts[1:]):
        release[group] = cells[group].mean()
    return release


def slow_kdtree(box, threshold):
    shares = box[box > 0] / box.sum()
    cuts = []
    if box.sum() and box.size > 1 and -(shares * np.log(shares)).sum() / np.log(box.size) < threshold - 1e-9:
        for axis, length in enumerate(box.shape):
            for cut in range(1, length):
                halves = np.split(box, [cut], axis)
                gain = sum(h.sum() / box.sum() * np.log(h.mean() / box.mean()) for h in halves if h.sum())
                cuts.append((round(gain, 8), axis, halves))
    gain, axis, halves = max(cuts, key=lambda cut: cut[0], default=(0, 0, []))
    if gain < 0.0001:
        return np.full(box.shape, box.mean())
    return np.concatenate([slow_kdtree(half, threshold) for half in halves], axis)


@given(cells=counts(1, 40), epsilon=st.sampled_from([0.13, 0.7, 3.1]))
def test_ahp_groups_as_the_quadratic_search_does(cells, epsilon):
    assert fs.mechanisms.ahp(cells, epsilon, seed=Silent()) == pytest.approx(slow_ahp(cells, epsilon))


@given(box=counts(3, 6), threshold=st.sampled_from([0.4, 0.9, 1]))
def test_the_kdtree_cuts_as_plain_recursion_does(box, threshold):
    assert fs.mechanisms.kdtree(box, 1, seed=Silent(), entropy_threshold=threshold) == pytest.approx(
        slow_kdtree(box, threshold)
    )


@given(line=counts(1, 40), length=st.integers(1, 40))
def test_window_deviations(line, length):
    length = min(length, len(line))
    windows = np.lib.stride_tricks.sliding_window_view(line, length)
    values, ranks = np.unique(line.astype(float), return_inverse=True)
    got = np.empty(len(windows))
    window_deviations(ranks, values, length, np.zeros((len(values) + 1, 2)), got)
    assert got == pytest.approx(abs(windows - windows.mean(axis=1, keepdims=True)).sum(axis=1), abs=1e-9)


@pytest.mark.parametrize("buckets", [1, 2, 13])
def test_the_tree_is_solved_by_least_squares(buckets):
    tree, rng = halving_tree(buckets), np.random.default_rng(0)
    weights, measured = rng.random((2, len(tree.low))) + 0.1
    matrix = weights[:, None] * ((tree.low[:, None] <= np.arange(buckets)) & (np.arange(buckets) < tree.high[:, None]))
    assert least_squares(tree, weights, measured) == pytest.approx(np.linalg.lstsq(matrix, measured)[0])


def test_the_hilbert_curve_steps_through_every_cell():
    x, y = hilbert_curve(16)
    assert (len(set(x * 16 + y)), set(abs(np.diff(x)) + abs(np.diff(y)))) == (256, {1})


@pytest.mark.parametrize("name", fs.mechanisms.__all__)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (13, 37)])
def test_a_huge_epsilon_gives_the_truth_back(name, shape):
    truth = np.random.default_rng(0).integers(1, 1000, shape)
    options = {"entropy_threshold": 1, "information_gain": 0} if name == "kdtree" else {}
    options |= {"delta": 0.5} if "gaussian" in name else {}
    assert getattr(fs.mechanisms, name)(truth, 1e6, seed=0, **options) == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize(
    ("name", "truth", "options", "words"),
    [
        ("laplace", [1], {"epsilon": 0}, "epsilon"),
        ("laplace", [1], {"sensitivity": -1}, "sensitivity"),
        ("laplace", [1], {"seed": -1}, "seed"),
        ("ahp", [1, np.nan], {}, "finite"),
        ("ahp", [-1], {}, "negative"),
        ("ahp", [], {}, "at least one"),
        ("geometric", [0.5], {}, "whole"),
        ("geometric", [1], {"lower": 3, "upper": 2}, "lower"),
        ("agrid", [1, 2], {}, "2-D"),
        ("dawa", [[[1]]], {}, "1-D or 2-D"),
        ("dawa", [1, 2], {"workload": [[0, 2]]}, "workload"),
        ("dawa", np.zeros((2, 100_000)), {}, "too large"),
        ("privelet", [1], {"plain_axes": 1}, "plain_axes"),
        ("kdtree", np.broadcast_to(0, (10**6, 10**6)), {}, "too large"),
    ],
)
def test_bad_arguments_get_a_clear_error(name, truth, options, words):
    with pytest.raises(fs.InputError, match=words):
        getattr(fs.mechanisms, name)(truth, **{"epsilon": 1} | options)
