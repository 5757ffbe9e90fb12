"""Tables whose shape invites a reader or a join to hold everything in memory."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.workloads.core import three_times_wide
from benchmarks.workloads.store import SIDES, Store, workload
from benchmarks.workloads.writing import (
    MONTHS,
    add_noise,
    keys_in_order,
    rewrite,
    row_count,
    shuffled_blocks,
    write_blocks,
    write_csv,
    write_shuffled,
)


@workload(category="category")
def many_categories(store: Store, folder: Path) -> None:
    """50,000 rows of 100 cells each, over 2M categories that all occur."""
    rows, categories, cells = store.scale.size(50_000), store.scale.size(2_000_000), 100
    rng = np.random.default_rng(0)
    place = np.arange(rows * cells)
    truth = np.ceil(rng.lognormal(np.log(50), 1.0, len(place)) * (place % cells + 1) ** -1.1).astype(np.int32)
    keys = pl.DataFrame({"row": place // cells, "page": rng.permutation(categories)[place % categories]}).select(
        *keys_in_order(), category=pl.format("page_{}", "page")
    )
    for side, counts in zip(SIDES, (truth, add_noise(truth, 2.0, rng)), strict=True):
        records = keys.with_columns(count=counts).lazy().filter(pl.col("count") > 0)
        write_blocks(shuffled_blocks(records, side), folder / f"{side}.parquet")


@workload()
def large_shuffled(store: Store, folder: Path) -> None:
    """Each side in a random order of its own."""
    write_shuffled(store[three_times_wide], folder)


@workload()
def large_row_group(store: Store, folder: Path) -> None:
    """A single row group, which the writer has to hold whole."""
    pair = store[three_times_wide]
    rewrite(pair, folder, pl.LazyFrame.lazy, row_group_size=row_count(pl.scan_parquet(pair.truth)))


@workload()
def large_gzip(store: Store, folder: Path) -> None:
    """Gzipped CSV."""
    write_csv(store[three_times_wide], folder, "csv.gz", compression="gzip", compression_level=1)


@workload()
def large_segment(store: Store, folder: Path) -> None:
    """Shuffled, with 60% of the rows in one area, whose time axis is as long as that takes."""
    pair = store[three_times_wide]
    area, month = pl.col("area"), pl.col("month")
    merged = area < row_count(pl.scan_parquet(pair.truth)) * 6 // 10 // MONTHS
    keys = {
        "area": pl.when(merged).then(0).otherwise(area),
        "month": pl.when(merged).then(area * MONTHS + month).otherwise(month),
    }
    write_shuffled(pair, folder, lambda table: table.with_columns(**keys))
