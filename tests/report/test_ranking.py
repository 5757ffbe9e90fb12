"""Candidates side by side. Each is checked against a run of its own."""

import datetime as dt
import html
import json
import re

import numpy as np
import openpyxl
import polars as pl
import pytest

import fastscore as fs
from fastscore.report.html.views import cell_label
from fastscore.report.ranking.ranking import Ranking
from tests.helpers import KEYS, noisy_pair, wide

CENSUS = {"level": {"kind": ["kind"], "area": ["area"]}, "table": ["sex"]}


def stacked(releases):
    return pl.concat(release.with_columns(name=pl.lit(name)) for name, release in releases.items())


def counts(noise, seed=0):
    """The truth's counts with some noise. Rural areas are the small ones."""
    rng, areas = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    true = rng.integers(np.where(areas < 40, 150, 2000), np.where(areas < 40, 450, 4000))
    released = (true + np.random.default_rng(seed).normal(0, noise, len(true))).round().clip(0).astype(int)
    kinds = np.where(areas < 40, "rural", "urban")
    return pl.DataFrame({"area": areas, "kind": kinds, "sex": ["F", "M"] * 60, "count": released})


def people(seed, shuffled=()):
    rng = np.random.default_rng(seed)
    base = rng.integers(0, 6, 1500)
    table = pl.DataFrame({name: (base + rng.integers(0, 4, 1500)) % 8 for name in "uvwxyz"})
    return table.with_columns(pl.col(name).shuffle(place) for place, name in enumerate(shuffled))


RELEASES = {"fair": counts(60), "good": counts(5), "poor": counts(600)}
LONG = {"map_keys": "area", "category": "sex", "ignore": "kind"}
COMMANDS = {
    "score": (counts(0), RELEASES, LONG, "by_map.mae<=200"),
    "tabulate": (counts(0), RELEASES, CENSUS, "by_area[level=area].max_abs_error<=400"),
    "values": (counts(0), RELEASES, LONG | {"value": "count", "tolerance": 50}, "by_part[part=map].mae<=200"),
    "marginals": (
        people(0),
        {"fair": people(1, "u"), "good": people(2), "poor": people(3, "uvw")},
        {},
        "k_marginal>=800",
    ),
}


@pytest.fixture(scope="module", params=COMMANDS)
def runs(request):
    """The candidates judged together, and each alone."""
    truth, releases, options, gate = COMMANDS[request.param]
    command = getattr(fs, request.param)
    alone = {name: command(truth, release, **options, gate=gate) for name, release in releases.items()}
    return command(truth, stacked(releases), **options, gate=gate, by="name"), alone


def text_of(page):
    return html.unescape(" ".join(re.sub(r"<[^>]+>", " ", page).split()))


def order_of(result):
    return [(standing.place, standing.name, standing.verdict) for standing in Ranking(result, 50).standings]


def test_each_has_its_place_and_the_verdict_of_its_own_run(runs):
    together, alone = runs
    assert order_of(together) == [(1, "good", "passed"), (2, "fair", "passed"), (3, "poor", "FAILED")]
    [gate] = together.gates
    assert [verdict["passed"] for verdict in gate["groups"]] == [result.passed for result in alone.values()]
    assert gate["groups"][2]["value"] == pytest.approx(alone["poor"].gates[0]["failures"][0]["value"])


def test_each_choice_of_the_page_shows_what_its_own_page_would(runs):
    together, alone = runs
    page = fs.build_report(together).html
    assert "good ranks first of 3 releases" in text_of(re.search(r"<h1>.*?</h1>", page)[0])
    bodies = re.findall(r'<template class="choice">(.*?)</template>', page, flags=re.DOTALL)
    for name, body in zip(("good", "fair", "poor"), bodies, strict=True):
        figures = re.findall(r"<dt>.*?</dt>", body)
        assert figures
        assert figures == re.findall(r"<dt>.*?</dt>", fs.build_report(alone[name]).html)


def test_the_picker_switches_the_page(runs, visit):
    together, _ = runs
    page = visit(fs.build_report(together).html)
    best = page.inner_text("#chosen")
    page.select_option("#group", "name = poor")
    assert page.inner_text("#chosen") != best
    page.click("#groups button >> text=good")
    assert (page.input_value("#group"), page.inner_text("#chosen")) == ("name = good", best)


