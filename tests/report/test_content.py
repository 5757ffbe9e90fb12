"""What a report holds, and what it must not."""

import datetime as dt
import stat

import polars as pl
import pytest

import fastscore as fs
from fastscore.report.html import deep_dive, page, periods
from tests.helpers import KEYS, noisy_pair, wide


@pytest.fixture(scope="module")
def result():
    return fs.score(*map(wide, noisy_pair(areas=9, months=7)), **KEYS)


def test_a_shareable_page_holds_nothing_planted(tmp_path):
    truth = pl.DataFrame({"Zcolumn": "Zarea", "month": [1, 2], "Zcategory": [738291, 0], "b": [0, 0]})
    release = truth.with_columns(b=pl.lit(615243), Zby=pl.lit("Zgroup"))
    keys = {"map_keys": "Zcolumn", "time_keys": "month", "by": "Zby", "gate": ["by_map.truth_total<738291"]}
    result = fs.score(truth, release, **keys, errors=True, out=tmp_path / "Zfolder")
    full, shared = fs.build_report(result).html, fs.build_report(result, shareable=True).html
    for planted in ("738291", "738,291", "615243", "Zcolumn", "Zarea", "Zcategory", "Zby", "Zgroup"):
        assert planted not in shared
        assert planted.replace(",", "") in full
    assert "Zfolder" not in shared + full
    assert "<script" not in shared
    assert "not differentially private" in shared
    assert "reveals the true data" in full


def test_what_does_not_fit_is_named(result, chart_data, monkeypatch):
    monkeypatch.setattr(deep_dive, "MOST_LISTED", 4)
    monkeypatch.setattr(periods, "MOST_POINTS", 3)
    report = fs.build_report(result)
    [dive] = chart_data(report)["dives"]
    for words in ("Of 9 map segments", "Of 5 categories", "has 7 periods"):
        assert words in report.html
    by_map = result.by_map.collect()
    listed = [segment["label"] for segment in dive["segments"]]
    assert listed[:2] == by_map.sort("score")["area"][:2].to_list()
    assert by_map.sort("truth_total")["area"][-1] in listed
    assert (len(listed), sum(dive["scores"]), sum(dive["fits"][0])) == (4, 63, 9)
    totals = result.rows.filter(area=listed[0]).sort("month").collect()["truth_total"]
    assert dive["periods"] == ["1", "4", "7"]
    assert dive["segments"][0]["truth"] == pytest.approx([totals[:3].mean(), totals[3:6].mean(), totals[6]], rel=1e-3)


def test_any_key_names_and_nested_groups(chart_data):
    truth = pl.DataFrame(
        {"^a.*$": ["x", None], "score": ["Feb", "Jan"], "map0": ["c", "d"], "*": ["e", "f"], "count": [3, 4]}
    )
    groups = pl.DataFrame({"rows": [dt.date(2020, 1, 1), dt.date(2020, 1, 1), None], "point": ["p", "q", "p"]})
    release = pl.concat(truth.hstack(pl.concat([group, group])) for group in groups.iter_slices(1))
    keys = {"map_keys": ["^a.*$"], "time_keys": "score", "category": ["map0", "*"], "by": ["rows", "point"]}
    dives = chart_data(fs.build_report(fs.score(truth, release, **keys, errors=True, trend_window=2)))["dives"]
    assert len(dives) == 3
    for dive in dives:
        assert dive["periods"] == ["Jan", "Feb"]
        assert {segment["label"]: segment["truth"] for segment in dive["segments"]} == {"x": [0, 3], "(blank)": [4, 0]}
        assert [category["label"] for category in dive["categories"]] == ["d · f", "c · e"]


def test_the_command_writes_an_owner_only_file_once(cli, result, tmp_path):
    out = tmp_path / "report.html"
    assert cli("report", result.path, "--out", out).returncode == 0
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    refused = cli("report", result.path, "--out", out, "--shareable")
    assert (refused.returncode, "--overwrite" in refused.stderr) == (2, True)
    assert cli("report", result.path, "--out", out, "--shareable", "--overwrite").returncode == 0
    assert out.read_text(encoding="utf-8") == fs.build_report(result, shareable=True).html
    assert list(tmp_path.iterdir()) == [out]


def test_bad_input(result, geojson, tmp_path):
    shapes, broken = geojson(["nowhere"]), tmp_path / "broken.json"
    broken.write_text("[1]")
    for options, words in [
        ({"geojson": shapes}, "named after a map segment"),
        ({"geojson": shapes, "geojson_key": "nmae"}, "one of 'kind', 'name'"),
        ({"geojson": broken}, "not a GeoJSON"),
        ({"geojson": tmp_path / "absent"}, "cannot be read"),
        ({"geojson_key": "name"}, "with geojson="),
        ({"geojson": shapes, "shareable": True}, "leave out geojson="),
        ({"history": tmp_path}, "holds no runs"),
        ({"out": tmp_path}, "is not a file"),
        ({"out": tmp_path / "absent" / "report.html"}, "does not exist"),
    ]:
        with pytest.raises(fs.InputError, match=words):
            fs.build_report(result, **options)


def test_without_the_extra(result, monkeypatch):
    monkeypatch.setattr(page, "find_spec", lambda name: None)
    with pytest.raises(fs.InputError, match="report extra"):
        fs.build_report(result)


@pytest.mark.parametrize("study", ["sweep", "scatter", "inference"])
def test_a_study_misses_the_extra_before_it_reads_anything(study, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "find_spec", lambda name: None)
    (config := tmp_path / "study.toml").write_text('out = "out"')
    with pytest.raises(fs.InputError, match="report extra"):
        getattr(fs, study)(tmp_path / "absent.csv", config=config)


def test_periods_are_drawn_in_the_order_that_windows_take_them(chart_data):
    months = ["Jan 2019", "Feb 2019", "Mar 2019", "Apr 2019"]
    truth = pl.DataFrame({"area": "north", "month": months, "a": [1, 2, 3, 4], "b": 9})
    (dive,) = chart_data(fs.build_report(fs.score(truth, truth, **KEYS)))["dives"]
    assert dive["segments"][0]["truth"] == [10, 11, 12, 13]
