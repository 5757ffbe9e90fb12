import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fastscore.core.errors import InputError
from fastscore.visual.utility import LEVEL_CUTS, LEVELS, utility, utility_level

TESTS = Path(__file__).parent.parent
CHARTS = ["depdelay_arrdelay", "distance_airtime", "scheddep_distance", "temp_dewp"]
SHAPES = [(32, 32), (64, 64), (7, 13), (1, 9), (9, 1), (2, 2), (100, 65), (128, 3)]
PAIRS = array_shapes(min_dims=2, max_dims=2, max_side=9).flatmap(
    lambda shape: arrays(np.int64, (2, *shape), elements=st.integers(-50, 1000))
)


def reference(chart, bins=64):
    return np.loadtxt(TESTS / "reference" / "grids" / f"{chart}_{bins}.csv", delimiter=",")


def noisy(grid, scale, seed=0):
    return grid + np.random.default_rng(seed).laplace(0, scale, grid.shape)


def repeated(grid, times):
    return np.kron(grid, np.ones((times, times)))


def neighbourhoods(picture, sigma):
    """Each pixel's neighbours, mirrored at the edges, and their Gaussian weights."""
    reach = round(4 * sigma)
    offsets = range(-reach, reach + 1)
    weights = np.array([[math.exp(-(i * i + j * j) / (2 * sigma**2)) for j in offsets] for i in offsets]).ravel()
    padded = np.pad(picture, reach, mode="symmetric")
    patches = [padded[i : i + len(offsets), j : j + len(offsets)].ravel() for i in range(64) for j in range(64)]
    return np.array(patches), weights / weights.sum()


def as_seen(grid):
    picture = (grid - grid.min()) / (grid.max() - grid.min())
    for _ in range(2):
        picture = picture.repeat(64, axis=0).reshape(64, len(picture), -1).mean(axis=1).T
    patches, weights = neighbourhoods(picture, 0.7)
    return np.log(1 + patches @ weights / 0.03).reshape(64, 64)


