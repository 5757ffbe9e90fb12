"""What a user of Polars would write to judge published values."""

from pathlib import Path

import polars as pl

from benchmarks.peers.polars_cells import held
from benchmarks.workloads.store import Pair

t, r, d = map(pl.col, "trd")
SUMS = {
    "compared": d.count(),
    "withheld": r.null_count(),
    "spurious": t.null_count(),
    "mae": d.abs().mean(),
    "rmse": (d * d).mean().sqrt(),
    "mean_error": d.mean(),
    "max_abs_error": d.abs().max(),
    "same_sign": (t.sign() == r.sign()).mean(),
}


def errors_by_part(pair: Pair, out: Path) -> float:
    """Join the cells, write their errors by map, time and category, and return the 95% margin of error."""
    parts = {name: pair.options[name] for name in ("map_keys", "time_keys", "category")}
    keys = [key for columns in parts.values() for key in columns]
    truth, release = (
        pl.scan_parquet(path).select(*keys, pl.col("count").cast(pl.Float64).alias(side))
        for side, path in zip("tr", pair.sides.values(), strict=True)
    )
    cells = held(truth.join(release, on=keys, how="full", coalesce=True).with_columns(d=r - t))
    out.mkdir(exist_ok=True)
    for name, columns in parts.items():
        cells.group_by(columns).agg(**SUMS).sink_parquet(out / f"{name}.parquet", compression="lz4")
    return cells.select(d.abs().quantile(0.95, "linear")).collect(engine="streaming").item()


def error_of_medians(pair: Pair) -> float:
    """Work out each cell's true median, and return the release's mean absolute error."""
    keys = [*pair.options["map_keys"], *pair.options["category"]]
    medians = pl.scan_parquet(pair.truth).group_by(keys).agg(t=pl.median("earnings"))
    errors = medians.join(pl.scan_parquet(pair.release), on=keys).select((pl.col("p50") - t).abs().mean())
    return errors.collect(engine="streaming").item()
