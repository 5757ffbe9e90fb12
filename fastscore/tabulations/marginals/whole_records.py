"""What needs the records' own values, before binning: copies of whole records, and Pearson's r."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.allocation import empty
from fastscore.runtime.sharing import Notes
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import Binned, levels_of
from fastscore.tabulations.marginals.counting import LINES_AT_ONCE, count_distinct
from fastscore.tabulations.marginals.held import Group, weights_of


def copies(columns: Sequence[Binned], group: Group, workspace: Workspace) -> tuple[int, int, float]:
    """How many records the truth has exactly once, how many of those the release has, and its count of new ones."""
    packs, room = list[list[Binned]](), 0
    for column in (column.unbinned() for column in columns if not column.is_held_as_amounts):
        if not (room := room // (size := len(column.labels))):
            packs, room = [*packs, []], (1 << 62) // size
        packs[-1].append(column)
    amounts = [column for column in columns if column.is_held_as_amounts]
    found = Notes[tuple[int, int, float]]()

    def words_of(frame: pl.DataFrame) -> list[Ints]:
        words = empty((len(packs), frame.height), np.int64)
        for first in range(0, frame.height, LINES_AT_ONCE):
            for pack, out in zip(packs, words, strict=True):
                sizes = np.array([len(own.labels) for own in pack])
                kernels.pack_words(levels_of(pack, frame.slice(first, LINES_AT_ONCE)), sizes, out[first:])
        return [*words, *(column.values(frame).view(np.int64) for column in amounts)]

    def add_up(_: pl.DataFrame, counts: Floats) -> None:
        is_unique = counts[0] == 1
        found.append(
            (
                int(is_unique.sum()),
                int((is_unique & (counts[1] > 0)).sum()),
                float((counts[1] * (counts[0] == 0)).sum()),
            )
        )

    count_distinct(group, len(packs) + len(amounts), words_of, add_up, workspace)
    return sum(own[0] for own in found), sum(own[1] for own in found), sum(own[2] for own in found)


def correlations(columns: Sequence[Binned], group: Group) -> Floats:
    """Pearson's r [side, column, column] of each two numeric columns, over the records that have both."""
    numeric = [column for column in columns if column.is_numeric]
    found = np.full((2, len(columns), len(columns)), np.nan)
    if len(numeric) < 2:
        return found

    def task(side: int, frame: pl.DataFrame) -> tuple[int, Floats]:
        sums = np.zeros((4, len(numeric), len(numeric)))
        for part in frame.iter_slices(LINES_AT_ONCE // 8):
            values, weights = np.array([own.values(part) - own.centre for own in numeric]), weights_of(part)
            has = (~np.isnan(values)).astype(np.float64)
            values = np.where(has, values, 0.0)
            weighted = (has, values) if weights is None else (has * weights, values * weights)
            sums += (has @ weighted[0].T, values @ weighted[0].T, values**2 @ weighted[0].T, values @ weighted[1].T)
        return side, sums

    parts = group.each(task)
    places = [place for place, column in enumerate(columns) if column.is_numeric]
    for side in range(2):
        n, x, squares, products = sum((own for at, own in parts if at == side), np.zeros((4, len(places), len(places))))
        with np.errstate(invalid="ignore", divide="ignore"):
            spread = np.sqrt(np.where((left := squares - x * x / n) > 1e-12 * squares, left, np.nan))
            found[side][np.ix_(places, places)] = ((products - x * x.T / n) / spread / spread.T).clip(-1, 1)
    return found
