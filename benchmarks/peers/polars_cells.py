"""What a user of Polars would write for long tables or records: `rows`, and the sums behind the tables by category."""

from pathlib import Path

import polars as pl

from benchmarks.workloads.store import Pair

t, r, p, q = map(pl.col, "trpq")
CONFUSION = {"tp": (t > 0) & (r > 0), "fp": (t == 0) & (r > 0), "fn": (t > 0) & (r == 0)}


def held(query: pl.LazyFrame) -> pl.LazyFrame:
    """Run a query whose answer is used more than once."""
    return query.collect(engine="streaming").lazy()


def row_scores(cells: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """The default score. It is wrong for the rows in which a side keeps nothing."""
    sums = pl.col(*CONFUSION).sum(), t.sum().alias("T"), r.sum().alias("R")
    rows = held(cells.with_columns(**CONFUSION).group_by(keys).agg(sums))
    with_totals = cells.join(rows.select(*keys, "T", "R"), on=keys)
    kept = held(with_totals.select(*keys, t * (t * 20 >= pl.col("T")), r * (r * 20 >= pl.col("R"))).filter(t + r > 0))
    scales = kept.group_by(keys).agg(ts=t.sum(), rs=r.sum(), tm=t.max(), rm=r.max())
    shares = kept.join(scales.with_columns(pl.exclude(keys).clip(1)), on=keys).with_columns(
        p=t / pl.col("ts"), q=r / pl.col("rs")
    )
    terms = {
        "bits": sum(pl.when(share > 0).then(share * (2 * share / (p + q)).log(2)).otherwise(0) for share in (p, q)),
        "spurious": t == 0,
        "moved": 9 * t // pl.col("tm") != 9 * r // pl.col("rm"),
    }
    parts = shares.select(*keys, **terms).group_by(keys).sum()
    biased = (pl.col("T") - pl.col("R")).abs() > 500
    loss = (pl.col("bits").clip(0) / 2).sqrt() + 0.2 * pl.col("spurious") + 0.25 * biased + 0.1 * pl.col("moved")
    return rows.join(parts, on=keys, how="left").fill_null(0).with_columns(score=1 - loss.clip(0, 1))


def score_cells(pair: Pair, out: Path) -> None:
    """Join the two sides' cells, and write a Parquet file for each table."""
    times, category = pair.options["time_keys"], pair.options["category"]
    keys = [*pair.options["map_keys"], *times]

    def counted(path: Path, side: str) -> pl.LazyFrame:
        lines = pl.scan_parquet(path)
        if "count" in lines.collect_schema():
            return lines.select(*keys, *category, pl.col("count").alias(side))
        return lines.group_by(*keys, *category).agg(pl.len().cast(pl.Int64).alias(side))

    both = counted(pair.truth, "t").join(counted(pair.release, "r"), on=[*keys, *category], how="full", coalesce=True)
    cells = held(both.with_columns(t.fill_null(0), r.fill_null(0)))
    points = held(cells.select(*category, *times, t, r, **CONFUSION).group_by(*category, *times).sum())
    tables = {
        "rows": row_scores(cells, keys),
        "by_category": points.drop(times).with_columns(tt=t * t, rr=r * r, tr=t * r).group_by(category).sum(),
    }
    out.mkdir(exist_ok=True)
    for name, table in (tables | ({"by_category_time": points.drop(*CONFUSION)} if times else {})).items():
        table.sink_parquet(out / f"{name}.parquet", compression="lz4")
