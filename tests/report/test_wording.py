"""Sentences and figures that must not mislead."""

import re
from html import unescape

import polars as pl
import pytest

import fastscore as fs
from fastscore.batch.series import Series
from fastscore.report.html.page import figure, percent
from tests.helpers import KEYS, noisy_pair, wide

SAMPLE = ("data/truth.csv", "data/release.csv")
FLIGHTS = {"map_keys": "dest", "time_keys": "month"}


def text(result, **options):
    main = re.search(r"<main>(.*)</main>", fs.build_report(result, **options).html, re.DOTALL)[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", main)).split())


def test_rounding_picks_no_largest_penalty_and_hides_no_loss():
    result = fs.score(*SAMPLE, **FLIGHTS)
    shared = text(result, shareable=True)
    assert "The largest penalty: false categories" in text(result)
    assert "The largest penalties are about equal: shares differ, false categories" in shared
    assert (result.summary["confusion"]["fn"], "<1% Lost" in shared) == (18, True)


def test_a_part_never_reads_as_nothing_or_as_the_whole():
    assert [figure(value, 3) for value in (0, 0.0004, 0.001, -0.0001)] == ["0.000", "<0.001", "0.001", "0.000"]
    assert [percent(share) for share in (0, 1e-5, 0.5, 0.99999, 1)] == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]


@pytest.mark.parametrize("shareable", [False, True])
def test_the_metric_is_named_and_has_only_its_own_penalties(shareable):
    for metric, has_ranks in (("confusion-matrix", True), ("pie-chart", False)):
        page = text(fs.score(*SAMPLE, **FLIGHTS, metric=metric), shareable=shareable)
        assert (f"by the {metric} metric" in page, "Ranks change" in page) == (True, has_ranks)


def test_the_terminal_leaves_out_a_penalty_that_is_not_applied(cli):
    shown = cli("score", *SAMPLE, "--map", "dest", "--time", "month", "--metric", "pie-chart", "--bias-penalty", 0)
    assert re.findall(r"\((jsd|mpp|bp|rcp)\)", shown.stdout) == ["jsd", "mpp"]


def test_a_mean_miss_has_its_unit_and_one_run_has_no_chart(tmp_path, visit):
    result = fs.score(*map(wide, noisy_pair()), **KEYS, errors=True)
    Series(tmp_path, "nightly", ["a"], None).record(result.summary, "a", [], is_fresh=True)
    page = visit(fs.build_report(result, history=tmp_path).html)
    sizes = result.by_size.sort("size_from").collect()
    for heading, column in ((page.text_content("#sizes .ytitle"), "mape"), ("Mean miss, count", "mae")):
        cells = page.locator(f"#size-table [data-label='{heading}']").all_text_contents()
        assert list(map(float, cells)) == pytest.approx(sizes[column].to_list(), abs=0.06)
    assert page.locator("#history").count() == 0
    assert all(words in page.inner_text("#runs") for words in ("only one run", f"{result.summary['score']:.3f}"))


def test_the_weakest_table_of_several_groups_is_the_grids_lowest():
    truth = pl.DataFrame({"area": [*"aabb"], "kind": [*"xyxy"], "count": [100] * 4})
    release = pl.concat([truth.with_columns(run=1), truth.with_columns(count=pl.Series([200, 0, 0, 200]), run=2)])
    result = fs.tabulate(truth, release, level={"area": ["area"]}, table={"kind": ["kind"]}, by="run")
    assert "The weakest table is kind by area" in text(result)


def test_the_worst_pair_leads_however_many_columns_there_are():
    truth = pl.DataFrame({f"c{number}": ["u"] * 40 for number in range(12)}).with_columns(a=pl.Series([*"xy"] * 20))
    truth = truth.with_columns(b="a")
    page = text(fs.marginals(truth, truth.with_columns(pl.col("b").reverse())))
    assert page.partition("The worst marginals")[2].partition(" Cell ")[0].endswith("a+b")
