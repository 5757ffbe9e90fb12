"""The row scores as lazy Polars queries, for wide and for long tables."""

import math
from pathlib import Path

import polars as pl

from benchmarks.workloads.store import KEYS, Pair


def divergence(p: pl.Expr, q: pl.Expr) -> pl.Expr:
    """One category's part of twice the Jensen-Shannon divergence, in nats."""
    middle = (p + q) * 0.5
    from_p, from_q = (pl.when(share > 0).then(share * (share / middle).log()).otherwise(0.0) for share in (p, q))
    return from_p + from_q


def final_score() -> pl.Expr:
    """The score, from a row's totals and its sums over the categories."""
    t_total, r_total = pl.col("t_total"), pl.col("r_total")
    vanished = ((t_total == 0) != (r_total == 0)) | ((pl.col("t_sum") == 0) != (pl.col("r_sum") == 0))
    jsd = (pl.col("nats").clip(0.0) / (2 * math.log(2))).sqrt()
    penalty = jsd + 0.2 * pl.col("spurious") + 0.1 * pl.col("moved") + 0.25 * ((t_total - r_total).abs() > 500)
    return pl.when(vanished).then(0.0).otherwise(1.0 - penalty.clip(upper_bound=1.0)).alias("score")


def score_wide(pair: Pair, out: Path) -> None:
    """Join by key, then work across the columns. Each step is named, so that none is computed twice."""
    names = [name for name in pl.read_parquet_schema(pair.truth) if name not in KEYS]
    columns = {side: [f"{side}{index}" for index in range(len(names))] for side in "tr"}
    truth, release = (
        pl.scan_parquet(path).rename(dict(zip(names, columns[side], strict=True)))
        for side, path in zip("tr", pair.sides.values(), strict=True)
    )
    rows = truth.join(release, on=KEYS, how="full", coalesce=True).fill_null(0)
    for side, own in columns.items():
        rows = (
            rows.with_columns(pl.sum_horizontal(own).alias(f"{side}_total"))
            .with_columns(cutoff=(pl.col(f"{side}_total") + 19) // 20)
            .with_columns(pl.col(own) * (pl.col(own) >= pl.col("cutoff")))
            .with_columns(
                pl.sum_horizontal(own).alias(f"{side}_sum"),
                pl.max_horizontal(own).clip(1).alias(f"{side}_max"),
            )
        )
    cells = [(pl.col(t), pl.col(r)) for t, r in zip(*columns.values(), strict=True)]
    t_sum, r_sum, t_max, r_max = (pl.col(name) for name in ("t_sum", "r_sum", "t_max", "r_max"))
    rows.with_columns(
        nats=pl.sum_horizontal(divergence(t / t_sum, r / r_sum) for t, r in cells),
        spurious=pl.sum_horizontal((r > 0) & (t == 0) for t, r in cells),
        moved=pl.sum_horizontal(9 * t // t_max != 9 * r // r_max for t, r in cells),
    ).select(*KEYS, final_score()).sink_parquet(out, maintain_order=False)


def score_long(pair: Pair, out: Path) -> None:
    """Drop the cells under the threshold first, so that only the few survivors are joined."""
    cells, rows = [], []
    for side, path in zip("tr", pair.sides.values(), strict=True):
        records, count = pl.scan_parquet(path), pl.col("count")
        totals = records.group_by(KEYS).agg(count.sum().alias(f"{side}_total"))
        kept = records.join(totals, on=KEYS).filter(20 * count >= pl.col(f"{side}_total"))
        cells.append(
            kept.select(
                *KEYS,
                "category",
                (count / count.sum().over(KEYS)).alias(side),
                (9 * count // count.max().over(KEYS)).alias(f"{side}_bin"),
            )
        )
        rows.append(totals)
    t, r = pl.col("t"), pl.col("r")
    sums = (
        cells[0]
        .join(cells[1], on=[*KEYS, "category"], how="full", coalesce=True)
        .fill_null(0)
        .group_by(KEYS)
        .agg(
            t_sum=t.sum(),
            r_sum=r.sum(),
            nats=divergence(t, r).sum(),
            spurious=(t == 0).sum(),
            moved=(pl.col("t_bin") != pl.col("r_bin")).sum(),
        )
    )
    joined = rows[0].join(rows[1], on=KEYS, how="full", coalesce=True).join(sums, on=KEYS, how="left")
    joined.fill_null(0).select(*KEYS, final_score()).sink_parquet(out, maintain_order=False)
