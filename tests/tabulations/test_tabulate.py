"""`tabulate` against a slow oracle."""

import json
import re

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from fastscore.core.settings import Measures
from fastscore.diagnostics.reporting import sheets
from fastscore.kernels.tabulating import SLOT_FIELDS
from fastscore.tabulations.tabulate.layout import CellLayout
from fastscore.tabulations.tabulate.profiles import TableCells
from fastscore.tabulations.tabulate.room import RoomForSums
from tests.helpers import assert_same_figures, keyed, strict_json
from tests.tables.support import assert_says, save, shuffled, warned
from tests.tabulations import oracle
from tests.tabulations.oracle import UNMATCHED

BLOCKS = [f"{state}{county}{block}" for state in ("01", "44") for county in range(3) for block in range(4)]
PLACES = {block: ["Alder", "Birch", None][position % 3] for position, block in enumerate(BLOCKS[:-3])}
GROUPS = {1: "first", 2: "other", 3: "other"}
LOOKUPS = [
    pl.DataFrame({"geoid": list(PLACES), "place": list(PLACES.values())}),
    pl.DataFrame({"race": list(GROUPS), "group": list(GROUPS.values())}),
]
OPTIONS = {
    "level": {"state": "geoid:2", "county": "geoid:3", "block": "geoid", "place": "place", "part": "geoid:2,place"},
    "table": ["race", "group", "sex_age=sex,age"],
    "cut": {"age": [18, 65]},
    "lookup": LOOKUPS,
}
LEVELS = {
    "all": lambda _: "all",
    "state": lambda line: line["geoid"][:2],
    "county": lambda line: line["geoid"][:3],
    "block": lambda line: line["geoid"],
    "place": lambda line: PLACES.get(line["geoid"]) or UNMATCHED,
    "part": lambda line: f"{line['geoid'][:2]},{place}" if (place := PLACES.get(line["geoid"])) else UNMATCHED,
}
AGES = ["under 18", "18 to under 65", "65 or more"]
TABLES = {
    "total": lambda _: "total",
    "race": lambda line: str(line["race"]),
    "group": lambda line: GROUPS.get(line["race"], UNMATCHED),
    "sex_age": lambda line: f"{line['sex']},{AGES[(line['age'] >= 18) + (line['age'] >= 65)]}",
}
KEYS = {"by_table": [], "by_cell": ["cell"], "by_size": ["cell", "size_from"], "by_area": ["area"]}


def people(seed, size=1500):
    rng = np.random.default_rng(seed)
    weights = np.random.default_rng(0).lognormal(0, 2, len(BLOCKS) - 2)
    columns = {
        "race": rng.zipf(2, size).clip(max=4),
        "sex": rng.choice(["F", "M"], size),
        "age": rng.integers(0, 90, size),
    }
    return pl.DataFrame({"geoid": rng.choice(BLOCKS[2:], size, p=weights / weights.sum())} | columns)


