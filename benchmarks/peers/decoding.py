"""Decode every cell of both sides and do nothing with it. Each way returns the rows that it saw."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.workloads.store import Pair


def on_pool(decode: Callable[[Any], int], parts: Iterable[Any]) -> int:
    """Decode parts on a thread for each core."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return sum(pool.map(decode, parts))


def polars_batches(pair: Pair, scan: Callable[[Path], pl.LazyFrame]) -> int:
    """Stream the two sides at once."""
    return on_pool(
        lambda path: sum(len(batch) for batch in scan(path).collect_batches(maintain_order=False)), pair.sides.values()
    )


def polars_slices(pair: Pair) -> int:
    """Collect a slice for each row group, or for a run of small ones, since each slice is a query to plan."""
    slices = []
    for file in pair.files:
        metadata, table, start, end = pq.read_metadata(file), pl.scan_parquet(file), 0, 0
        for group in range(metadata.num_row_groups):
            end += metadata.row_group(group).num_rows
            if end - start >= 50_000 or end == metadata.num_rows:
                slices.append(table.slice(start, end - start))
                start = end
    return on_pool(lambda rows: len(rows.collect()), slices)


def pyarrow_row_groups(pair: Pair) -> int:
    """Read each row group on one thread of a pool."""

    def decode(part: tuple[Path, pq.FileMetaData, int]) -> int:
        file, metadata, group = part
        with pq.ParquetFile(file, metadata=metadata, memory_map=True) as reader:
            return len(reader.read_row_group(group, use_threads=False))

    footers = ((file, pq.read_metadata(file)) for file in pair.files)
    return on_pool(
        decode, ((file, footer, group) for file, footer in footers for group in range(footer.num_row_groups))
    )


def pyarrow_csv(pair: Pair) -> int:
    """Stream the two sides at once."""
    return on_pool(lambda file: sum(len(batch) for batch in pyarrow.csv.open_csv(file)), pair.files)


def ways_to_decode(pair: Pair) -> dict[str, Callable[[], int]]:
    """Every way that suits the pair's format."""
    if pair.truth.suffix == ".csv":
        return {
            "Polars batches": partial(polars_batches, pair, pl.scan_csv),
            "Polars, whole files": lambda: sum(len(pl.read_csv(file)) for file in pair.files),
            "PyArrow batches": partial(pyarrow_csv, pair),
        }
    return {
        "Polars batches": partial(polars_batches, pair, pl.scan_parquet),
        "Polars slices": partial(polars_slices, pair),
        "PyArrow row groups": partial(pyarrow_row_groups, pair),
    }
