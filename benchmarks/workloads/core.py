"""The tables that the headline targets are set on.

A wide one has Int32 counts with Zipf shares (exponent 1.1) and log-normal row totals (median 250, sigma 1), keyed by an
integer area and a month from 1 to 12. The release adds Laplace noise of scale 2, rounded and clipped at 0. Files are
zstd Parquet, as Polars' `sink_parquet` writes it by default.
"""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.workloads.store import KEYS, SIDES, Store, workload
from benchmarks.workloads.writing import write_counts, write_shuffled, write_tiled

CATEGORIES = 174


@workload()
def wide(store: Store, folder: Path) -> None:
    """1M rows of 174 categories."""
    write_counts(folder, store.scale.size(1_000_000), CATEGORIES)


@workload()
def narrow(store: Store, folder: Path) -> None:
    """6M rows of 10 categories."""
    write_counts(folder, store.scale.size(6_000_000), 10)


@workload(category="category")
def long(store: Store, folder: Path) -> None:
    """The cells above 0 of the first 250,000 wide rows, a record each, shuffled."""

    def as_records(table: pl.LazyFrame) -> pl.LazyFrame:
        cells = table.head(store.scale.size(250_000)).unpivot(index=KEYS, variable_name="category", value_name="count")
        # Collected, because the order of a streamed unpivot may differ between the passes of a shuffle.
        return cells.filter(pl.col("count") > 0).collect(engine="streaming").sort("category", *KEYS).lazy()

    write_shuffled(store[wide], folder, as_records)


@workload()
def paper_size(store: Store, folder: Path) -> None:
    """3,336 rows of 174 categories, as CSV."""
    write_counts(folder, 3336, CATEGORIES)
    for side in SIDES:
        pl.read_parquet(folder / f"{side}.parquet").write_csv(folder / f"{side}.csv")
        (folder / f"{side}.parquet").unlink()


@workload()
def three_times_wide(store: Store, folder: Path) -> None:
    """3M rows of 174 categories."""
    write_counts(folder, store.scale.size(3_000_000), CATEGORIES)


@workload()
def ten_times_wide(store: Store, folder: Path) -> None:
    """10M rows of 174 categories."""
    write_tiled(store[wide], folder, store.scale.size(10_000_000))


@workload()
def hundred_million(store: Store, folder: Path) -> None:
    """100M rows of 10 categories."""
    write_tiled(store[narrow], folder, store.scale.size(100_000_000))


@workload()
def points(store: Store, folder: Path) -> None:
    """100M points of a scatterplot, and a release of 5,000."""
    rng, schema = np.random.default_rng(0), pa.schema({"x": pa.float64(), "y": pa.float64()})
    for side, rows in zip(SIDES, (store.scale.size(100_000_000), 5000), strict=True):
        with pq.ParquetWriter(folder / f"{side}.parquet", schema, use_dictionary=False) as writer:
            for start in range(0, rows, 1_000_000):
                x, noise = rng.normal(size=(2, min(rows - start, 1_000_000)))
                writer.write_table(pa.table([x, np.sin(x) + 0.3 * noise], schema=schema))