def counted(frame, noise=0.0, seed=0):
    cells = frame.with_columns(pl.col("age") // 30 * 34).group_by(pl.all(), maintain_order=True).len("count")
    return cells.with_columns(
        pl.col("count") + (np.random.default_rng(seed).normal(0, noise, cells.height) * 4).round() / 4
    )


def assert_as_oracle(result, truth, release, domain=(), zero_truth="symmetric", all_lines=None, **group):
    size_by = result.summary["settings"].get("size_by", "area")
    sides = [truth.to_dicts(), release.to_dicts()]
    tables = {name: getattr(result, name).filter(True, **group).drop(*group).collect() for name in KEYS}
    for level, area_of in LEVELS.items():
        for table, cell_of in TABLES.items():
            listed = [area_of({"geoid": block}) for block in domain]
            for name, want in oracle.tabulate(sides, area_of, cell_of, listed, zero_truth, all_lines, size_by).items():
                got = keyed(tables[name].lazy().filter(level=level, table=table), *KEYS[name])
                assert got.keys() == want.keys(), (level, table, name)
                assert_same_figures(got, want, 0.01)
                exact = {
                    key: {field: line[field] for field in line if "p90" not in field} for key, line in want.items()
                }
                assert_same_figures(got, exact)


@given(
    st.integers(0, 1000),
    st.sampled_from(["symmetric", "skip", "one"]),
    st.sampled_from(["1MB", "1GB"]),
    st.integers(0, 2),
)
def test_every_table_equals_the_oracle(seed, zero_truth, memory, layout):
    truth, release = people(seed), people(seed + 1)
    truth, release = [(truth, release), (truth, counted(release, 3, seed)), (counted(truth), counted(release, 1))][
        layout
    ]
    domain = BLOCKS[seed % 4 :]
    options = {"domain": pl.DataFrame({"geoid": domain}), "zero_truth": zero_truth, "memory": memory}
    options["size_by"] = "cell" if seed % 2 else "area"
    assert_as_oracle(fs.tabulate(truth, shuffled(release), **OPTIONS, **options), truth, release, domain, zero_truth)


@pytest.mark.slow
def test_spilling_changes_nothing(tmp_path):
    rng = np.random.default_rng(0)
    sides = [
        people(seed, 150_000).with_columns(geoid=pl.Series(rng.integers(10_000, 30_000, 150_000)).cast(pl.String))
        for seed in (0, 1)
    ]
    options = {"level": ["geoid:5", "geoid:4", "geoid:1"], "table": ["race,sex", "age"]}
    small, large = (fs.tabulate(*sides, **options, memory=memory).summary for memory in ("1MB", "1GB"))
    assert_same_figures(small["tables"], large["tables"])
    gaps = (
        pl.concat([sides[0].with_columns(d=-1), sides[1].with_columns(d=1)]).group_by("geoid", "age").agg(pl.sum("d"))
    )
    figures = small["tables"]["geoid:5"]["age"]
    assert figures["mae"] * figures["n"] == pytest.approx(gaps["d"].abs().sum())


@pytest.mark.parametrize("is_in_truth", [False, True])
def test_each_group_is_a_release_of_its_own(is_in_truth):
    truth, releases = people(0), {0.5: counted(people(1), 5), 2.0: counted(people(2, 300), 1)}
    stacked = pl.concat(release.with_columns(epsilon=epsilon) for epsilon, release in releases.items())
    truths = pl.concat(truth.with_columns(epsilon=epsilon) for epsilon in releases) if is_in_truth else truth
    result = fs.tabulate(truths, stacked, **OPTIONS, by="epsilon", domain=pl.DataFrame({"geoid": BLOCKS}))
    for epsilon, release in releases.items():
        assert_as_oracle(
            result, truth, release, BLOCKS, all_lines=truth.to_dicts() + stacked.to_dicts(), epsilon=epsilon
        )
    maes = [group["tables"]["block"]["race"]["mae"] for group in result.summary["groups"]]
    assert result.summary["tables"]["block"]["race"]["mae"] == pytest.approx(np.mean(maes))


def test_the_sums_of_the_tasks_under_way_fit_beside_the_merged_ones():
    tables = {"wide": TableCells(pl.Series(range(1000)).cast(pl.String), np.empty(0, np.int32))}
    layout = CellLayout(tables, Measures(size_classes=(0, 10, 100, 1000, 5000)), is_sized_by_cell=False)
    bytes_of_a_copy = 8 * SLOT_FIELDS * 5 * 1000

    def room(groups):
        return RoomForSums(layout, levels=3, groups=groups, memory=2 * 1000 * bytes_of_a_copy)

    # Of room for 1,000 copies, the two finer levels take two for each group, and a task one more than there are groups.
    assert [room(groups).tasks(levels_each=1) for groups in (1, 100, 332)] == [499, 7, 1]
    assert room(100).tasks(levels_each=2) == 3
    with pytest.raises(fs.InputError, match="'wide' has 1,000 cells"):
        room(333)


def test_a_release_may_store_what_the_truth_derives():
    truth, release = people(0), people(1)
    published = release.select(
        county=pl.col("geoid").str.head(3),
        age=pl.Series(AGES).gather((release["age"] >= 18).cast(int) + (release["age"] >= 65).cast(int)),
    )
    options = {"table": "age", "cut": "age=18,65"}
    lookup = pl.DataFrame({"county": sorted({block[:3] for block in BLOCKS})}).with_columns(
        state=pl.col("county").str.head(2)
    )
    got = fs.tabulate(truth, published, level=["county=geoid:3", "state"], lookup=lookup, **options)
    want = fs.tabulate(truth, release, level=["county=geoid:3", "state=geoid:2"], **options)
    assert_same_figures(got.summary["tables"], want.summary["tables"])


def test_a_wide_side():
    truth, release = people(0), people(1).group_by("geoid", "race").len("count")
    wide = release.pivot("race", index="geoid").fill_null(0)
    got, want = (fs.tabulate(truth, side, level="geoid:3", table="race").summary["tables"] for side in (wide, release))
    assert_same_figures(got, want)


def test_warnings_and_unmatched_lines():
    truth, release = people(0), people(1)
    result = fs.tabulate(truth, release, **OPTIONS, domain=pl.DataFrame({"geoid": BLOCKS[:12]}))
    assert result.summary["warning_codes"] == ["unmatched", "outside-domain"]
    assert result.summary["unmatched"]["release"]["group"] == release.filter(race=4).height
    assert warned(fs.tabulate(truth, release, level="geoid:2", table="race")) == ""
    lost = release.with_columns(pl.col("geoid").cast(int))
    assert_says(warned(fs.tabulate(truth, lost, level="geoid:2")), "differ in length")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"table": "rcae"}, ["--table", "Did you mean 'race'"]),
        ({"level": "geiod:2"}, ["--level", "Did you mean 'geoid'"]),
        ({"level": ["a=geoid", "a=geoid:2"]}, ["two meanings"]),
        (
            {"level": "place", "lookup": LOOKUPS[0].vstack(LOOKUPS[0].with_columns(place=pl.lit("Elm")))},
            ["lookup", "repeated"],
        ),
        ({"level": "place", "lookup": LOOKUPS[0].rename({"geoid": "code"})}, ["lookup", "no column in common"]),
        ({"level": "place", "lookup": LOOKUPS[0].with_columns(pl.col("geoid") + "x")}, ["lookup", "no key in common"]),
        ({"level": "geoid", "domain": pl.DataFrame({"tract": [1]})}, ["No level", "'tract'"]),
        ({"table": "sex", "cut": "sex=1"}, ["'sex'", "not a number"]),
        ({"gate": "tables.state.total.mae<1"}, ["no field"]),
        ({"gate": "by_area[levle=all].score>0"}, ["'levle'", "'level'"]),
    ],
)
def test_refusals(options, words):
    with pytest.raises(fs.InputError) as caught:
        fs.tabulate(people(0), people(1), **options)
    assert_says(str(caught.value), *words)


