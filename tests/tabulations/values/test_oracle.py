"""Every figure and table of `values` is the oracle's, on every path."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import fastscore as fs
from fastscore.engine.cluster.in_process import InProcess
from fastscore.runtime.quantiles import POOLED, quantiles
from fastscore.tabulations.values import driver, pairing
from tests.tabulations.values import oracle

SCHEMA = {"area": pl.String, "day": pl.Int64, "kind": pl.Int64, "v": pl.Float64}
KEYS = {"map_keys": "area", "time_keys": "day", "category": "kind", "breakdown": "area:1"}
FUNCTIONS = ["count", "distinct", "sum", "mean", "median", "p25", "p0", "p100", "p99.5"]
NEST = (1, 2, 4)
LEAVES = ["aaxx", "aaxy", "abxx", "baxx"]
CODES = sorted({leaf[:length] for leaf in LEAVES for length in NEST})

NUMBERS = st.none() | st.sampled_from([0, 0, 1, 1, -1, 2.5, 3, 10, -250.25, 2.0**60, -(2.0**200)])
AMOUNTS = st.none() | st.sampled_from([0, 0, 1, 1, -1, 2.5, 7, 7, -0.25, 2.0**30])
TOLERANCES = st.sampled_from([None, 0, 1.5, "50%", "margin"])


def keys(areas):
    return st.tuples(st.sampled_from(areas), st.integers(1, 3), st.sampled_from([2, 10]))


def lines_of(entries):
    return [dict(zip(("area", "day", "kind"), key, strict=True)) | figures for key, figures in entries]


def cells(areas, numbers):
    figures = st.fixed_dictionaries({"v": numbers, "margin": st.none() | st.integers(0, 3)})
    return st.dictionaries(keys(areas), figures, min_size=1, max_size=30).map(lambda by_key: lines_of(by_key.items()))


def frame(lines, **more):
    return pl.DataFrame(lines, SCHEMA | more)


def assert_close(got, want):
    assert got.keys() == want.keys()
    scale = max(want["max_abs_error"] or 0, 1)  # A mean error may be what huge errors leave of each other.
    assert got == {
        name: figure
        if figure is None
        else pytest.approx(figure, rel=1e-9, abs=1e-12 * scale if name == "mean_error" else 1e-9)
        for name, figure in want.items()
    }


def assert_as_oracle(result, expected, top=None, nest=(), run=None):
    """Check one value `v` against the oracle's cells: of the whole result, or of the group of one `run`."""
    summary, tables = result.summary, [result.by_part, result.cells]
    if run is not None:
        (summary,) = (group for group in summary["groups"] if group["by"] == {"run": run})
        tables = [table.filter(run=run).drop("run") for table in tables]
    assert_close(summary["values"]["v"], oracle.figures(expected, top, nest))
    by_part, got_cells = (table.collect().drop("value") for table in tables)
    want_parts = oracle.by_part(expected, nest)
    assert sorted(by_part.select("part", "level").rows()) == sorted(want_parts)
    for line in by_part.to_dicts():
        assert_close(line, want_parts[line.pop("part"), line.pop("level")])
    listed = sorted((cell for cell in expected if cell["status"]), key=lambda cell: cell["key"])
    for got, want in zip(got_cells.sort("area", "day", "kind").rows(), listed, strict=True):
        error = want["r"] - want["t"] if want["status"] == "compared" else None
        assert got == pytest.approx((*want["key"], want["t"], want["r"], error, want["within"], want["status"]))


def meet(expected):
    return any(cell["is_listed"] and cell["has_truth"] for cell in expected)


@given(cells(CODES, NUMBERS), cells(CODES, NUMBERS), TOLERANCES, st.integers(1, 3))
def test_cells(truth, release, tolerance, top):
    expected = oracle.cells_of(truth, release, tolerance=tolerance)
    assume(meet(expected))
    result = fs.values(frame(truth), frame(release, margin=pl.Int64), **KEYS, value="v", tolerance=tolerance, top=top)
    assert_as_oracle(result, expected, top)


@given(st.data(), st.sampled_from(FUNCTIONS), TOLERANCES, st.sampled_from([(), NEST]), st.booleans())
def test_records(data, function, tolerance, nest, has_counts):
    figures = st.fixed_dictionaries({"v": AMOUNTS} | ({"count": st.integers(0, 3)} if has_counts else {}))
    truth = lines_of(data.draw(st.lists(st.tuples(keys(LEAVES[:3]), figures), min_size=1, max_size=40)))
    release = data.draw(cells(CODES if nest else LEAVES, AMOUNTS))
    expected = oracle.cells_of(truth, release, function, tolerance, nest)
    assume(meet(expected))
    result = fs.values(
        frame(truth, **{"count": pl.Int64} if has_counts else {}),
        frame(release, margin=pl.Int64),
        **KEYS,
        value="v=count()" if function == "count" else f"v={function}(v)",
        tolerance=tolerance,
        nest=nest,
        top=2,
    )
    assert_as_oracle(result, expected, 2, nest)


