"""What `tabulate` holds and writes stays small, and each shortcut gives the oracle's figures."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.tabulations.tabulate import measuring
from fastscore.tabulations.tabulate.tabulator import Tabulator
from tests.helpers import assert_same_figures, keyed
from tests.tabulations import oracle


@pytest.fixture
def cascades(monkeypatch):
    """List the cascade of each run, once it has been measured."""
    seen, finish = [], Tabulator.finish

    def spy(self, *arguments, **keywords):
        seen.append(self._cascade)
        return finish(self, *arguments, **keywords)

    monkeypatch.setattr(Tabulator, "finish", spy)
    return seen


def absolute_error(truth, release, *keys):
    both = pl.concat([truth.with_columns(gap=-1), release.with_columns(gap=1)])
    return both.group_by(keys).agg(pl.sum("gap"))["gap"].abs().sum()


def test_small_tables_do_not_hold_their_joint_values(cascades):
    rng = np.random.default_rng(0)
    names = [f"v{number}" for number in range(8)]
    truth, release = (pl.DataFrame({name: rng.integers(0, 12, 5000) for name in ["area", *names]}) for _ in range(2))
    tables = fs.tabulate(truth, release, level="area", table=names).summary["tables"]["area"]
    assert cascades[0].profiles.count == 8 * 12 + 1
    for name in names:
        assert tables[name]["mae"] * 12 * 12 == pytest.approx(absolute_error(truth, release, "area", name))


def test_large_areas_are_counted_before_they_go_to_many_tables():
    rng = np.random.default_rng(0)
    names = list("abcd")
    truth, release = (pl.DataFrame({name: rng.integers(0, 3, 3000) for name in ["area", *names]}) for _ in range(2))
    pairs = [",".join(pair) for pair in combinations(names, 2)]
    tables = fs.tabulate(truth, release, level="area", table=pairs).summary["tables"]["area"]
    for pair in pairs:
        assert tables[pair]["mae"] * 27 == pytest.approx(absolute_error(truth, release, "area", *pair.split(",")))
    marked = release.with_columns(release["d"].cast(pl.String).scatter(2000, "many"))
    with pytest.raises(fs.InputError, match="row 2001, column 'd'"):
        fs.tabulate(truth, marked, level="area", table=pairs, cut="d=1")


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int16, pl.Int64, pl.Float64, pl.Date, pl.String])
def test_values_are_recalled_rightly_in_pieces_of_other_ranges_and_with_blanks(dtype):
    rng = np.random.default_rng(0)

    def records():
        values = np.concatenate([rng.zipf(2, 4000).clip(max=30) + lowest for lowest in (0, 0, -5, 0, 40, -5)])
        kinds = pl.Series(values).scatter([4500, 13_000], None).cast(dtype)
        return pl.DataFrame({"area": rng.integers(0, 5, len(kinds)), "kind": kinds, "flag": values % 3 == 0})

    truth, release = records(), records()
    tables = fs.tabulate(truth, release, level="area", table=["kind", "flag"], memory="1MB").summary["tables"]["area"]
    for name in ("kind", "flag"):
        assert tables[name]["cells"] == pl.concat([truth, release])[name].n_unique()
        assert tables[name]["mae"] * tables[name]["n"] == pytest.approx(absolute_error(truth, release, "area", name))


def test_a_blank_count_is_reported_once_however_many_tables_it_is_in():
    truth = pl.DataFrame({"area": [1, 1, 2], "sex": ["F", "M", "F"], "age": [1, 2, 2], "count": [5, 6, 7]})
    release = truth.with_columns(count=pl.Series([5, None, 7]))
    summary = fs.tabulate(truth, release, level="area", table=["sex", "age"]).summary
    assert any(text.startswith("1 blank") for text in summary["warnings"])


@pytest.mark.parametrize("threads", [1, 32])
def test_neither_gaps_nor_groups_nor_threads_make_more_files(tmp_path, threads):
    areas = np.arange(2000)
    is_listed = np.random.default_rng(0).random(len(areas)) < 0.6
    lookup = pl.DataFrame({"area": areas, "place": areas // 10}).filter(is_listed)
    truth = pl.DataFrame({"area": areas, "count": areas % 9 + 1})
    release = pl.concat(truth.with_columns(run=run) for run in range(20))
    result = fs.tabulate(
        truth, release, level={"part": "area,place"}, lookup=lookup, by="run", threads=threads, out=tmp_path / "out"
    )
    assert len(list((tmp_path / "out" / "by_area").iterdir())) == 2
    got = result.by_area.filter(level="part", run=7).collect()
    assert got["truth_total"].sort().to_list() == truth.filter(is_listed)["count"].sort().to_list()


def test_no_number_of_threads_is_refused():
    truth = pl.DataFrame({"area": np.arange(30_000) % 101, "kind": np.arange(30_000) % 9000})
    assert fs.tabulate(truth, truth, level="area", table="kind", memory="500MB", threads=4096).score == 1


def coded_people(seed, size=30_000):
    """Return records in blocks with codes of nine digits. Half of them share the first six."""
    rng = np.random.default_rng(seed)
    tracts = np.where(rng.random(size) < 0.5, 100_000, rng.integers(100_001, 100_040, size))
    codes = pl.Series(tracts * 1000 + rng.integers(0, 1000, size)).cast(pl.String)
    return pl.DataFrame({"code": codes, "kind": rng.zipf(2, size).clip(max=5)})


@pytest.mark.parametrize(
    ("options", "nested"),
    [
        ({}, {("code:7",), ("code:6",)}),
        ({"memory": "1MB"}, {("code:7",), ("code:6",)}),  # The largest tract is then split among tasks.
        ({"memory": "1MB", "domain": pl.DataFrame({"tract": ["100000", "200000"]})}, {("code:7",)}),
    ],
)
def test_levels_that_nest_are_summed_whole(cascades, options, nested):
    truth, release = coded_people(0), coded_people(1)
    lengths = {"block": 9, "group": 7, "tract": 6, "state": 2}
    levels = {level: f"code:{length}" for level, length in lengths.items()}
    tables = fs.tabulate(truth, release, level=levels, table="kind", **options).summary["tables"]
    assert cascades[0].nested == nested
    for level, length in lengths.items():
        sides = [side.with_columns(pl.col("code").str.head(length)) for side in (truth, release)]
        only_listed = int(length <= 6 and "domain" in options)
        figures = tables[level]["kind"]
        assert figures["areas"] == pl.concat(sides)["code"].n_unique() + only_listed
        assert figures["mae"] * figures["n"] == pytest.approx(absolute_error(*sides, "code", "kind"))


def test_a_kernel_that_stops_and_forgets_often_loses_no_cell(monkeypatch):
    monkeypatch.setattr(measuring, "PAIRS_AT_ONCE", 5)
    monkeypatch.setattr(measuring, "CACHE_BITS", 2)
    sides = [coded_people(seed, 600).with_columns(pl.col("code").str.head(7)) for seed in (0, 1)]
    result = fs.tabulate(*sides, level="code", table="kind")
    want = oracle.tabulate(
        [side.to_dicts() for side in sides], lambda line: line["code"], lambda line: str(line["kind"])
    )
    assert_same_figures(keyed(result.by_area.filter(level="code", table="kind"), "area"), want["by_area"])
    assert_same_figures(keyed(result.by_cell.filter(level="code", table="kind"), "cell"), want["by_cell"], 0.01)


@pytest.mark.parametrize("metric", ["pie-chart", "default"])
def test_areas_that_need_the_scalar_code_score_as_rows_do(metric):
    """One side of an area is empty, and the counts of another are so large that only integers decide them."""
    truth = pl.DataFrame({"area": list("aabbbc"), "kind": list("pqpqrs"), "count": [3, 4, 19 * 10**13, 10**13, 1, 9]})
    release = pl.DataFrame({"area": list("bbc"), "kind": list("pqs"), "count": [19 * 10**13 + 1, 10**13, 9]})
    options = {} if metric == "default" else {"metric": metric}
    tabulated = fs.tabulate(truth, release, level="area", table="kind", **options)
    scored = fs.score(truth, release, map_keys="area", category="kind", **options)
    got = tabulated.by_area.filter(level="area", table="kind").sort("area").collect()["score"]
    assert got.to_list() == pytest.approx(scored.rows.sort("area").collect()["score"].to_list())