def codes_for_streets(truth_streets, release_streets):
    """Return the warning codes for two tables of records, which are given as the street of each record."""
    truth, release = (pl.DataFrame({"street": streets}) for streets in (truth_streets, release_streets))
    return fs.tabulate(truth, release, level="street").summary["warning_codes"]


@pytest.mark.parametrize(("lost", "warns"), [(999, False), (1000, True)])
def test_a_lost_area_of_a_thousand_is_named_even_if_it_is_under_a_hundredth(lost, warns):
    shared = ["High", "Mill"] * 60_000
    codes = codes_for_streets(shared + ["Quay"] * lost, shared + ["High"] * lost)
    assert ("values-fail-to-meet" in codes) is warns


def test_rare_areas_are_not_lost_by_chance_if_the_release_has_none_that_is_rare():
    shared = ["High", "Mill"] * 250
    assert "values-fail-to-meet" in codes_for_streets(shared + [f"Lane {number}" for number in range(500)], shared * 2)


def test_score_derives_columns_in_the_same_way():
    truth, release = people(0), people(1)
    tabulated = fs.tabulate(truth, release, **OPTIONS, zero_truth="skip").summary["tables"]
    for level, table, category in (("county", "sex_age", "sex,age"), ("place", "group", "group")):
        keys = {"map_keys": OPTIONS["level"][level], "category": category}
        scored = fs.score(truth, release, **keys, cut=OPTIONS["cut"], lookup=LOOKUPS, errors=True, zero_truth="skip")
        assert_same_figures(tabulated[level][table], {"score": scored.score} | scored.summary["errors"]["cells"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = people(0).with_columns(pl.col("sex").replace("F", "=1+1<b>"))
    truth.write_csv("t.csv")
    truth.filter((pl.col("geoid") < "44") | (pl.col("age") > 0)).write_csv("r.csv")
    LOOKUPS[0].write_csv("places.csv")
    save(
        tmp_path / "census.toml",
        'lookup = ["places.csv"]\ntable = ["sex"]\n[level]\nstate = "geoid:2"\nplace = "place"\n',
    )


@pytest.mark.usefixtures("files")
def test_an_invariant_is_one_gate(cli):
    gates = [
        "by_area[level=state,table=total].max_abs_error==0",
        "by_area[area=01].max_abs_error==0",
        "tables.all.sex.mae<99",
    ]
    flags = [word for gate in (*gates, "by_cell[cell=X].mae<9") for word in ("--gate", gate)]
    run = cli("tabulate", "t.csv", "r.csv", "--config", "census.toml", *flags, "--json")
    assert run.returncode == 1
    assert [gate["passed"] for gate in strict_json(run.stdout)["gates"]] == [False, True, True, False]
    assert_says(run.stderr, "area='44' is confidential", "matches no line")


@pytest.mark.usefixtures("files")
def test_batch_load_diff_and_the_terminal(cli):
    job = {"truth": "t.csv", "config": "census.toml"}
    outcome = fs.score_batch(
        {"defaults": {"map": "unused"}, "job": [job | {"release": name} for name in ("t.csv", "r.csv")]}
    )
    exact, noisy = (fs.load(job.out) for job in outcome.jobs)
    assert (exact.score, noisy.by_table.collect().height) == (1, 6)
    changes = fs.diff(exact, noisy)
    assert (
        changes["figures"]["tables.all.total.mae"]["change"] == people(0).filter(pl.col("geoid") > "44", age=0).height
    )
    assert not changes["warnings"]
    assert "tables.state.sex.mae" in cli("diff", exact.path, noisy.path).stdout
    assert "Lowest score" in cli("tabulate", "t.csv", "r.csv", "--config", "census.toml").stdout
    assert fs.history(outcome.history)["tables.all.total.mae"][0] == 0


@pytest.mark.usefixtures("files")
def test_the_report_leads_from_the_grid_to_the_worst(visit):
    page = visit(fs.build_report(fs.tabulate("t.csv", "r.csv", config="census.toml")).html)
    assert page.locator(".on-demand:visible h2").all_inner_texts() == [page.inner_text("h1 a")]
    page.click('.grid a[href="#table-1"]')
    assert not page.is_visible("#table-4")
    page.click('.grid a[href="#table-4"]')
    assert_says(page.inner_text("#table-4"), "sex by state", "=1+1<b>", "44")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.usefixtures("files")
def test_a_workbook_keeps_text_and_says_what_was_cut(cli, monkeypatch):
    result = fs.tabulate("t.csv", "r.csv", config="census.toml", out="result")
    monkeypatch.setattr(sheets, "MOST_ROWS", 10)
    assert cli("report", "result", "--out", "x.xlsx").returncode == 0
    book = openpyxl.load_workbook("x.xlsx")
    assert book.sheetnames == ["overview", "summary", *KEYS, "definitions"]
    assert (book["by_cell"]["C2"].value, book["by_cell"]["C2"].data_type) == ("=1+1<b>", "s")
    assert {cell.data_type for cell in book["by_area"]["C"][:9]} == {"s"}
    assert_says(book["by_area"]["A10"].value, "first 8", f"{result.by_area.collect().height} lines")


@pytest.mark.usefixtures("files")
def test_every_kind_of_result_makes_a_workbook():
    keys = {"map_keys": "geoid", "category": "sex"}
    fs.score("t.csv", "r.csv", **keys, out="score")
    fs.marginals("t.csv", "r.csv", out="marginals")
    fs.sweep("t.csv", **keys, epsilon=1, repeats=1, out="sweep")
    for folder, sheet in (("score", "by_map"), ("marginals", "by_marginal"), ("sweep", "runs")):
        fs.build_report(folder, f"{folder}.xlsx")
        book = openpyxl.load_workbook(f"{folder}.xlsx")
        assert book[sheet].max_row > 1
        assert sheet in [cell.value for cell in book["definitions"]["A"]]
    with pytest.raises(fs.InputError, match="part of a result"):
        fs.build_report("score", "score/summary.json", overwrite=True)
    with pytest.raises(fs.InputError, match="true or false"):
        fs.build_report("score", "score.xlsx", overwrite="false")


def test_a_lookup_may_repeat_a_key_if_the_values_in_use_agree():
    truth, release = people(0), people(1)
    finer = pl.concat(LOOKUPS[0].with_columns(street=pl.lit(name)) for name in ("High", "Low"))
    elsewhere = pl.DataFrame({"geoid": ["9900", "9900"], "place": ["Elm", "Oak"], "street": "High"})
    got, want = (
        fs.tabulate(truth, release, level="place", lookup=lookup) for lookup in (finer.vstack(elsewhere), LOOKUPS[0])
    )
    assert_same_figures(got.summary["tables"], want.summary["tables"])
    with pytest.raises(fs.InputError, match="repeated with different values of 'street'"):
        fs.tabulate(truth, release, level="street", lookup=finer)


def test_a_gate_selects_a_code_and_not_its_twin():
    truth = pl.DataFrame({"section": ["1.1", "1.10"], "count": [50, 60]})
    gates = [f"by_area[area={code}].max_abs_error==0" for code in ("1.1", "1.10")]
    result = fs.tabulate(truth, truth.with_columns(count=pl.Series([50, 0])), level="section", gate=gates)
    assert [gate["passed"] for gate in result.gates] == [True, False]


def test_a_selection_leaves_out_a_column_of_a_wide_side():
    truth, release = people(0), people(1).group_by("geoid", "race").len("count")
    options = {"level": "geoid:3", "table": "race", "exclude": "race=4"}
    got, want = (fs.tabulate(truth, side, **options) for side in (release.pivot("race", index="geoid"), release))
    assert_same_figures(got.summary["tables"], want.summary["tables"])


def test_no_true_total_reaches_a_history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = pl.DataFrame({"block": [1, 2, 3], "count": [10, 20, 77123]})
    truth.write_csv("t.csv")
    truth.with_columns(pl.col("count") + 3).write_csv("r.csv")
    pl.DataFrame({"block": [1, 2], "place": ["a", "b"]}).write_csv("l.csv")
    pl.DataFrame({"x": np.arange(4321) / 7, "run": 1}).write_csv("records.csv")
    jobs = [
        {"truth": "t.csv", "release": "r.csv", "level": "place", "lookup": "l.csv"},
        {"command": "marginals", "truth": "records.csv", "release": "some.csv", "by": "run"},
    ]
    pl.DataFrame({"x": np.arange(500) / 7, "run": 1}).write_csv("some.csv")
    tabulated, compared = fs.score_batch({"job": jobs}, history="history").jobs
    assert (tabulated.summary["unmatched"]["truth"]["place"], compared.summary["truth_records"]) == (77123, 4321)
    entries = [json.loads(path.read_text())["summary"] for path in (tmp_path / "history").glob("*.json")]
    assert len(entries) == 2
    assert not re.search(r"\b(77123|4321)\b", json.dumps(entries))


@pytest.mark.parametrize(
    ("command", "options"), [(fs.tabulate, {"level": "geoid", "table": "sex"}), (fs.marginals, {"map_keys": "geoid"})]
)
def test_groups_that_tie_are_on_a_page_in_one_order(command, options):
    """Each group's lines are a part of their own, under a random name."""
    releases = pl.concat(people(1).with_columns(run=run) for run in range(8))
    first, second = (fs.build_report(command(people(0), releases, by="run", **options)).html for _ in range(2))
    assert first == second
