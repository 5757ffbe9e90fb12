"""The levels of each column in one group: its own values, or the bins of a numeric one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.allocation import empty
from fastscore.runtime.factorizing import factorize, looked_up
from fastscore.tables.cuts import Cut
from fastscore.tabulations.marginals import values
from fastscore.tabulations.marginals.records import Column, Group, weights_of
from fastscore.tabulations.marginals.values import Part, Parts


@dataclass(frozen=True)
class Binned:
    """One column, ready to be counted."""

    place: int
    labels: pl.Series
    of_code: Ids | None = None  # The level of each code, unless the codes are the levels.
    cut: Cut | None = None  # If it is numeric.
    numbers: Floats | None = None  # The value of each code, if it is numeric and has codes.
    ks: float | None = None
    centre: float = 0.0  # Near its values, so that sums of their products lose no digits.

    def values(self, frame: pl.DataFrame) -> Floats:
        """A numeric column's, before binning."""
        held = frame.to_series(self.place).to_numpy()
        return held if self.numbers is None else self.numbers[held]

    def write_levels(self, frame: pl.DataFrame, out: Ids) -> None:
        """Each line's level."""
        held = frame.to_series(self.place).to_numpy()
        out[:] = _bins(self.cut, held) if self.cut and self.numbers is None else held
        if self.of_code is not None:
            out[:] = looked_up(self.of_code, out)


def _bins(cut: Cut, numbers: Floats) -> Ids:
    return np.where(np.isnan(numbers), len(cut.edges) + 1, np.searchsorted(cut.edges, numbers, side="right")).astype(
        np.int32
    )


def levels_of(columns: Sequence[Binned], frame: pl.DataFrame) -> Ids:
    """[column, line]."""
    levels = empty((len(columns), frame.height), np.int32)
    for column, out in zip(columns, levels, strict=True):
        column.write_levels(frame, out)
    return levels


def bin_column(place: int, column: Column, given: Cut | None, group: Group, memory: int) -> Binned:
    """`given` is the user's own cut of it."""
    labels, numbers, are_moments = column.levels.labels, None, column.are_moments
    if not column.is_continuous:
        text = labels.select(pl.concat_str(pl.all().fill_null(""), separator=",")).to_series()
        found = None if column.is_categorical and not given else values.as_numbers(labels.to_series())
        if found is None:
            return _cut_text(place, column, given, labels.to_series()) if given else Binned(place, text)
        if not given and len(text) <= values.MOST_BINS:
            return Binned(place, text)
        numbers, are_moments = found
    parts, totals, lines = _parts(place, numbers, group), np.zeros(2), 0
    for side, total, length in parts(_size_of):
        totals[side], lines = totals[side] + total, lines + length
    ranges = partial(values.tallies, parts, lines, memory)
    if lines * values.BYTES_PER_VALUE <= memory:
        ranges = list(ranges()).__iter__  # type: ignore[assignment]
    cut = given or values.quantile_cut(ranges(), totals[0], group.lines[0] * group.truth_has_weights)
    if cut is None and numbers is not None:
        return Binned(place, text)
    cut = cut or Cut((0.0,))
    names = pl.Series(values.bin_labels(cut, are_moments=are_moments))
    of_code = None if numbers is None else _bins(cut, numbers)
    return Binned(
        place, names, of_code, cut, numbers, values.ks_distance(ranges(), totals), cut.edges[len(cut.edges) // 2]
    )


def _size_of(part: Part) -> tuple[int, float, int]:
    side, own, weights = part
    return side, float((~np.isnan(own) if weights is None else weights[~np.isnan(own)]).sum()), len(own)


def _parts(place: int, numbers: Floats | None, group: Group) -> Parts:
    """Columns are binned side by side, so each is read in its own thread. One with codes is counted once."""
    if numbers is None:
        return lambda task: group.each(
            lambda side, frame: task((side, frame.to_series(place).to_numpy(), weights_of(frame))), in_parallel=False
        )

    def stage() -> Floats:
        def add(side: int, frame: pl.DataFrame) -> None:
            counts[side] += np.bincount(frame.to_series(place).to_numpy(), weights_of(frame), len(numbers))

        counts = np.zeros((2, len(numbers)))
        group.stream(add, in_parallel=False)
        return counts

    counts = np.sum(group.parts(stage), axis=0)
    return lambda task: [task((side, numbers, own)) for side, own in enumerate(counts)]


def _cut_text(place: int, column: Column, cut: Cut, text: pl.Series) -> Binned:
    """One side may have the cut's labels already."""
    if (labels := cut.of_text(text)).null_count() > text.null_count():
        raise InputError(f"Column {quoted(column.name)} holds a value that is not a number, so --cut cannot place it.")
    ids, distinct = factorize(labels.to_frame())
    return Binned(place, distinct.to_series().fill_null(""), ids)
