"""One row's counts, picked out of a stream of pieces."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from fastscore.engine.plan import Plan
from fastscore.engine.pool import Pool
from fastscore.kernels.jit import Floats
from fastscore.tables.categories import Codebook
from fastscore.tables.source import Piece
from fastscore.tables.table import CATEGORY, COUNT, Table
from fastscore.walk.choice import has_key


def gather_counts(
    table: Table, where: Mapping[str, str | None], codebook: Codebook, plan: Plan, pool: Pool
) -> Floats | None:
    """The count of each category, by code, with negatives as published. None if the table lacks the row."""
    own = [key.column for key, _ in table.keys]  # A truth without the `by` columns serves every group.

    def matching_lines(piece: Piece) -> pl.DataFrame:
        frame = table.read(piece, codebook)
        return frame.filter(has_key(column, frame.schema[column], where[column]) for column in own).drop(own)

    counts, is_listed = np.zeros(plan.categories), False
    for lines in pool.stream(partial(matching_lines, piece) for piece in table.raw_pieces(plan.batch_bytes)):
        if lines.is_empty():
            continue
        is_listed = True
        if table.is_wide:
            np.add.at(counts, plan.headers[table.side], np.nansum(lines.cast(pl.Float64).to_numpy(), axis=0))
        else:
            amounts = np.nan_to_num(lines[COUNT].cast(pl.Float64).to_numpy()) if COUNT in lines.columns else 1.0
            np.add.at(counts, lines[CATEGORY].to_numpy(), amounts)
    return counts if is_listed else None
