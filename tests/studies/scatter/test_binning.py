"""From tables of points to grids."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from fastscore.core.settings import Reading, Resources
from fastscore.core.status import Status
from fastscore.core.wording import in_keywords
from fastscore.studies.scatter import points
from fastscore.studies.scatter.design import ScatterDesign
from fastscore.studies.scatter.inputs import read_grids
from fastscore.studies.scatter.scales import drawn

UNIT = {"x_range": (0, 1), "y_range": (0, 1)}


def grids(data, release=None, **options):
    design = ScatterDesign.pick({"x": "x", "y": "y"} | options)
    return read_grids(data, release, design, Reading.pick(options), Resources(), Status(), grid_given="grid" in options)


def histogram(frame, size, ranges=None, weights=None):
    return np.histogram2d(frame["x"], frame["y"], size, ranges, weights=weights)[0]


@given(low=st.floats(-1e3, 1e3), width=st.floats(1e-3, 1e3), size=st.integers(2, 50), seed=st.integers(0, 99))
def test_points_on_and_beside_the_edges_fall_as_in_numpy(low, width, size, seed):
    span, rng = (low, low + width), np.random.default_rng(seed)
    edges = np.linspace(*span, size + 1)
    near = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    frame = pl.DataFrame({"x": rng.choice(near, 500), "y": rng.choice(near, 500)})
    found = grids(frame, grid=size, x_range=span, y_range=span)
    assert np.array_equal(found.truth[size], histogram(frame, size, [span, span]))
    assert found.lines["truth"]["outside"] == 500 - found.truth[size].sum()


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet, pl.DataFrame.write_ndjson])
def test_a_file_is_binned_in_pieces_over_its_own_range(tmp_path, monkeypatch, write):
    monkeypatch.setattr(points, "PIECE_BYTES", 20_000)
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"note": "a", "y": rng.integers(-9, 99, 9000), "x": rng.normal(size=9000)})
    write(frame, tmp_path / "points")
    found = grids(tmp_path / "points", grid="7,64")
    assert all(np.array_equal(found.truth[size], histogram(frame, size)) for size in (7, 64))
    assert "not private" in found.warnings[0]


def test_points_that_cannot_be_drawn_are_counted():
    frame = pl.DataFrame({"x": [0.0, 1, None, np.nan, np.inf, 50], "y": [0.0, 1, 1, 1, 1, None]})
    found = grids(frame)
    assert (found.ranges, found.lines) == ([(0, 1), (0, 1)], {"truth": {"inside": 2, "outside": 1, "missing": 3}})
    assert sum("left out" in warning for warning in found.warnings) == 2


def test_a_constant_axis_and_decimal_commas(tmp_path):
    (tmp_path / "points.csv").write_text("X;y\n0,5;3\n1,25;3\n")
    assert grids(tmp_path / "points.csv").ranges == [(0.5, 1.25), (2.5, 3.5)]


def test_a_truth_is_weighted_only_when_asked():
    frame = pl.DataFrame({"x": [0.1, 0.9], "y": [0.1, 0.9], "count": [3, 5]})
    assert grids(frame, grid=2, count="count", **UNIT).truth[2].tolist() == [[3, 0], [0, 5]]
    unasked = grids(frame, grid=2, **UNIT)
    assert (unasked.truth[2].sum(), "set --count" in unasked.warnings[0]) == (2, True)


def test_a_release_as_cells_or_as_a_grid(tmp_path):
    truth, noisy = pl.DataFrame({"x": [0.1], "y": [0.9]}), np.random.default_rng(0).normal(size=(4, 4))
    x, y = (np.indices((4, 4)).reshape(2, -1) + 0.5) / 4
    np.savetxt(tmp_path / "grid.csv", noisy, delimiter=",")
    np.save(tmp_path / "grid.npy", noisy)
    cells = pl.DataFrame({"x": x, "y": y, "count": noisy.ravel()})
    assert np.array_equal(grids(truth, cells, grid=4, **UNIT).release[4], noisy)
    for release in (noisy, tmp_path / "grid.csv", tmp_path / "grid.npy"):
        assert np.array_equal(grids(truth, release, **UNIT).release[4], noisy)


@pytest.mark.parametrize(
    ("text", "release", "options", "message"),
    [
        ("x,z\n1,2\n", None, {}, r"no column 'y' \(y=\)"),
        ("x,y\n", None, {}, "no rows"),
        ("x,y\n1,\n", None, {}, "no point with both"),
        ("x,y\n1,2\n3,secret7\n", None, {}, "line 3, column 'y': the value is not a number"),
        ("x,y\n5,5\n", None, UNIT, "No point of the truth lies within"),
        ("x,y\n1,2\n", None, {"y": "X"}, "different columns"),
        ("x,y\n1e308,1\n-1e308,2\n", None, {}, "too narrow or too wide"),
        ("x,y,n\n1,2,-77\n", None, {"count": "n"}, "line 2, column 'n'.*not negative"),
        ("x,y\n-7.7e300,1\n77,2\n", None, {}, "too narrow or too wide"),
        ("x,y,n\n1,2,0\n", None, {"count": "n"}, "count above 0"),
        ("x,y\n1,2\n", pl.DataFrame(np.eye(4)), {}, "no header or index"),
        ("x,y\n1,2\n", None, {"count": "n"}, "no column 'n'"),
        ("x,y\n1,2\n", None, {"x_range": "3,1"}, "two rising numbers"),
        ("x,y\n1,2\n", None, {"grid": "1"}, "--grid must be"),
        ("x,y\n1,2\n", np.ones((3, 4)), {}, "must be square"),
        ("x,y\n1,2\n", np.ones((4, 4)), {"grid": 8}, "grid of 4 bins"),
        ("x,y\n1,2\n", pl.DataFrame({"x": [1], "y": [2], "count": [1]}), {}, "with --grid"),
    ],
)
def test_refusals(tmp_path, text, release, options, message):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(fs.InputError, match=in_keywords(message)) as refusal:
        grids(tmp_path / "points.csv", release, **options)
    assert not any(secret in str(refusal.value).replace(str(tmp_path), "") for secret in ("secret7", "77"))


def cells_of(counts, offset=0.5, name="count"):
    x, y = (np.indices(counts.shape).reshape(2, -1) + offset) / len(counts)
    return pl.DataFrame({"x": x.round(5), "y": y.round(5), name: counts.ravel()})


POINT = pl.DataFrame({"x": [0.1], "y": [0.9]})


@pytest.mark.parametrize("size", [2, 7, 30, 300])
@pytest.mark.parametrize("offset", [0, 0.3, 0.5])
def test_cells_by_centre_or_rounded_corner_with_the_empty_ones_left_out(size, offset):
    counts = np.random.default_rng(0).poisson(2 / size, (size, size))
    found = grids(POINT, cells_of(counts, offset).filter(pl.col("count") > 0), grid=size, **UNIT)
    assert (np.array_equal(found.release[size], counts), found.warnings) == (True, [])


@pytest.mark.parametrize(
    ("size", "offset", "cause"),
    [(16, 0.5, "for 16 bins"), (30, 0, "for 30 bins"), (48, 0.5, "for 48 bins"), (32, 1, "on the bins' edges")],
)
def test_cells_of_other_bins_are_warned_of(size, offset, cause):
    found = grids(POINT, cells_of(np.ones((size, size)), offset), grid=32, **UNIT)
    assert [cause in warning for warning in found.warnings] == [True, True]


def test_weighted_points_are_not_taken_for_misfit_cells():
    frame = pl.DataFrame(np.random.default_rng(0).random((500, 3)), ["x", "y", "count"])
    found = grids(POINT, frame, grid=8, **UNIT)
    assert np.allclose(found.release[8], histogram(frame, 8, [(0, 1), (0, 1)], frame["count"]))
    assert not found.warnings


def test_a_release_s_counts_are_never_dropped_in_silence():
    counts = np.arange(16).reshape(4, 4)
    weighted = grids(POINT.with_columns(w=2), cells_of(counts), count="w", grid=4, **UNIT)
    assert np.array_equal(weighted.release[4], counts)
    assert "'noisy' was not used" in grids(POINT, cells_of(counts, name="noisy"), **UNIT).warnings[0]
    assert "taken to span" in grids(POINT, counts).warnings[1]


def test_a_grid_in_its_other_forms(tmp_path):
    counts = np.arange(16).reshape(4, 4) / 2
    forms = [counts.tolist(), counts.astype(np.float16)]
    for at, (separator, decimal) in enumerate([";.", ";,", "\t.", " ."]):
        forms.append(tmp_path / f"{at}.txt")
        forms[-1].write_text("".join(separator.join(map(str, row)).replace(".", decimal) + "\r\n" for row in counts))
    assert all(np.array_equal(grids(POINT, form, **UNIT).release[4], counts) for form in forms)
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY")
    with pytest.raises(fs.InputError, match="damaged"):
        grids(POINT, tmp_path / "cut.npy")
    with pytest.raises(fs.InputError, match="DataFrame"):
        grids(POINT.to_numpy())


def test_a_line_of_totals_is_warned_of(tmp_path):
    (tmp_path / "points.csv").write_text("id,x,y\na,0.1,0.2\nb,0.3,0.4\nTotal,0.4,0.6\n")
    assert "holds 'Total'" in grids(tmp_path / "points.csv", **UNIT).warnings[0]


def test_a_binned_scale_has_equal_steps_and_hides_small_noise():
    counts = np.array([[-3.0, 2, 24, 25], [50, 74, 75, 100]])
    assert (drawn(counts, "binned:4") * 3).round().tolist() == [[0, 0, 0, 1], [2, 2, 3, 3]]
