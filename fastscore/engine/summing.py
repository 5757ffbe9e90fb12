"""Adding up lines with the same key: records always, and other tables with `sum_duplicates`."""

import numpy as np
import polars as pl

from fastscore.engine.faults import BadCounts
from fastscore.engine.plan import MISSING
from fastscore.frames import indices, number_rows, pick
from fastscore.kernels.metric import EDGE, MAX_TOTAL
from fastscore.tables.table import COUNT


def count_records(records: pl.DataFrame) -> pl.DataFrame:
    """Records as a long table."""
    ids, cells = number_rows(records)
    return cells.hstack([pl.Series(COUNT, np.bincount(ids).astype(np.float64))])


def ready_to_sum(frame: pl.DataFrame, keys: list[str], side: int) -> pl.DataFrame:
    """Check the counts and note the blanks, while a sum does not yet hide them."""
    counts = frame.drop(keys).cast(pl.Float64).fill_nan(None)
    lowest, highest = (np.nan_to_num(extreme.to_numpy()) for extreme in (counts.min(), counts.max()))
    if highest.max() >= MAX_TOTAL or lowest.min() < (0 if side == 0 else -MAX_TOTAL):
        raise BadCounts
    blanks = counts.select(pl.sum_horizontal(pl.all().is_null()).cast(pl.Float64).alias(MISSING))
    return pick(frame, keys).hstack(counts.fill_null(0)).hstack(blanks)


def sum_by_key(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """One line for each key, with every other column added up."""
    ids, distinct = number_rows(pick(frame, keys))
    if distinct.height == frame.height:
        return frame
    counts, value = frame.drop(keys), pl.exclude("id")
    total = value.sum()
    if counts.min().min_horizontal().item() < 0:
        # 0.1 + 0.2 − 0.3 is 0 in any order: what rounding leaves must count neither as present nor as negative.
        total = total * (total.abs() > (EDGE * value.abs().sum()).clip(upper_bound=0.5))
    return distinct.hstack(counts.hstack([indices(ids).alias("id")]).group_by("id").agg(total).sort("id").drop("id"))