def test_the_workbook_opens_on_the_ranking(runs, tmp_path):
    fs.build_report(runs[0], tmp_path / "book.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "book.xlsx").active.values)
    assert rows[0][0] == "good ranks first of 3 releases."
    assert [row[:3] for row in rows[4:7]] == [("good", 1, "passed"), ("fair", 2, "passed"), ("poor", 3, "FAILED")]


def test_the_terminal_leads_with_the_ranking_and_never_shows_the_pool(cli, tmp_path):
    counts(0).write_csv(tmp_path / "truth.csv")
    for name, release in RELEASES.items():
        release.write_csv(tmp_path / f"release-{name}.csv")
    flags = [
        tmp_path / "truth.csv",
        tmp_path / "release-{name}.csv",
        "--by",
        "name",
        "--level",
        "area",
        "--table",
        "sex",
    ]
    shown = cli("tabulate", *flags).stdout
    assert re.findall(r"^\d +(\w+)", shown, flags=re.MULTILINE)[:3] == ["good", "fair", "poor"]
    assert shown.startswith("good ranks first of 3 releases.")
    assert "more than chance would explain" in " ".join(shown.split())
    assert f"{json.loads(cli('tabulate', *flags, '--json').stdout)['score']:.4f}" not in shown


@pytest.mark.parametrize(("noise", "could_be_chance"), [(60, True), (200, False)])
def test_chance_is_that_of_diff(noise, could_be_chance):
    releases = {"a": counts(60, seed=1), "b": counts(noise, seed=2)}
    ranking = Ranking(fs.score(counts(0), stacked(releases), **LONG, by="name"), 50)
    first, second = (fs.score(counts(0), releases[standing.name], **LONG) for standing in ranking.standings)
    chance = fs.diff(second, first)["chance"]
    assert chance["could_be_chance"] == could_be_chance == ("could be chance" in ranking.sentences[0])
    assert f"{chance['low']:+.4f} to {chance['high']:+.4f}" in ranking.sentences[0]


def test_two_honest_samples_differ_by_chance():
    rankings = [
        Ranking(fs.marginals(people(0), stacked({"a": people(seed), "b": people(-seed % 99)}), by="name"), 50)
        for seed in range(1, 11)
    ]
    assert sum("could be chance" in ranking.sentences[0] for ranking in rankings) >= 9


@pytest.mark.parametrize(
    ("command", "options"), [(fs.tabulate, CENSUS), (fs.score, {"map_keys": ["kind", "area"], "category": "sex"})]
)
def test_an_undercount_of_one_kind_of_area_shows_though_it_ranks_first(command, options):
    is_rural = pl.col("kind") == "rural"
    under = counts(0).with_columns(count=pl.when(is_rural).then(pl.col("count") * 0.96).otherwise("count"))
    releases = stacked({"noisy": counts(100).cast({"count": float}), "under": under})
    ranking = Ranking(command(counts(0), releases, **options, by="name"), 50)
    of_total, clearest = (column.cells[0] for column in ranking.signed)
    assert ranking.standings[0].name == "under"
    assert of_total.value == pytest.approx(under["count"].sum() / counts(0)["count"].sum() - 1)
    assert (clearest.text, clearest.note) == ("-4.00%", "kind rural")


def test_a_copy_is_named_and_comes_last():
    releases = {"a": people(1), "copy": people(0), "c": people(2, "uv"), "d": people(3, "u")}
    result = fs.marginals(people(0), stacked(releases), by="name")
    assert order_of(result) == [(1, "a", ""), (2, "d", ""), (3, "c", ""), (4, "copy", "copies or discloses")]


@pytest.mark.parametrize("options", [{}, {"tolerance": 5}])
def test_values_weighs_errors_against_withheld_and_spurious_cells(options):
    exact = counts(0)
    releases = {
        "few": exact.head(10),
        "doubled": exact.with_columns(pl.col("count") * 2),
        "padded": pl.concat([exact, exact.with_columns(pl.col("area") + 100)]),
        "gap": exact.head(-1),
    }
    result = fs.values(exact, stacked(releases), **LONG, value="count", by="name", **options)
    assert order_of(result) == [(1, "gap", ""), (2, "padded", ""), (3, "doubled", ""), (4, "few", "withholds most")]


def test_a_copy_shows_even_in_the_few_columns_that_all_candidates_have(tmp_path):
    truth = people(0).with_columns(pl.col("u", "v") % 2)
    truth.write_csv(tmp_path / "copy.csv")
    people(1).select(pl.col("u", "v") % 2).write_csv(tmp_path / "narrow.csv")
    result = fs.marginals(truth, tmp_path / "{name}.csv", by="name", gate="copying_findings==0")
    assert order_of(result) == [(1, "narrow", "passed"), (2, "copy", "FAILED, copies or discloses")]
    assert "Copies hide in few columns" in " ".join(Ranking(result, 50).sentences)


@pytest.mark.parametrize(("command", "options"), [(fs.score, LONG), (fs.tabulate, CENSUS)])
def test_a_category_of_one_candidate_is_said_to_lower_the_errors_of_the_others(command, options):
    stray = pl.concat([counts(0), counts(0).head(1).with_columns(sex=pl.lit("X"))])
    result = command(counts(0), stacked({"mine": counts(5), "stray": stray}), **options, by="name")
    assert any("'X'" in warning and "lower mean errors" in warning for warning in result.warnings)


@pytest.mark.parametrize("blind_years", [1, 2])
def test_a_gate_on_a_table_judges_the_blindness_of_each_group(blind_years):
    flat = pl.DataFrame({"area": "x", "kind": range(40), "count": 10})
    years = [flat if year < blind_years else flat.head(2) for year in range(3)]
    table = pl.concat(lines.with_columns(year=year) for year, lines in enumerate(years))
    result = fs.score(table, table, map_keys="area", category="kind", by="year", gate="by_map.score>0.5")
    assert not result.passed
    assert [group["passed"] for group in result.gates[0]["groups"]] == [year >= blind_years for year in range(3)]


def test_a_group_that_a_gate_does_not_select_is_unjudged():
    result = fs.score(counts(0), stacked(RELEASES), **LONG, by="name", gate="by_map[name=fair].score>=0")
    assert order_of(result) == [(1, "fair", "passed"), (2, "good", "unjudged"), (3, "poor", "unjudged")]
    assert "favours good" in Ranking(result, 50).sentences[0]


def test_ties_share_a_place_and_no_pass_is_no_answer():
    releases = stacked({"a": counts(5), "b": counts(5), "c": counts(600)})
    ranking = Ranking(fs.score(counts(0), releases, **LONG, by="name"), 50)
    assert [standing.place for standing in ranking.standings] == [1, 1, 3]
    assert ranking.title == "a and b are level in first place, of 3 releases"
    gated = fs.score(counts(0), releases, **LONG, by="name", gate="score>1")
    assert Ranking(gated, 50).title == "None of the 3 releases passes every gate"


def test_of_many_groups_the_best_and_the_worst_are_shown():
    releases = pl.concat(counts(noise).with_columns(noise=-noise) for noise in range(0, 700, 10))
    result = fs.score(counts(0), releases, **LONG, by="noise")
    by_score = sorted(result.summary["groups"], key=lambda group: -group["score"])
    page = fs.build_report(result).html
    choices = re.findall(r"<option>noise = (.*?)</option>", page)
    assert choices == [str(group["by"]["noise"]) for group in by_score[:9] + by_score[-3:]]
    assert "The 10 in the middle are left out" in page


@pytest.mark.parametrize(
    "keys",
    [
        [dt.date(1850, 1, 1), None],
        [dt.datetime(2020, 1, 1, 6, 30), dt.datetime(2020, 1, 1)],
        [0.1, 2.0],
        [True, False],
        ["^a.*$", ""],
    ],
)
def test_a_group_of_any_type_finds_its_own_lines(keys):
    releases = [counts(600), counts(0)]
    key = pl.Series("*", keys)
    labelled = (lines.with_columns(key.gather([place] * 120)) for place, lines in enumerate(releases))
    result = fs.score(counts(0), pl.concat(labelled), **LONG, by="*", gate="by_map.score>0.99")
    ranking = Ranking(result, 50)
    assert [standing.passed for standing in ranking.standings] == [True, False]
    totals = [ranking.result_of(standing).by_map.collect()["release_total"].sum() for standing in ranking.standings]
    assert totals == [release["count"].sum() for release in reversed(releases)]
    assert ranking.signed[0].cells[0].value == 0


def test_an_older_result_is_judged_by_the_failures_that_it_lists():
    result = fs.score(counts(0), stacked(RELEASES), **LONG, by="name", gate=["score>0.7", "by_map.mae<=200"])
    del result.summary["gates"][0]["groups"]
    assert [verdict for *_, verdict in order_of(result)] == ["passed", "passed", "FAILED"]
    del result.summary["gates"][1]["groups"]
    assert [verdict for *_, verdict in order_of(result)] == ["unjudged", "unjudged", "FAILED"]


def test_a_true_count_that_a_gate_names_reaches_no_terminal_and_no_history(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = pl.DataFrame({"area": ["x", "y"], "a": [738_291, 5], "b": 0})
    truth.write_csv(tmp_path / "t.csv")
    stacked({"a": truth.with_columns(a=9), "b": truth.with_columns(a=7)}).write_csv(tmp_path / "r.csv")
    gate = "by_map.truth_total<10"
    run = cli("score", tmp_path / "t.csv", tmp_path / "r.csv", "--map", "area", "--by", "name", "--gate", gate)
    assert "FAILED" in run.stdout
    job = {"truth": str(tmp_path / "t.csv"), "release": str(tmp_path / "r.csv"), "map": "area", "by": "name"}
    fs.score_batch({"job": [job | {"gate": gate}]}, history=tmp_path / "history")
    [entry] = (tmp_path / "history").glob("*.json")
    assert "738291" not in (run.stdout + run.stderr + entry.read_text()).replace(",", "")


def test_a_shareable_page_ranks_without_names_and_omits_a_penalty_that_is_off():
    result = fs.score(counts(0), stacked(RELEASES), **LONG, by="name", rank_penalty=0)
    page = text_of(fs.build_report(result, shareable=True).html.partition("<main>")[2])
    scores = sorted((group["score"] for group in result.summary["groups"]), reverse=True)
    assert " ".join(f"{place} {score:.2f}" for place, score in enumerate(scores, 1)) in page
    assert not {"good", "poor", "rcp"} & set(page.split())


def test_the_census_page_lists_the_areas_that_score_0_and_every_gate():
    release = counts(5).with_columns(count=pl.when(pl.col("area") >= 10).then("count").otherwise(0))
    release = release.with_columns(count=pl.col("count") + 700 * (pl.col("area") >= 45))
    gates = ["tables.all.total.score>=0", "by_area[level=area].max_abs_error<1"]
    result = fs.tabulate(counts(0), release, **CENSUS, gate=gates)
    page = text_of(fs.build_report(result).html)
    lowest = page.partition("10 of 60 areas score 0")[2].partition("The areas with the largest error")[0]
    assert lowest.count(" 0 0.000 ") == 8
    assert f"{gates[0]} 1 0 Passed" in page
    assert f"is {result.gates[1]['failures'][0]['value']:g};" in page
    assert "100 to under 1,000" in page


def test_the_pie_chart_metric_prints_its_sum(cli, tmp_path):
    for name, side in zip("tr", noisy_pair(), strict=True):
        wide(side).write_csv(tmp_path / f"{name}.csv")
    files = tmp_path / "t.csv", tmp_path / "r.csv"
    total = fs.score(*files, **KEYS, metric="pie-chart").rows.collect()["score"].sum()
    assert f"{total:,.4f}" in cli("score", *files, "--map", "area", "--time", "month", "--metric", "pie-chart").stdout


@pytest.mark.parametrize(
    ("cell", "known", "shown"),
    [
        ("9 to under 14,3", [(), ()], "9 to under 14 · 3"),
        (",3", [(), ()], "(blank) · 3"),
        ("Paris, TX,1,000", [{"Paris, TX"}, ()], "Paris, TX · 1,000"),
        ("Paris, TX,1,000", [(), ()], "Paris, TX,1,000"),
        ("Paris, TX", [()], "Paris, TX"),
    ],
)
def test_a_cell_is_split_into_its_levels_where_that_is_sure(cell, known, shown):
    assert cell_label(cell, len(known), known) == shown


def test_a_batch_ranks_the_groups_of_a_job(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts(0).write_csv("t.csv")
    stacked(RELEASES).write_csv("r.csv")
    job = 'name = "pick"\ntruth = "t.csv"\nrelease = "r.csv"\nby = "name"\nlevel = "area"\ntable = "sex"'
    (tmp_path / "jobs.toml").write_text(f"[[job]]\n{job}\n")
    for _ in ("scored", "skipped"):
        shown = cli("batch", "jobs.toml").stdout
        assert re.findall(r"^ +(\d\. \w+|pooled)", shown, flags=re.MULTILINE) == [
            "1. good",
            "2. fair",
            "3. poor",
            "pooled",
        ]
