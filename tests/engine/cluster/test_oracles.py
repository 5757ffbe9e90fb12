"""Each command gives the oracle's result when its stages run as pickled copies, in several tasks."""

import datetime as dt

import polars as pl
import pytest

import fastscore as fs
from fastscore.engine.cluster.sources import NeedsSurvey
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, assert_same_table, keyed, noisy_pair, wide
from tests.tables.support import LAYOUTS, LONG, long, refusal, save, shuffled
from tests.tabulations import test_marginals, test_tabulate
from tests.tabulations.board import support as board

either_place = pytest.mark.parametrize(
    "executors", [{}, {"most_tally_bytes": 0}], ids=["tallies on the driver", "tallies on executors"], indirect=True
)
EXTRAS = {"errors": True, "trend_window": 3}
TABLE_KEYS = {
    "rows": ["area", "month"],
    "by_map": ["area"],
    "by_time": ["month"],
    "by_category": ["kind"],
    "by_category_time": ["kind", "month"],
    "category_series": ["kind", "window"],
}


# Keys with digits could be dates, and each survey that rules that out would be most of a test's time.
IN_LETTERS = str.maketrans("0123456789", "abcdefghij")


def positive_pair(seed=0, **sizes):
    """Oracle tables that any layout can hold, each with some rows that the other lacks."""
    tables = []
    for noisy, kept in zip(noisy_pair(**{"areas": 7} | sizes, seed=seed), [slice(-2), slice(3, None)], strict=True):
        table = {}
        for (area, month), cells in list(noisy.items())[kept]:
            counts = {kind.translate(IN_LETTERS): abs(count) + 1 for kind, count in cells.items()}
            table[area.translate(IN_LETTERS), month] = counts
        tables.append(table)
    return tables


def assert_as_oracle(result, truth, release, **settings):
    summary, tables = oracle.summary(truth, release, **settings), oracle.tables(truth, release, **settings)
    if "errors" in settings:
        median = summary["errors"].pop("median_relative_error")
        assert result.summary["errors"]["median_relative_error"] == pytest.approx(median, rel=0.01)
    assert_same_figures(result.summary, summary)
    for name in TABLE_KEYS.keys() & tables.keys():
        lines = getattr(result, name).rename({"category": "kind"}, strict=False)
        assert_same_table(keyed(lines, *TABLE_KEYS[name]), tables[name])


@either_place
@pytest.mark.parametrize("layouts", [("wide", "wide"), ("long", "long"), ("records", "wide")], ids="-".join)
def test_score_with_errors_and_trend(on_cluster, executors, layouts):
    tables = positive_pair()
    truth, release = (LAYOUTS[layout](wide(table)) for layout, table in zip(layouts, tables, strict=True))
    is_wide = layouts == ("wide", "wide")
    result = on_cluster(
        fs.score, truth, release if is_wide else shuffled(release), **KEYS if is_wide else LONG, **EXTRAS
    )
    assert_as_oracle(result, *tables, **EXTRAS)
    assert bool(executors.trials) != is_wide
    has_left_tallies = len(executors.topics_left_on_executors) > 2  # Beside the cells, and the keys that may repeat.
    assert has_left_tallies == (executors.most_tally_bytes == 0)


@either_place
def test_score_of_a_long_tail_of_categories(on_cluster):
    tables = positive_pair(areas=2, months=4, categories=70)
    truth, release = (shuffled(long(wide(table))) for table in tables)
    assert_as_oracle(on_cluster(fs.score, truth, release, **LONG, **EXTRAS), *tables, **EXTRAS)


def test_score_by_groups(on_cluster):
    truth = positive_pair()[0]
    releases = {run: positive_pair(seed)[1] for seed, run in enumerate("abc")}
    stacked = pl.concat(long(wide(table)).with_columns(run=pl.lit(run)) for run, table in releases.items())
    result = on_cluster(fs.score, wide(truth), stacked, **LONG, by="run")
    assert_same_figures(result.summary, oracle.grouped_summary(truth, releases, by="run"))


def test_score_through_a_lookup_with_gates_on_tables(on_cluster):
    tables = positive_pair()
    truth, release = (long(wide(table)).with_columns(block="#" + pl.col("area")).drop("area") for table in tables)
    lookup = truth.select("block").unique().with_columns(area=pl.col("block").str.slice(1))
    scores = [figures["score"] for figures in oracle.tables(*tables)["by_map"].values()]
    gates = [f"by_map.score>={min(scores) - 1e-6:.9f}", f"by_map.score>={max(scores) - 1e-6:.9f}", "rows.jsd<2"]
    result = on_cluster(fs.score, truth, release, **LONG, lookup=lookup, gate=gates)
    assert_as_oracle(result, *tables)
    assert [verdict["passed"] for verdict in result.gates] == [True, False, True]


