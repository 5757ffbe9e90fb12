"""The report as a reader meets it."""

import polars as pl
import pytest

import fastscore as fs
from fastscore.batch.series import Series
from tests.helpers import KEYS, noisy_pair, wide

HOSTILE = ["</script><img src=x onerror=alert(1)>", '<a href="x">link</a>', "<!--<script>{{ 1 }}%{x}"]


def curves(page, chart):
    return page.evaluate("id => document.getElementById(id).data.map(trace => trace.y)", chart)


def test_the_pickers_show_what_was_chosen(visit, geojson, tmp_path):
    truth, release = map(wide, noisy_pair())
    releases = pl.concat([release.with_columns(epsilon=0.5), truth.with_columns(epsilon=9.5)])
    result = fs.score(truth, releases, **KEYS, by="epsilon", errors=True, gate=["score>=0.999"])
    (tmp_path / "history").mkdir()
    for run, settings in enumerate("aab"):
        Series(tmp_path / "history", "nightly", [settings], None).record(result.summary, str(run), [], is_fresh=True)
    shapes = geojson(["area0000", "area0001", "elsewhere"])
    page = visit(fs.build_report(result, geojson=shapes, history=tmp_path / "history").html)

    assert page.inner_text("#verdict") == "Passed every gate"
    page.select_option("#group", "epsilon = 0.5")
    assert page.inner_text("#verdict") == "Failed a gate"
    assert [len(line) for line in curves(page, "history")] == [2, 1]
    assert "no shape for 2 segments" in page.inner_text("#about")
    assert page.locator("#size-table tbody tr").count() > 0

    page.select_option("#segment", "area0002")
    rows = result.rows.filter(area="area0002", epsilon=0.5).sort("month").collect()
    assert curves(page, "segment-curve") == [rows["truth_total"].to_list(), rows["release_total"].to_list()]
    assert page.inner_text("#segment-matrix .tp small") == f"{rows['tp'].sum()} cells"
    page.select_option("#category", "kind3")
    monthly = truth.group_by("month").agg(pl.sum("kind3")).sort("month")["kind3"]
    assert curves(page, "category-curve")[0] == monthly.to_list()

    page.select_option("#group", "epsilon = 9.5")
    assert "area0002 scores 1.00" in page.inner_text("#segment-facts")
    assert "r² is 1.00" in page.inner_text("#category-facts")
    page.locator("#map path").nth(1).click()
    assert page.input_value("#segment") == "area0001"
    page.click("#worst >> text=area0003")
    assert page.input_value("#segment") == "area0003"


def test_labels_stay_text(visit, geojson, tmp_path):
    truth = pl.DataFrame({"area": HOSTILE * 2, "month": sorted(HOSTILE[:2] * 3), HOSTILE[0]: range(6), "b": 4})
    release = truth.with_columns(b=9, run=pl.lit(HOSTILE[0]))
    result = fs.score(truth, release, **KEYS, by="run", gate=["by_map.score>1"])
    (tmp_path / "history").mkdir()
    Series(tmp_path / "history", HOSTILE[1], ["a"], None).record(result.summary, "a", [], is_fresh=True)
    page = visit(fs.build_report(result, geojson=geojson(HOSTILE), history=tmp_path / "history").html)
    assert sorted(page.locator("#segment option").all_text_contents()) == sorted(HOSTILE)
    assert HOSTILE[1] in page.locator("#heat .xtick text").all_text_contents()
    assert page.locator("main img, main a").count() == 0


@pytest.mark.parametrize("time_keys", ["month", None])
def test_one_empty_row(visit, time_keys):
    table = pl.DataFrame({"area": ["only"], "a": [0]} | ({"month": [1]} if time_keys else {}))
    page = visit(fs.build_report(fs.score(table, table, map_keys="area", time_keys=time_keys, errors=True)).html)
    assert page.inner_text("#score") == "1.00"
    assert ("r² is undefined" in page.inner_text("#segment-facts")) == bool(time_keys)
    assert not {"NaN", "null"} & set(page.inner_text("main").replace(".", " ").split())


def test_in_a_notebook(visit):
    report = fs.build_report(fs.score(*map(wide, noisy_pair()), **KEYS))
    frame = visit(f"<meta charset=utf-8>{report._repr_html_()}").frame_locator("iframe")
    assert "true total" in frame.locator("#category-facts:not(:empty)").inner_text()


@pytest.mark.parametrize(
    ("keep", "drawn"),
    [
        ("none", []),
        ("rows", ["scores"]),
        ("by_map", ["worst", "segment-card", "fits-0"]),
        ("rows,by_map", ["scores", "worst", "heat", "segment-card", "segment-curve", "fits-0"]),
        ("by_category,by_category_time,by_time", ["category-card", "category-curve", "fits-1"]),
    ],
)
def test_the_page_draws_what_was_kept(visit, keep, drawn):
    truth, release = map(wide, noisy_pair())
    result = fs.score(truth, release.with_columns(epsilon=1), **KEYS, by="epsilon", keep=keep)
    page = visit(fs.build_report(result).html)
    parts = page.locator(".chart, #worst, [id$=-card]").all()
    assert [part.get_attribute("id") for part in parts] == drawn
    assert all(part.inner_text() for part in parts)
    assert "--keep left out" in page.inner_text("#about")
