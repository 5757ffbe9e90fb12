"""The measures of two grids, against other implementations and slow, obvious ones."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ot
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

import fastscore as fs
from benchmarks.peers import scipy_ms_ssim
from fastscore.core import machine
from fastscore.visual import apqe, emd, ks, ms_ssim, scagnostics_distance, transport
from fastscore.visual.grids import enlarged, shaded
from tests.helpers import ROOT

FOLDER = ROOT / "tests" / "reference"
MEASURES = [ms_ssim, apqe, emd, ks, scagnostics_distance]
SHAPES = [(1, 1), (1, 9), (9, 1), (2, 2), (7, 5), (33, 64), (255, 3)]


def noisy_pair(shape):
    rng = np.random.default_rng(0)
    truth = rng.poisson(3, shape) + 1.0
    return truth, truth + rng.laplace(0, 1, shape)


@pytest.mark.parametrize("row", pl.read_csv(FOLDER / "visual.csv").to_dicts(), ids=lambda row: row["release_file"])
def test_reference_figures(row):
    truth, release = (np.loadtxt(FOLDER / row[f"{side}_file"], delimiter=",") for side in ("truth", "release"))
    rectangles = pl.read_csv(FOLDER / f"rectangles_{row['bins']}.csv")
    ours = [ms_ssim(truth, release), emd(truth, release), *ks(truth, release), apqe(truth, release, rectangles)]
    assert ours == pytest.approx([row[name] for name in ("ms_ssim", "emd", "ks_x", "ks_y", "apqe")], abs=1e-5, rel=0)


@pytest.mark.parametrize("shape", [*SHAPES, (100, 100), (256, 256), (257, 20), (301, 515)])
def test_ms_ssim_equals_filtering_the_enlarged_picture(shape):
    pair = noisy_pair(shape)
    assert ms_ssim(*pair) == pytest.approx(scipy_ms_ssim.ms_ssim(*pair), abs=1e-10)


def test_ms_ssim_sees_only_the_picture():
    truth, release = noisy_pair((16, 16))
    assert ms_ssim(truth * 1e300, release - 1000) == pytest.approx(ms_ssim(truth, release))
    assert ms_ssim(truth, -truth) == 0
    assert ms_ssim(np.zeros((4, 4)), np.full((4, 4), -7)) == 1
    assert ms_ssim(truth, np.zeros_like(truth)) < 0.1


def test_ms_ssim_drops_no_cell_of_a_large_grid():
    for row in range(250, 254):
        release = np.zeros((512, 8))
        release[row] = 1
        assert ms_ssim(np.zeros_like(release), release) < 0.99


def test_shading_and_enlarging():
    assert shaded(np.array([[-1e308, 0, 1e308]])).tolist() == [[0, 0.5, 1]]
    assert enlarged(np.array([[1.0, 2, 3]]), (2, 7)).tolist() == [[1, 1, 2, 2, 2, 3, 3]] * 2


def test_apqe_sums_inclusive_rectangles_of_the_raw_release():
    truth, release = np.array([[1, 2, 3], [4, 5, 6]], np.uint8), [[-1, 2, 4], [4, 5, 16]]
    assert apqe(truth, release, [[0, 0, 0, 0], [0, 1, 2, 2], [0, 1, 0, 2]]) == pytest.approx((2 + 11 + 9) / 3)


def test_default_rectangles_are_fixed_and_uniform():
    truth, release = np.zeros((30, 90)), np.ones((30, 90))
    mean_sides = [np.abs(np.subtract.outer(range(n), range(n))).mean() + 1 for n in truth.shape]
    assert apqe(truth, release) == apqe(truth, release) == pytest.approx(np.prod(mean_sides), rel=0.1)


@pytest.mark.parametrize(
    "rectangles",
    [
        [],
        [0, 1, 0, 1],
        [[0, 1, 0]],
        [[1, 0, 0, 0]],
        [[-1, 0, 0, 0]],
        [[0, 2, 0, 0]],
        [[0, 0, 0, 3]],
        [[0, 0.5, 0, 0]],
        "a",
    ],
)
def test_bad_rectangles(rectangles):
    with pytest.raises(fs.InputError, match=r"(?i)rectangle"):
        apqe(np.ones((2, 3)), np.ones((2, 3)), rectangles)


def test_apqe_refuses_to_overflow():
    with pytest.raises(fs.InputError, match="too large"):
        apqe(np.zeros((2, 2)), np.full((2, 2), 1e308))


@settings(deadline=None, max_examples=40)
@given(st.data(), array_shapes(min_dims=2, max_dims=2, max_side=5))
def test_emd_and_ks_equal_scipys(data, shape):
    grids = arrays(np.int64, shape, elements=st.integers(-3, 20)).filter(lambda grid: grid.max() > 0)
    truth, release = data.draw(grids), data.draw(grids)
    cells = np.argwhere(np.ones(shape))
    counts = [grid.clip(min=0).ravel() for grid in (truth, release)]
    centres = (cells + 0.5) / shape
    assert emd(truth, release) == pytest.approx(stats.wasserstein_distance_nd(centres, centres, *counts), abs=1e-9)
    first, second = (cells.repeat(count, axis=0) for count in counts)
    gaps = [
        max(abs((first[:, axis] <= cell).mean() - (second[:, axis] <= cell).mean()) for cell in range(shape[axis]))
        for axis in (0, 1)
    ]
    assert ks(truth, release) == pytest.approx(gaps)


def test_emd_is_exact_for_tiny_differences():
    truth, _ = noisy_pair((8, 8))
    release = truth.copy()
    release[0, 0] -= 1e-7
    release[3, 4] += 1e-7
    assert emd(truth, release) == pytest.approx(1e-7 / truth.sum() * 5 / 8, rel=1e-4, abs=0)
    assert emd(truth, truth * 0.1) == pytest.approx(0, abs=1e-15)


def test_emd_never_returns_an_unconverged_value(monkeypatch):
    monkeypatch.setattr(transport, "MOST_PIVOTS", 3)
    with pytest.warns(UserWarning, match="numItermax"), pytest.raises(fs.FastscoreError, match="did not converge"):
        emd(*noisy_pair((8, 8)))


def test_emd_refuses_only_what_would_not_fit(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 10**9)
    with pytest.raises(fs.InputError, match="300 × 300 grids would not fit"):
        emd(*noisy_pair((300, 300)))
    truth, release = np.zeros((2, 1000, 1000))
    truth[0, 0] = release[300, 400] = 1
    assert emd(truth, release) == pytest.approx(0.5)


def test_emd_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    with pytest.raises(fs.InputError, match="studies extra"):
        emd(*noisy_pair((3, 3)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("measure", "best"), list(zip(MEASURES, [1, 0, 0, (0, 0), 0], strict=True)))
def test_a_grid_matches_itself_and_is_not_written_to(measure, best, shape):
    for grid in (noisy_pair(shape)[0], np.full(shape, 3.0)):
        grid.flags.writeable = False
        assert measure(grid, grid) == best


@pytest.mark.parametrize("measure", [emd, ks, scagnostics_distance])
@pytest.mark.parametrize("count", [0, -2])
def test_no_positive_count_is_undefined(measure, count):
    full, blank = np.ones((3, 3)), np.full((3, 3), count)
    with pytest.raises(fs.visual.UndefinedMeasureError, match="release has no positive"):
        measure(full, blank)
    with pytest.raises(fs.visual.UndefinedMeasureError, match="truth has no positive"):
        measure(blank, full)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    ("release", "message"),
    [
        (np.ones((0, 2)), "at least one cell"),
        ([1, 2], "two dimensions"),
        ([[1], [2]], "must be the same"),
        ([[1, 2], [3]], "real numbers"),
        ([["1", "2"]], "real numbers"),
        ([[1j, 2]], "real numbers"),
        ([[None, 2]], "missing"),
        ([[np.inf, 2]], "infinite"),
        (np.ma.masked_equal([[1, 2]], 1), "masked"),
    ],
)
def test_bad_grids(measure, release, message):
    with pytest.raises(fs.InputError, match=message) as caught:
        measure([[1, 2]], release)
    assert not isinstance(caught.value, fs.visual.UndefinedMeasureError)


def test_threads_share_the_memory_for_emd(monkeypatch):
    truth, release = np.repeat(np.eye(2), 450, axis=1).reshape(2, 30, 30)
    monkeypatch.setattr(machine, "memory", lambda: 3 * 450**2 * transport.BYTES_A_ROUTE)  # Half holds one call.
    solve, running, crowds = ot.emd, [], []

    def watched(*problem, **options):
        running.append(None)
        solution = solve(*problem, **options)
        crowds.append(len(running))
        running.pop()
        return solution

    monkeypatch.setattr(ot, "emd", watched)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(emd, [truth] * 8, [release] * 8)) == pytest.approx([0.5] * 8)
    assert crowds == [1] * 8
