"""Scagnostics against pyscagnostics' rank order, and on shapes whose answers are known."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import spearmanr

import fastscore as fs
from fastscore.visual import grid_scagnostics, scagnostics, scagnostics_distance
from fastscore.visual.grids import shaded
from fastscore.visual.shapes.hexagons import binned
from fastscore.visual.shapes.measures import NAMES
from tests.helpers import ROOT

FOLDER = ROOT / "tests" / "reference"
REFERENCE = pl.read_csv(FOLDER / "scagnostics.csv").filter(variant="default")


@pytest.fixture(scope="module")
def points():
    return {name: pl.read_csv(FOLDER / "points" / f"{name}.csv").to_numpy().T for name in REFERENCE["dataset"]}


@pytest.fixture(scope="module")
def ours(points):
    return pl.DataFrame([{"dataset": name, **scagnostics(*xy)} for name, xy in points.items()])


def test_as_many_hexagons_as_the_reference(points):
    bins = [len(binned(shaded(x), shaded(y), np.ones(len(x)))[1]) for x, y in points.values()]
    assert bins == REFERENCE["hex_bins"].to_list()


@pytest.mark.parametrize("name", NAMES)
def test_rank_order_follows_the_reference(ours, name):
    # Seven of the eight shapes have no clumps, so their order is mostly chance.
    assert spearmanr(ours[name], REFERENCE[name]).statistic > (0.5 if name == "clumpy" else 0.85)


@pytest.mark.parametrize(
    ("name", "leaders"),
    [
        ("outlying", ["depdelay_arrdelay", "distance_airtime"]),
        ("clumpy", ["syn_two_clusters"]),
        ("striated", ["distance_airtime"]),
        ("convex", ["syn_uniform"]),
        ("skinny", ["syn_line", "syn_ring"]),
        ("stringy", ["syn_line"]),
        ("monotonic", ["syn_line", "distance_airtime"]),
    ],
)
def test_each_shape_leads_its_measure(ours, name, leaders):
    assert ours.sort(name, descending=True)["dataset"].to_list()[: len(leaders)] == leaders


def test_monotonic_is_squared_spearman(points, ours):
    assert ours["monotonic"].to_list() == pytest.approx([spearmanr(*xy).statistic ** 2 for xy in points.values()])


def test_units_and_row_order_do_not_matter(points):
    x, y = points["syn_ring"]
    assert scagnostics(1e6 * x[::-1] + 5, y[::-1] / 1000) == pytest.approx(scagnostics(x, y), abs=1e-6)


def test_a_full_lattice():
    measures, damping = grid_scagnostics(np.ones((15, 15))), 0.7 + 0.3 / (1 + (225 / 500) ** 2)
    square = {"outlying": 0, "skewed": 1 - damping, "clumpy": 0, "sparse": damping / 14, "convex": damping}
    square |= {"skinny": 1 - math.sqrt(math.pi) / 2, "monotonic": 0}
    assert {name: measures[name] for name in square} == pytest.approx(square, abs=1e-8)


@pytest.mark.parametrize(("slope", "monotonic"), [(0, 0), (1, 1), (-3, 1)])
def test_collinear_points(slope, monotonic):
    measures = scagnostics(np.arange(11), slope * np.arange(11))
    line = {"outlying": 0, "striated": 8 / 10, "convex": 0, "skinny": 1, "stringy": 1, "monotonic": monotonic}
    assert {name: measures[name] for name in line} == pytest.approx(line)


def test_an_outlier_is_measured_and_then_left_out():
    measures = scagnostics([*range(11), 25], np.zeros(12))
    assert (measures["outlying"], measures["sparse"]) == pytest.approx((15 / 25, 1 / 25), rel=1e-3)


def test_clumpy_weighs_the_lighter_cluster():
    assert scagnostics([0, 1, 2, 3, 4, 5, 18, 19, 20], np.zeros(9))["clumpy"] == pytest.approx(2 * 3 / 9 * (1 - 1 / 13))


def test_one_place_has_no_shape():
    assert (
        scagnostics([3], [4]) == scagnostics([1, 1], [2, 2]) == grid_scagnostics([[-1, 9]]) == dict.fromkeys(NAMES, 0)
    )


def test_a_grid_is_its_points(points):
    grid = np.histogram2d(*points["temp_dewp"], bins=(33, 20))[0].astype(int)
    x, y = np.argwhere(grid >= 0).repeat(grid.ravel(), axis=0).T
    assert grid_scagnostics(np.where(grid, grid, -5)) == pytest.approx(scagnostics(x, y), abs=1e-6)


def test_distance_is_euclidean_and_tells_shapes_apart(points):
    ring, line = (np.histogram2d(*points[name], bins=300)[0] for name in ("syn_ring", "syn_line"))
    half = np.histogram2d(*points["syn_ring"][:, ::2], bins=300)[0]
    gaps = np.subtract(*(list(grid_scagnostics(grid).values()) for grid in (ring, line)))
    assert scagnostics_distance(ring, line) == pytest.approx(np.linalg.norm(gaps))
    assert scagnostics_distance(ring, line) > 3 * scagnostics_distance(ring, half)


FINITE = st.floats(allow_nan=False, allow_infinity=False)


@settings(deadline=None)
@given(arrays(np.float64, st.tuples(st.just(2), st.integers(1, 30)), elements=FINITE | st.integers(0, 5)))
def test_any_points_have_an_answer(xy):
    assert all(0 <= value <= 1 for value in scagnostics(*xy).values())


@settings(deadline=None)
@given(arrays(np.float64, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=FINITE | st.integers(0, 5)))
def test_any_grid_with_a_positive_count_has_an_answer(grid):
    grid[0, 0] = abs(grid[0, 0]) or 1
    assert all(0 <= value <= 1 for value in grid_scagnostics(grid).values())


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [([], [], "no points"), ([1, 2], [1], "same length"), ([[1]], [[1]], "one dimension"), ([1], [np.nan], "missing")],
)
def test_bad_points(x, y, message):
    with pytest.raises(fs.InputError, match=message):
        scagnostics(x, y)
