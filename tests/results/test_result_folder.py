"""What a run leaves on disk, and how it is read again."""

import gc
import os
import stat
import tempfile
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from tests.helpers import KEYS, noisy_pair, strict_json, wide

TRUTH, RELEASE = map(wide, noisy_pair())
TABLES = {"rows", "by_map", "by_time", "by_category", "by_category_time"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "result"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The system's folder for temporary files, empty."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def test_it_holds_the_summary_and_a_folder_of_parts_for_each_table(out):
    result = fs.score(TRUTH, RELEASE, **KEYS, out=out)
    assert {name for name in os.listdir(out) if not name.startswith("_")} == TABLES | {"summary.json"}
    assert os.listdir(out.parent) == ["result"]
    assert strict_json((out / "summary.json").read_text()) == result.summary
    for name in TABLES:
        assert_frame_equal(pl.read_parquet(out / name), getattr(result, name).collect(), check_row_order=False)


def test_the_summary_describes_the_run():
    summary = fs.score(TRUTH, RELEASE, **KEYS, threshold=0.07).summary
    assert (summary["format_version"], summary["fastscore_version"]) == (1, fs.__version__)
    assert (summary["settings"]["threshold"], summary["settings"]["bins"]) == (0.07, 10)
    assert [(key["role"], key["name"]) for key in summary["keys"][:2]] == [("map", "area"), ("time", "month")]
    assert (summary["groups"], summary["gates"], summary["errors"]) == ([], [], None)


def test_load_gives_the_same_result_even_after_a_move(out):
    result = fs.score(TRUTH, RELEASE, **KEYS, out=out)
    tables = {name: getattr(result, name).collect() for name in TABLES}
    loaded = fs.load(str(out.rename(out.with_name("moved [1]*"))))
    assert (loaded.score, loaded.summary) == (result.score, result.summary)
    for name, table in tables.items():
        assert_frame_equal(getattr(loaded, name).collect(), table, check_row_order=False)


def test_a_result_outlives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = fs.score(TRUTH, RELEASE, **KEYS, out="result")
    monkeypatch.chdir(tmp_path.parent)
    assert result.rows.collect().height == TRUTH.height


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        (None, "not a result folder"),
        ("{", "not a result folder"),
        ("[]", "not a result folder"),
        ('{"format_version": 1}', "not a result folder"),
        ('{"format_version": 999, "fastscore_version": "99"}', "format 999, which needs a later fastscore"),
    ],
)
def test_load_refuses_what_it_cannot_read(summary, cause, tmp_path):
    if summary:
        (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(fs.InputError, match=cause):
        fs.load(tmp_path)


def test_only_its_owner_can_read_it_whatever_the_umask(out):
    before = os.umask(0)
    try:
        fs.score(TRUTH, RELEASE, **KEYS, out=out)
    finally:
        os.umask(before)
    assert open_to_others(out) == []


def test_an_earlier_result_is_replaced_only_on_request(out):
    first = fs.score(TRUTH, RELEASE, **KEYS, out=out, trend_window=2)
    with pytest.raises(fs.InputError, match="overwrite=True"):
        fs.score(TRUTH, TRUTH, **KEYS, out=out)
    assert fs.load(out).summary == first.summary
    fs.score(TRUTH, TRUTH, **KEYS, out=out, overwrite=True)
    assert fs.load(out).rows.collect()["score"].to_list() == [1] * TRUTH.height
    assert not (out / "map_series").exists()
    assert os.listdir(out.parent) == ["result"]


@pytest.mark.parametrize("name", ["thesis.txt", "summary.json"])
def test_overwrite_spares_a_folder_that_is_not_a_result(name, out):
    out.mkdir()
    (out / name).write_text("{}")
    with pytest.raises(fs.InputError, match="not a result folder"):
        fs.score(TRUTH, RELEASE, **KEYS, out=out, overwrite=True)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [(name, "{}")]


def test_a_failed_overwrite_keeps_the_earlier_result(out):
    first = fs.score(TRUTH, RELEASE, **KEYS, out=out)
    with pytest.raises(fs.InputError, match="infinite"):
        fs.score(TRUTH, RELEASE.with_columns(kind0=float("inf")), **KEYS, out=out, overwrite=True)
    assert fs.load(out).summary == first.summary
    assert first.rows.collect().height == TRUTH.height
    assert os.listdir(out.parent) == ["result"]


def test_a_result_held_across_an_overwrite_fails_instead_of_mixing_runs(out):
    held = fs.score(TRUTH, RELEASE, **KEYS, out=out)
    rows = held.rows
    fs.score(TRUTH, TRUTH, **KEYS, out=out, overwrite=True)
    for read in (rows.collect, lambda: held.by_map.collect()):  # noqa: PLW0108 (the attribute itself may raise)
        with pytest.raises((fs.FastscoreError, OSError, pl.exceptions.PolarsError)):
            read()


@pytest.mark.parametrize("name", ["score", "rows", "tp", "r2", "window", "category"])
def test_a_key_that_clashes_with_a_result_column_gets_a_prefix(name):
    frames = (frame.rename({"area": name}) for frame in (TRUTH, RELEASE))
    result = fs.score(*frames, map_keys=name, time_keys="month", trend_window=3)
    assert list(result.summary["keys"][0].values()) == ["map", name, f"key_{name}"]
    for table in (result.rows, result.by_map, result.map_series):
        assert set(table.collect()[f"key_{name}"]) == set(TRUTH["area"])
    assert result.score == pytest.approx(fs.score(TRUTH, RELEASE, **KEYS).score)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (["7", "-10"], [7, -10]),
        (["0.5", "2"], [0.5, 2.0]),
        (["2020-01-31", "2020-02-01"], [date(2020, 1, 31), date(2020, 2, 1)]),
        (["01", "2"], ["01", "2"]),
        (["7", "x"], ["7", "x"]),
        (["2020-01-31", "later"], ["2020-01-31", "later"]),
        (["1", "9" * 45], ["1", "9" * 45]),
    ],
    ids=["integers", "fractions", "dates", "leading zero", "mixed", "not all dates", "too many digits"],
)
def test_a_key_is_stored_by_its_values_not_by_its_file(written, stored, suffix, tmp_path):
    path = tmp_path / f"table.{suffix}"
    getattr(pl.DataFrame({"area": written, "a": [1, 2]}), f"write_{suffix}")(path)
    result = fs.score(path, path, map_keys="area")
    for table in (result.rows, result.by_map):
        keys = table.sort("truth_total").collect()["area"].to_list()
        assert [(key, type(key)) for key in keys] == [(key, type(key)) for key in stored]


def test_without_out_the_folder_is_private_and_lasts_as_long_as_a_query_on_it(temporary):
    query = fs.score(TRUTH, RELEASE, **KEYS).rows.filter(pl.col("month") == 1).select(pl.len())
    gc.collect()
    (folder,) = temporary.iterdir()
    assert open_to_others(folder) == []
    assert query.collect().item() == 4
    del query
    gc.collect()
    assert list(temporary.iterdir()) == []


def test_a_failed_run_leaves_no_temporary_folder(temporary):
    with pytest.raises(fs.InputError, match="negative"):
        fs.score(RELEASE, RELEASE, **KEYS)
    assert list(temporary.iterdir()) == []
