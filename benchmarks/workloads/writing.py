"""Draw counts, and rewrite tables, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.workloads.store import KEYS, SIDES, Pair

BLOCK_CELLS = 40_000_000
MONTHS = 12
COUNTS = pl.exclude(KEYS)


def keys_in_order(first_row: int = 0) -> list[pl.Expr]:
    """Twelve months for each area in turn."""
    row = pl.col("row").cast(pl.Int64) + first_row
    return [(row // MONTHS).cast(pl.Int32).alias("area"), (row % MONTHS + 1).cast(pl.Int32).alias("month")]


def with_fresh_keys(counts: pl.LazyFrame, first_row: int) -> pl.LazyFrame:
    """Key the rows by their position."""
    return counts.with_row_index("row").select(*keys_in_order(first_row), pl.exclude("row", *KEYS))


def add_noise(counts: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Laplace noise, rounded and clipped."""
    return np.rint(counts + rng.laplace(0, scale, counts.shape)).clip(0).astype(np.int32)


def write_counts(folder: Path, rows: int, categories: int, noise: float = 2.0) -> None:
    """Write a wide pair: Zipf shares, log-normal row totals, and a noisy release."""
    shares = np.arange(1, categories + 1) ** -1.1
    names = [f"category_{index:03}" for index in range(categories)]
    step = BLOCK_CELLS // 4 // categories
    with TemporaryDirectory(dir=folder) as parts:
        for start in range(0, rows, step):
            rng = np.random.default_rng([categories, start])
            totals = np.rint(rng.lognormal(np.log(250), 1.0, min(step, rows - start))).astype(np.int64)
            truth = rng.multinomial(totals, shares / shares.sum()).astype(np.int32)
            for side, counts in zip(SIDES, (truth, add_noise(truth, noise, rng)), strict=True):
                block = with_fresh_keys(pl.from_numpy(counts, names, orient="row").lazy(), start)
                block.sink_parquet(f"{parts}/{side}-{start:012}", compression="lz4")
        for side in SIDES:
            pl.scan_parquet(f"{parts}/{side}-*").sink_parquet(folder / f"{side}.parquet")


def write_blocks(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one file, with row groups that don't depend on where the blocks end."""
    with TemporaryDirectory(dir=path.parent) as parts:
        for index, block in enumerate(blocks):
            block.write_parquet(f"{parts}/{index:06}", compression="lz4")
        pl.scan_parquet(f"{parts}/*").sink_parquet(path)


def rewrite(pair: Pair, folder: Path, change: Callable[[pl.LazyFrame], pl.LazyFrame], **parquet: Any) -> None:
    """Write both sides again, changed in the same way."""
    for side, path in pair.sides.items():
        change(pl.scan_parquet(path)).sink_parquet(folder / f"{side}.parquet", **parquet)


def row_count(table: pl.LazyFrame) -> int:
    """How many rows a table has."""
    return int(table.select(pl.len()).collect().item())


def shuffled_blocks(table: pl.LazyFrame, side: str) -> Iterator[pl.DataFrame]:
    """Deal the rows into random piles that fit in memory, and shuffle each. The two sides get different orders."""
    seed = SIDES.index(side)
    piles = row_count(table) * len(table.collect_schema()) // BLOCK_CELLS + 1
    for pile in range(piles):
        rows = table.with_row_index("row").filter(pl.col("row").hash(seed) % piles == pile).drop("row")
        yield rows.collect(engine="streaming").sample(fraction=1.0, shuffle=True, seed=2 * pile + seed)


def write_shuffled(
    pair: Pair, folder: Path, change: Callable[[pl.LazyFrame], pl.LazyFrame] = pl.LazyFrame.lazy
) -> None:
    """Write both sides again, each in a random order of its own."""
    for side, path in pair.sides.items():
        write_blocks(shuffled_blocks(change(pl.scan_parquet(path)), side), folder / f"{side}.parquet")


def write_tiled(pair: Pair, folder: Path, rows: int) -> None:
    """Repeat a pair's counts under fresh keys."""
    tile = row_count(pl.scan_parquet(pair.truth))

    def tiled(table: pl.LazyFrame) -> pl.LazyFrame:
        tiles = [with_fresh_keys(table.head(rows - start), start) for start in range(0, rows, tile)]
        return pl.concat(tiles, parallel=False)

    for side, path in pair.sides.items():
        # Sharing the scan between the tiles would hold the whole table in memory.
        flags = pl.QueryOptFlags(comm_subplan_elim=False)
        tiled(pl.scan_parquet(path)).sink_parquet(folder / f"{side}.parquet", optimizations=flags)


def write_csv(pair: Pair, folder: Path, suffix: str = "csv", **csv: Any) -> None:
    """Write both sides again as text."""
    for side, path in pair.sides.items():
        pl.scan_parquet(path).sink_csv(folder / f"{side}.{suffix}", **csv)