def oracle(truth, release):
    """The formula of docs/visual.md, a window at a time."""
    t, r = as_seen(truth), as_seen(release)
    shape = np.mean((t - t.mean()) * (r - r.mean())) / (t.std() * r.std())
    (t_patches, weights), (r_patches, _) = neighbourhoods(t, 2), neighbourhoods(r, 2)
    earned = possible = 0
    for t_patch, r_patch in zip(t_patches, r_patches, strict=True):
        a, b = t_patch - t_patch @ weights, r_patch - r_patch @ weights
        if (contrast := math.sqrt(a * a @ weights)) > 0:
            earned += contrast * 2 * (a * b @ weights) / ((a * a + b * b) @ weights)
            possible += contrast
    weight = 0.25 + 0.5 * np.var(t_patches @ weights) / t.var()
    return weight * max(shape, 0) + (1 - weight) * max(earned / possible, 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_matches_the_oracle(shape):
    truth = np.random.default_rng(1).exponential(3, shape) ** 2
    release = noisy(truth, 4)
    assert utility(truth, release) == pytest.approx(oracle(truth, release), abs=1e-6)


@pytest.mark.parametrize("chart", CHARTS)
def test_real_charts_match_the_oracle(chart):
    truth = reference(chart)
    for release in (noisy(truth, 5), noisy(truth, 5).clip(min=0), repeated(reference(chart, 32), 2), truth[::-1]):
        assert utility(truth, release) == pytest.approx(oracle(truth, release), abs=1e-6)


@given(PAIRS)
def test_it_is_from_0_to_1_and_1_for_the_same_grid(pair):
    assert 0 <= utility(*pair) <= 1
    assert utility(pair[0], pair[0]) == 1


@given(PAIRS, st.floats(1e-3, 1e6), st.integers(-1000, 1000))
def test_scale_offset_and_orientation_do_not_matter(pair, scale, offset):
    truth, release = pair
    expected = pytest.approx(utility(truth, release), abs=1e-4)
    assert utility(truth * scale + offset, release) == expected
    assert utility(truth, release * scale + offset) == expected
    assert utility(truth.T, release.T) == expected
    assert utility(truth[::-1], release[::-1]) == expected


@given(PAIRS, st.sampled_from([2, 3, 16]))
def test_enlarging_both_grids_changes_nothing(pair, times):
    assert utility(*(repeated(grid, times) for grid in pair)) == pytest.approx(utility(*pair), abs=1e-4)


@pytest.mark.parametrize("chart", CHARTS)
@pytest.mark.parametrize("bins", [32, 64])
@pytest.mark.parametrize(
    "colours", [lambda grid: grid, lambda grid: grid.clip(min=0), lambda grid: grid.clip(0) ** 0.5]
)
def test_it_falls_through_the_levels_as_noise_grows(chart, bins, colours):
    truth = reference(chart, bins)
    values = [utility(colours(truth), colours(noisy(truth, scale))) for scale in np.geomspace(0.01, 1000, 16)]
    assert values == sorted(values, reverse=True)
    assert (utility_level(values[0]), utility_level(values[-1])) == (LEVELS[-1], LEVELS[0])


@pytest.mark.parametrize("chart", CHARTS)
def test_finer_bins_win_without_noise_and_coarser_ones_under_much(chart):
    truth = reference(chart)

    def by_bins(scale):
        coarse = [truth.reshape(bins, 64 // bins, bins, -1).sum(axis=(1, 3)) for bins in (8, 16, 32, 64)]
        return [utility(truth, repeated(noisy(grid, scale).clip(min=0), 64 // len(grid))) for grid in coarse]

    assert by_bins(0) == sorted(by_bins(0))
    assert np.argmax(by_bins(100)) < 3


def test_empty_background_earns_nothing():
    truth, release = np.zeros((2, 64, 64))
    truth[10, 10] = release[50, 50] = 1
    assert utility(truth, release) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_blank_grid_is_like_only_another(shape):
    ramp = np.arange(math.prod(shape)).reshape(shape)
    assert utility(np.zeros(shape), np.full(shape, 7)) == 1
    assert utility(ramp, np.zeros(shape)) == utility(np.ones(shape), ramp) == 0


def test_extreme_grids():
    assert utility([[3]], [[5]]) == 1
    assert utility([[-1e308, 1e308, 0]], [[0, 2e-300, 1e-300]]) == 1
    too_fine_to_see = np.indices((128, 128)).sum(axis=0) % 2
    assert utility(too_fine_to_see, np.eye(128)) == 0


@pytest.mark.parametrize("release", [np.ones((2, 3)), np.ones(4), np.ones((0, 2)), [[1, np.nan], [0, 0]], "grid"])
def test_a_bad_grid_is_refused(release):
    with pytest.raises(InputError, match="release"):
        utility(np.eye(2), release)


def test_a_cut_point_starts_its_level():
    assert tuple(map(utility_level, (0, *LEVEL_CUTS))) == LEVELS
    assert tuple(map(utility_level, (*np.nextafter(LEVEL_CUTS, 0), 1))) == LEVELS


@pytest.mark.parametrize("value", [math.nan, -0.1, 83, None, "0.5"])
def test_only_a_utility_has_a_level(value):
    with pytest.raises(InputError, match="from 0 to 1"):
        utility_level(value)


def test_the_fitting_script_recovers_ratings_that_follow_the_noise(tmp_path):
    plots = [
        {"chart": chart, "bins": 32, "rating": rating, "truth": truth.ravel().tolist()}
        | {"release": noisy(truth, truth.std() * share).ravel().tolist()}
        for chart, truth in enumerate(reference(name, 32) for name in CHARTS[1:])
        for rating, share in enumerate([30, 1.5, 0.3, 0.001])
    ]
    pl.DataFrame(plots).write_parquet(tmp_path / "rated.parquet")
    command = [sys.executable, "-X", "utf8", TESTS.parent / "scripts" / "fit_utility.py", tmp_path / "rated.parquet"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    # 54 of the 66 pairs of plots differ in rating, and all of those are in order.
    assert f"| utility, chart held out | {math.sqrt(54 / 66):.3f} |" in printed