def test_score_of_a_column_that_needs_a_survey(on_cluster, tmp_path, monkeypatch):
    """Only the last file shows that the day comes first, and it is in another task."""
    raised, make = [], NeedsSurvey.__init__
    monkeypatch.setattr(NeedsSurvey, "__init__", lambda *arguments: raised.append(make(*arguments)))
    days = {1: dt.date(2020, 2, 1), 2: dt.date(2020, 2, 2), 3: dt.date(2020, 2, 13)}
    tables = positive_pair(areas=5, months=3)
    for name, table in zip(("truth", "release"), tables, strict=True):
        for month, day in days.items():
            part = wide(table).filter(month=month).with_columns(month=pl.lit(f"{day:%d/%m/%Y}"))
            save(tmp_path / name / f"{month}.csv", part.write_csv())
    result = on_cluster(fs.score, tmp_path / "truth", tmp_path / "release", **KEYS)
    dated = [{(area, days[month]): cells for (area, month), cells in table.items()} for table in tables]
    assert_as_oracle(result, *dated)
    assert raised


@pytest.mark.parametrize("fault", ["negative", "repeated"])
def test_bad_input_gets_the_local_message(executors, tmp_path, fault):
    table = wide(positive_pair()[0])
    last = table.head(1) if fault == "repeated" else table.head(1).with_columns(month=pl.col("month") + 9, kinda=-1)
    paths = tmp_path / "truth.parquet", tmp_path / "release.parquet"
    pl.concat([table, last], how="vertical_relaxed").write_parquet(paths[0], row_group_size=10)
    table.write_parquet(paths[1])
    message = refusal(*paths, engine=executors, out=tmp_path / "results" / "out")
    assert (message, fault in message) == (refusal(*paths), True)
    assert list((tmp_path / "results").iterdir()) == []


@either_place
def test_tabulate_by_groups_with_lookups_a_cut_and_a_domain(on_cluster):
    truth = test_tabulate.people(0, 500).sort("geoid")
    releases = {run: test_tabulate.counted(test_tabulate.people(run, 500), noise=2) for run in (1, 2)}
    stacked = pl.concat(release.with_columns(run=run) for run, release in releases.items())
    domain = test_tabulate.BLOCKS[1:]
    options = test_tabulate.OPTIONS | {"by": "run", "domain": pl.DataFrame({"geoid": domain})}
    result = on_cluster(fs.tabulate, truth, stacked, **options)
    all_lines = truth.to_dicts() + stacked.to_dicts()
    test_tabulate.assert_as_oracle(result, truth, releases[2], domain, all_lines=all_lines, run=2)


@either_place
def test_marginals_by_map(on_cluster):
    truth = test_marginals.people(0).sort("puma")
    release = pl.concat([test_marginals.people(2, 400), truth.head(50)])
    result = on_cluster(fs.marginals, truth, release, map_keys="puma", way=[1, 2, 3])
    test_marginals.assert_as_oracle(result, truth, release)


@either_place
def test_marginals_with_a_holdout_distances_secrets_and_people(on_cluster, tmp_path):
    truth, release, holdout = board.three_tables()
    holdout.write_csv(path := tmp_path / "holdout.csv")
    result = on_cluster(fs.marginals, truth.sort("region"), release, holdout=path, **board.EVERY_FLAG)
    board.assert_as_oracle(result, board.expected(truth, release, holdout, **board.EVERY_FLAG))


@either_place
@pytest.mark.parametrize("by", ["state", "run"])
def test_marginals_of_groups_of_counts_draw_the_records_that_one_machine_draws(on_cluster, tmp_path, by):
    line = pl.int_range(pl.len())
    truth, release, holdout = (
        table.with_columns(state=line * 3 // pl.len(), count=line % 4) for table in board.three_tables(1, 1500)
    )
    if by == "run":
        release = release.with_columns(run=line % 2)
    holdout.write_parquet(path := tmp_path / "holdout.parquet", row_group_size=200)
    options = board.EVERY_FLAG | {"holdout": path, "nearest": 60, "by": by}
    result = on_cluster(fs.marginals, truth, release, **options)
    board.assert_same_result(result, fs.marginals(truth, release, **options), [by])
