"""Tables of records with awkward columns, and the comparison of a result with the oracle."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from tests.helpers import assert_same_figures, assert_same_table, figures, keyed
from tests.tabulations.board import oracle

ALL = 100_000  # As `nearest`, it leaves no record out of the draw.
TABLES = {
    "by_column": ["column"],
    "by_marginal": ["columns"],
    "impossible": ["columns", "cell"],
    "distributions": ["column", "position"],
    "distances": ["percentile"],
    "findings": ["finding", "columns", "text"],
}


def with_some(rng, values, others, fraction=0.1):
    """The values, with some of them replaced. A column that gains marks is text."""
    mixed = [others[rng.integers(len(others))] if rng.random() < fraction else value for value in values.tolist()]
    if any(isinstance(other, str) for other in others):
        return pl.Series([None if value is None else str(value) for value in mixed], dtype=pl.String)
    return pl.Series(mixed, dtype=pl.Series(values).dtype)


COLUMNS = {
    "sex": lambda rng, size: with_some(rng, rng.choice(["f", "m"], size), [None]),
    "region": lambda rng, size: rng.choice(["east", "north", "south", "west"], size, p=[0.6, 0.3, 0.09, 0.01]),
    "rooms": lambda rng, size: rng.integers(1, 6, size),
    "country": lambda rng, size: ["ours"] * size,
    "age": lambda rng, size: with_some(rng, rng.integers(0, 45, size), ["N", "90+", None]),
    "hours": lambda rng, size: with_some(rng, rng.integers(1, 80, size), [40], 0.5),
    "gain": lambda rng, size: with_some(rng, rng.integers(1, 5000, size), [0], 0.7),
    "income": lambda rng, size: with_some(rng, rng.lognormal(3, 1, size).round(3), [None, 0.0]),
    "balance": lambda rng, size: rng.normal(0, rng.choice([1, 30]), size).round(4),
    "day": lambda rng, size: with_some(rng, np.datetime64("1969-11-01") + rng.integers(0, 120, size), [None]),
    "person": lambda rng, size: rng.integers(size // 3 + 1, size=size),
    "wave": lambda rng, size: rng.integers(8, 13, size),
}
USUAL = ("sex", "region", "rooms", "age", "gain", "income", "person", "wave")
EVERY_FLAG = {
    "map_keys": ["region"],
    "nearest": ALL,
    "known": ["sex", "age"],
    "secret": ["rooms", "gain"],
    "user": "person",
    "order": "wave",
}


def records(seed, size=200, columns=USUAL):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({name: COLUMNS[name](rng, size) for name in columns})


def three_tables(seed=0, size=200, columns=USUAL):
    """A truth with duplicates, a release that copies a part of it, and a holdout."""
    truth, fresh, holdout = (records([seed, side], size * (5 - side) // 5, columns) for side in range(3))
    return pl.concat([truth, truth.head(size // 50)]), pl.concat([fresh, truth.tail(size // 10)]), holdout


def plain(value):
    """A value as the oracle takes it."""
    if isinstance(value, dt.date):
        return (value - dt.date(1970, 1, 1)).days * 86_400
    if isinstance(value, str) and value.removeprefix("-").replace(".", "", 1).isdigit():
        return float(value)
    return value


def lines_of(frame):
    return [{name: plain(value) for name, value in line.items()} for line in frame.to_dicts()]


def expected(truth, release, holdout=None, whole_truth=None, nearest=None, edges=None, **options):
    """The oracle's answer for frames, with the options of `fs.marginals`, of which those of columns are lists."""
    options.setdefault("columns", [name for name in truth.columns if name != options.get("user")])
    return oracle.board(
        lines_of(truth),
        lines_of(release),
        holdout=None if holdout is None else lines_of(holdout),
        whole_truth=lines_of(truth if whole_truth is None else whole_truth),
        with_nearest=bool(nearest),
        edges=edges or {},
        **options,
    )


def group_of(result, **by):
    (group,) = (group for group in result.summary["groups"] if group["by"] == by)
    return group


def assert_distribution(lines, want, is_numeric):
    """Check the shares in their order. A long list of labels is cut short, to those with the largest shares."""
    got = lines.sort("position").to_dicts()
    shares = np.array([(line["truth_share"], line["release_share"]) for line in got])
    if is_numeric or len(want) <= 40:
        assert shares == pytest.approx(np.array(list(want.values()))), lines
    else:
        assert sorted(shares.max(axis=1)) == pytest.approx(sorted(map(max, want.values()))[-40:]), lines
        assert shares == pytest.approx(np.array([want[plain(line["level"] or None)] for line in got])), lines


def assert_as_oracle(result, want, **by):
    """Check every figure and table: of the whole result, or of the group that `by` names."""

    def table(name):
        return result.table(name).filter(pl.lit(True), **by)

    summary = group_of(result, **by) if by else result.summary
    assert_same_figures(summary, {name: figure for name, figure in want["summary"].items() if name != "nearest"})
    assert_same_table(keyed(table("by_column"), "column"), want["by_column"])
    assert_same_table(keyed(table("by_marginal"), "columns"), want["by_marginal"])
    cells = table("impossible").select("columns", pl.col("release_share", "expected_share").round(12)).collect()
    assert_same_figures([list(cell) for cell in sorted(cells.rows())], [list(cell) for cell in want["impossible"]])
    for name, distribution in want["distributions"].items():
        assert_distribution(table("distributions").filter(column=name).collect(), distribution, name in want["numeric"])
    if "distances" in want:
        assert_same_figures(summary["nearest"], want["summary"]["nearest"], oracle.EQUAL_WITHIN)
        assert_same_table(keyed(table("distances"), "percentile"), want["distances"], oracle.EQUAL_WITHIN)


def checked(truth, release, **options):
    """The result of `fs.marginals`, once it has been found to be the oracle's."""
    result = fs.marginals(truth, release, **options)
    assert_as_oracle(result, expected(truth, release, **options))
    return result


def assert_same_result(got, want, by=()):
    assert_same_figures(figures(got.summary), figures(want.summary), 1e-9)
    for name, keys in TABLES.items():
        tables = [result.table(name).sort(*by, *keys).collect() for result in (got, want)]
        assert_frame_equal(*tables, rel_tol=1e-9, abs_tol=1e-9)
