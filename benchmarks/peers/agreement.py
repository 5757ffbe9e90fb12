"""Checks that a peer computed what fastscore did."""

from pathlib import Path
from typing import Any

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.workloads.store import KEYS


def assert_same_scores(result: Any, file: Path) -> None:
    """Compare every row's score, to 1e-7."""
    ours, theirs = (rows.select(*KEYS, "score").sort(KEYS).collect() for rows in (result.rows, pl.scan_parquet(file)))
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=0, abs_tol=1e-7)


def assert_same_tables(result: Any, folder: Path, options: dict[str, Any], parts: str = "") -> None:
    """Compare the totals and the confusion counts, and the score wherever both sides keep a category."""
    keys = [*options["map_keys"], *options["time_keys"]]
    both = result.rows.join(pl.scan_parquet(folder / f"rows.parquet{parts}"), on=keys).collect()
    assert both.height == result.summary["rows"]
    comparable = both.filter(pl.col("jsd") < 1, ~pl.col("blind"))
    assert (comparable["score"] - comparable["score_right"]).abs().max() < 1e-7
    theirs = pl.scan_parquet(folder / f"by_category.parquet{parts}").rename({"t": "truth_total", "r": "release_total"})
    sums = [pl.len(), pl.col("truth_total", "release_total", "tp", "fp", "fn").sum()]
    assert_frame_equal(result.by_category.select(sums), theirs.select(sums), check_dtypes=False, check_exact=True)


def assert_same_errors(result: Any, sums: dict[tuple[str, str], int]) -> None:
    """Compare the sum of absolute errors of each level and table."""
    for (level, table), total in sums.items():
        figures = result.summary["tables"][level][table]
        assert figures["mae"] * figures["n"] == pytest.approx(total)


def assert_same_distances(result: Any, counts: dict[tuple[str, ...], list[pl.DataFrame]]) -> None:
    """Compare the total variation distance of each pair of columns. fastscore bins ages, which can only lower it."""
    ours = dict(result.by_marginal.select("columns", "tvd").collect().rows())
    share = pl.col("len") / pl.sum("len")
    for columns, (truth, release) in counts.items():
        signed = pl.concat([truth.with_columns(share), release.with_columns(-share)])
        distance = signed.group_by(columns).sum()["len"].abs().sum() / 2
        if "age" in columns:
            assert ours["+".join(columns)] <= distance + 1e-12
        else:
            assert ours["+".join(columns)] == pytest.approx(distance)
