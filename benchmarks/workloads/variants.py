"""The wide table in the other forms that users have."""

from pathlib import Path

import polars as pl

from benchmarks.workloads.core import CATEGORIES, wide
from benchmarks.workloads.store import Store, workload
from benchmarks.workloads.writing import (
    COUNTS,
    MONTHS,
    rewrite,
    row_count,
    write_counts,
    write_csv,
    write_shuffled,
)


@workload()
def int64(store: Store, folder: Path) -> None:
    """Int64 counts."""
    rewrite(store[wide], folder, lambda table: table.with_columns(COUNTS.cast(pl.Int64)))


@workload()
def float64(store: Store, folder: Path) -> None:
    """Float64 counts."""
    rewrite(store[wide], folder, lambda table: table.with_columns(COUNTS.cast(pl.Float64)))


@workload()
def text_keys(store: Store, folder: Path) -> None:
    """Keys such as `tract-0000042` and `2019-07`."""
    area = "tract-" + pl.col("area").cast(pl.String).str.zfill(7)
    month = "2019-" + pl.col("month").cast(pl.String).str.zfill(2)
    rewrite(store[wide], folder, lambda table: table.with_columns(area=area, month=month))


@workload()
def small_files(store: Store, folder: Path) -> None:
    """Folders of files of 4,000 rows."""
    for side, path in store[wide].sides.items():
        (folder / side).mkdir()
        for index, rows in enumerate(pl.scan_parquet(path).collect_batches(chunk_size=store.scale.size(4000))):
            rows.write_parquet(folder / side / f"part-{index:05}.parquet")


@workload()
def small_row_groups(store: Store, folder: Path) -> None:
    """Row groups of 2,000 rows."""
    rewrite(store[wide], folder, pl.LazyFrame.lazy, row_group_size=store.scale.size(2000))


@workload()
def one_row_group(store: Store, folder: Path) -> None:
    """A single row group."""
    rewrite(store[wide], folder, pl.LazyFrame.lazy, row_group_size=row_count(pl.scan_parquet(store[wide].truth)))


@workload()
def csv(store: Store, folder: Path) -> None:
    """Plain CSV."""
    write_csv(store[wide], folder)


@workload()
def heavy_noise(store: Store, folder: Path) -> None:
    """Laplace noise of scale 50."""
    write_counts(folder, store.scale.size(1_000_000), CATEGORIES, noise=50.0)


@workload()
def late_mismatch(store: Store, folder: Path) -> None:
    """The release follows the truth's order until its last 1%, which is reversed."""
    truth, release = (pl.scan_parquet(path) for path in store[wide].sides.values())
    in_order = row_count(truth) * 99 // 100
    truth.sink_parquet(folder / "truth.parquet")
    pl.concat([release.head(in_order), release.slice(in_order).reverse()]).sink_parquet(folder / "release.parquet")


@workload()
def shuffled(store: Store, folder: Path) -> None:
    """Each side in a random order of its own."""
    write_shuffled(store[wide], folder)


@workload()
def time_major(store: Store, folder: Path) -> None:
    """Sorted by month, then area."""
    months = range(1, MONTHS + 1)
    rewrite(store[wide], folder, lambda table: pl.concat([table.filter(month=month) for month in months]))
