"""Columns that only number a table's rows, as pandas and R write them."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import first_few
from fastscore.core.notices import Notice
from fastscore.kernels.jit import Ints
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import Layout, quotable_names
from fastscore.tables.source import SEARCH_BYTES, PieceRequest, Source, values_of

# Counts may be 0 to 5 in some order, but hardly so many numbers in a run.
FEW_ROWS = 8  # Enough for a run that starts at 0 or 1.
MANY_ROWS = 20  # Enough for a run that starts anywhere.
_NAMED_BY_PANDAS = ("index", "level_0")
_NAMED_BY_R = re.compile(r"X|\.\.\.1")


class _Moments(NamedTuple):
    """Enough about some whole numbers to tell whether they are a run, in whatever order they come."""

    rows: int
    least: int
    greatest: int
    total: int
    squares: int  # Their sum, modulo 2⁶⁴.

    @classmethod
    def of(cls, numbers: Ints) -> "_Moments":
        return cls(
            rows=len(numbers),
            least=int(numbers.min()),
            greatest=int(numbers.max()),
            total=int(numbers.sum()),
            squares=int(np.square(numbers.astype(np.uint64)).sum()),
        )

    @classmethod
    def merged(cls, parts: Sequence["_Moments"]) -> "_Moments":
        return cls(
            rows=sum(part.rows for part in parts),
            least=min(part.least for part in parts),
            greatest=max(part.greatest for part in parts),
            total=sum(part.total for part in parts),
            squares=sum(part.squares for part in parts) % 2**64,
        )

    @property
    def is_a_run(self) -> bool:
        """Whether these are the moments of each whole number from the least to the greatest, once."""
        squares_of_run = (_squares_up_to(self.greatest) - _squares_up_to(self.least - 1)) % 2**64
        return (
            self.rows == self.greatest - self.least + 1
            and 2 * self.total == self.rows * (self.least + self.greatest)
            and self.squares == squares_of_run
        )


def _squares_up_to(last: int) -> int:
    return last * (last + 1) * (2 * last + 1) // 6


def _distinct_whole_numbers(values: pl.Series) -> Ints | None:
    """Return the values as integers if they are whole numbers from 0 up that all differ, and otherwise None."""
    if not (values.dtype.is_numeric() or values.dtype == pl.String):
        return None
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    if not ((numbers >= 0) & (numbers < 1e12)).all() or (numbers % 1).any():
        return None
    if len(np.unique(numbers)) < len(numbers):
        return None
    return numbers.astype(np.int64)


def _moments_by_piece(source: Source, names: list[str]) -> dict[str, list[_Moments]]:
    """Read some columns, and return the moments of each piece for those that could still be runs at the end."""
    moments: dict[str, list[_Moments]] = {name: [] for name in names}
    for piece in source.pieces(PieceRequest(names, SEARCH_BYTES, numbers=frozenset(names))):
        frame = piece.read()
        if not frame.height:
            continue
        for name in list(moments):
            numbers = _distinct_whole_numbers(values_of(frame, name))
            if numbers is None:
                del moments[name]
            else:
                moments[name].append(_Moments.of(numbers))
        if not moments:
            break
    return moments


def _suspects(source: Source, names: Sequence[str]) -> list[str]:
    """Return those of some columns that could be runs, by their first lines."""
    first_rows = pick(source.sample, list(names)).head(2 * MANY_ROWS).rows()  # A quick look leaves few of many columns.
    suspects = []
    for position, name in enumerate(names):
        has_repeats = len({str(row[position]) for row in first_rows}) < len(first_rows)
        if not has_repeats and _distinct_whole_numbers(values_of(source.sample, name)) is not None:
            suspects.append(name)
    return suspects


def _runs(source: Source, names: Sequence[str]) -> dict[str, _Moments]:
    """Return the moments of those columns that have each whole number between their ends exactly once."""
    suspects = _suspects(source, names)
    if not suspects:
        return {}
    parts = source.in_parts(partial(_moments_by_piece, source, suspects), suspects)
    runs = {}
    for name in suspects:
        if all(name in part for part in parts):
            moments = _Moments.merged([of_piece for part in parts for of_piece in part[name]])
            if moments.is_a_run:
                runs[name] = moments
    return runs


def reset_indexes(source: Source) -> list[str]:
    """Return the columns that pandas has made of a plain index. They are skipped without a word."""
    names = [name for name in _NAMED_BY_PANDAS if name in source.sample.columns]
    if not names or not source.sample.height:
        return []
    return [name for name, run in _runs(source, names).items() if run.least == 0 and run.rows > 2]


def _row_numbers(source: Source, counts: list[str]) -> set[str]:
    """Return those of a table's columns of counts that number its rows."""
    numbering = set()
    for name, run in _runs(source, counts).items():
        least_rows = FEW_ROWS if run.least <= 1 else MANY_ROWS
        if run.rows >= least_rows:
            numbering.add(name)
    # R's row names are no run: they keep their numbers when rows are left out, and start again in each file.
    first_column = source.sample.columns[0]
    if first_column in counts and _NAMED_BY_R.fullmatch(first_column):
        numbering.add(first_column)
    return numbering


def skip_row_numbers(sources: Sequence[Source], layouts: Sequence[Layout]) -> None:
    """Leave out a column of counts that numbers the rows of each wide table that has it, under any name."""
    numbering_by_side = {
        side: _row_numbers(sources[side], layout.counts)
        for side, layout in enumerate(layouts)
        if len(layout.counts) > 1
    }
    for name in sorted(set[str]().union(*numbering_by_side.values())):
        sides = [side for side in numbering_by_side if name in layouts[side].counts]
        numbers_all = all(name in numbering_by_side[side] for side in sides)
        leaves_counts = all(len(layouts[side].counts) > 1 for side in sides)
        if numbers_all and leaves_counts:
            for side in sides:
                _skip_column(name, sources[side], layouts[side])


def _skip_column(name: str, source: Source, layout: Layout) -> None:
    layout.counts.remove(name)
    shown = first_few(quotable_names([name])) or "of row numbers"
    message = f"In {source.label}, column {shown} numbers the rows, so it was skipped. Say so with --ignore."
    layout.warnings.append(Notice("row-numbers", message, {"ignore": (name,)}))
