"""Scoring a batch of cells: every cell of some rows, from both tables, in any order."""

import numpy as np
import polars as pl

from fastscore.allocation import empty, zeros
from fastscore.engine.error_measures import ErrorSums, measure_pairs, with_totals
from fastscore.engine.faults import RepeatedKeys, check_totals
from fastscore.engine.partial import Coverage, Partial, as_tally, summarise
from fastscore.engine.plan import Plan
from fastscore.engine.wide import summed_blanks
from fastscore.frames import Numbered, number_distinct, number_rows, pick, take
from fastscore.kernels import sparse
from fastscore.kernels.jit import Ids, Ints, read_only
from fastscore.kernels.metric import Rows
from fastscore.tables.table import CATEGORY, COUNT, count_column


def as_cells(wide: pl.DataFrame, codes: list[int], keys: list[str]) -> pl.DataFrame:
    """A wide frame's cells that are not 0. The first column stays whole, so that no row is lost."""
    counts = pick(wide, [count_column(position) for position in range(len(codes))]).cast(pl.Float64).to_numpy()
    is_listed = counts != 0
    is_listed[:, 0] = True
    rows, columns = np.nonzero(is_listed)
    cells = [pl.Series(CATEGORY, np.array(codes, np.int32)[columns]), pl.Series(COUNT, counts[rows, columns])]
    return take(pick(wide, keys), rows).hstack(cells)


def score_long(truth: pl.DataFrame | None, release: pl.DataFrame | None, group: int, plan: Plan) -> Partial:
    """Score the rows of which these are all the cells. Either frame may be wide."""
    names = plan.columns("map", "time")
    listed = {side: frame for side, frame in enumerate((truth, release)) if frame is not None}
    sides = {
        side: as_cells(frame, plan.headers[side], names) if plan.headers[side] else frame
        for side, frame in listed.items()
    }
    row_ids, keys = number_rows(pl.concat([pick(frame, names) for frame in sides.values()], rechunk=True))
    entries = _by_row(row_ids, keys.height, sides)
    cells, rows, oddities = _score(entries, keys.height, plan)
    if oddities[sparse.REPEATED]:
        raise _first_repeat(keys, entries)
    check_totals(rows, oddities[sparse.INVALID])

    coverage = Coverage(
        truth_only_rows=oddities[sparse.TRUTH_ONLY],
        release_only_rows=oddities[sparse.RELEASE_ONLY],
        clipped_cells=oddities[sparse.CLIPPED],
        missing_cells=oddities[sparse.MISSING] + sum(map(summed_blanks, listed.values())),
    )
    times = number_rows(pick(keys, plan.columns("time")))
    partial = summarise(plan, group, keys, times, rows, coverage, _errors(cells, rows, plan))
    partial.tallies["cells"] = _by_category_and_time(cells, times, group, plan)
    return partial


def _by_row(row_ids: Ids, rows: int, sides: dict[int, pl.DataFrame]) -> sparse.Entries:
    categories = pl.concat([frame.get_column(CATEGORY) for frame in sides.values()], rechunk=True).to_numpy()
    counts = np.concatenate([frame.get_column(COUNT).to_numpy() for frame in sides.values()], out=empty(len(row_ids)))
    entries = sparse.Entries(zeros(rows + 2, np.int64), empty(len(counts), np.int32), empty(len(counts)))
    sparse.sort_entries(
        row_ids, read_only(categories), read_only(counts), sides[0].height if 0 in sides else 0, entries
    )
    return entries


def _score(entries: sparse.Entries, height: int, plan: Plan) -> tuple[sparse.Cells, Rows, Ints]:
    room, longest = len(entries.counts), int(np.diff(entries.starts).max())
    cells = sparse.Cells(zeros(height + 1, np.int64), empty(room, np.int32), zeros((2, room)))
    scratch = sparse.Scratch(zeros(plan.categories, np.int32), zeros(room, np.uint8), empty((2, longest)))
    rows, oddities = Rows._make(column[:height] for column in Rows.empty(height)), np.zeros(6, np.int64)
    sparse.score_entries(entries, plan.rules, scratch, cells, rows, oddities)
    return cells, rows, oddities


def _errors(cells: sparse.Cells, rows: Rows, plan: Plan) -> ErrorSums | None:
    """A cell that neither table lists has no error, so it counts only in `n`."""
    if not plan.measures.errors:
        return None
    truth, release = cells.counts[:, : cells.starts[-1]]
    sums, sketch, _ = measure_pairs(truth, release, plan.measures)
    return with_totals(sums, sketch, np.add.reduceat(release, cells.starts[:-1]), rows, plan.measures)


def _first_repeat(keys: pl.DataFrame, entries: sparse.Entries) -> RepeatedKeys:
    rows = np.repeat(np.arange(keys.height), np.diff(entries.starts[:-1]))
    first = int(pl.Series(rows << 32 | entries.code).is_duplicated().arg_max() or 0)
    return RepeatedKeys(take(keys, rows[[first]]), int(entries.code[first]) >> 1)


def _by_category_and_time(cells: sparse.Cells, times: Numbered, group: int, plan: Plan) -> pl.DataFrame:
    names = empty(cells.starts[-1], np.int64)
    sparse.name_cells(cells, times.ids, plan.categories, names)
    if (possible := times.distinct.height * plan.categories) <= len(names):  # Few enough to need no hash table.
        ids, distinct = names, np.arange(possible)
    else:
        numbers, firsts = number_distinct(read_only(names.view(np.uint64)))
        ids, distinct = numbers.astype(np.int64), names[firsts]
    sums = zeros((len(distinct), sparse.CELL_FIELDS))
    sparse.tally_cells(ids, cells, sums)
    filled = np.flatnonzero(sums[:, 0] + sums[:, 1])
    time_ids, codes = np.divmod(distinct[filled], plan.categories)
    keys = take(times.distinct, time_ids).hstack([pl.Series(CATEGORY, codes.astype(np.int32))])
    return as_tally(keys, sums[filled], group)