def survey(seed, areas, function):
    """Make a truth, and releases of three runs that withhold some cells, drop some and invent some."""
    rng = np.random.default_rng(seed)
    every_key = list(product(areas, range(1, 4), range(12)))

    def lines(chosen):
        return lines_of(
            (key, {"v": None if rng.random() < 0.05 else float(rng.integers(-9, 90)), "margin": int(rng.integers(50))})
            for key in chosen
        )

    leaves = [key for key in every_key if len(key[0]) == len(areas[-1])]
    truth = lines([leaves[n] for n in rng.integers(len(leaves), size=5000)] if function else every_key[30:])
    return truth, [lines(key for key in every_key if rng.random() < 0.95) for _ in range(3)]


@pytest.mark.parametrize("path", ["memory", "spilling", "cluster"])
@pytest.mark.parametrize(("function", "nest"), [(None, ()), ("median", ()), ("distinct", NEST), ("sum", NEST)])
def test_groups_in_many_partitions(path, function, nest, tmp_path, monkeypatch):
    leaves = ["".join(letters) + "x" for letters in product("ab", "abc", "abc")]
    areas = sorted({leaf[:length] for leaf in leaves for length in nest or [4]}, key=len)
    truth, releases = survey(0, areas, function)
    frame(truth).write_parquet(tmp_path / "truth.parquet", row_group_size=300)
    runs = [frame(lines, margin=pl.Int64).with_columns(run=run) for run, lines in enumerate(releases)]
    pl.concat(runs).write_csv(tmp_path / "release.csv")
    options = {"memory": {}, "spilling": {"memory": "1MB"}, "cluster": {"engine": InProcess(slots=2), "memory": "1MB"}}
    if path != "memory":
        monkeypatch.setattr(driver, "PARTITION_BYTES", 8000)
        monkeypatch.setattr(pairing, "LEAST_AT_ONCE", 100)
    result = fs.values(
        tmp_path / "truth.parquet",
        tmp_path / "release.csv",
        **KEYS | options[path],
        value=f"v={function}(v)" if function else None,
        tolerance="margin",
        by="run",
        top=3,
        nest=nest,
        out=tmp_path / "out",
    )
    pool = []
    for run, release in enumerate(releases):
        expected = oracle.cells_of(truth, release, function, "margin", nest)
        assert_as_oracle(result, expected, 3, nest, run)
        pool += [cell | {"key": (cell["key"][0], cell["key"][1], f"{run} {cell['key'][2]}")} for cell in expected]
    unlisted = dict.fromkeys(["top_overlap", "top_ndcg"])  # The oracle would take the runs' lists for one.
    assert_close(result.summary["values"]["v"] | unlisted, oracle.figures(pool, nest=nest))


@pytest.mark.parametrize("engine", [None, InProcess(slots=2)], ids=["local", "cluster"])
def test_one_long_series_stays_whole(engine, tmp_path):
    days = range(6000)
    truth, release = (lines_of((("a", day, 1), {"v": float(day * step % 97)}) for day in days) for step in (3, 100))
    for name, lines in {"truth": truth, "release": release[::-1]}.items():
        frame(lines).select("day", "v").write_parquet(tmp_path / f"{name}.parquet", row_group_size=500)
    paths = tmp_path / "truth.parquet", tmp_path / "release.parquet"
    result = fs.values(*paths, time_keys="day", memory="1MB", engine=engine, out=tmp_path / "out")
    assert_close(result.summary["values"]["v"], oracle.figures(oracle.cells_of(truth, release)))


@given(
    st.lists(st.tuples(st.integers(0, 2), st.floats(-1e9, 1e9) | st.sampled_from([0.0, 1.0, 1.0001])), min_size=1),
    st.sampled_from([0, 1]),
)
def test_quantiles_by_passes_are_numpys(pairs, origin):
    numbers = pl.DataFrame(pairs, {"group": pl.Int32, "number": pl.Float64}, orient="row")
    shares = [0, 0.5, 0.95, 1]
    got = quantiles(lambda function: [function(part) for part in numbers.iter_slices(7)], shares, origin)
    members = {POOLED: numbers} | {group: lines for (group,), lines in numbers.group_by("group")}
    want = {group: np.quantile(lines["number"].to_numpy(), shares) for group, lines in members.items()}
    assert got == {group: pytest.approx(found, rel=1e-12, abs=1e-6) for group, found in want.items()}
