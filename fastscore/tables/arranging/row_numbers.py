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
from fastscore.tables.source import SEARCH_BYTES, Request, Source, values_of

FEW_ROWS, MANY_ROWS = 8, 20  # Counts may be 0 to 5 in some order, but hardly so many numbers in a run.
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
        squares = int(np.square(numbers.astype(np.uint64)).sum())
        return cls(len(numbers), int(numbers.min()), int(numbers.max()), int(numbers.sum()), squares)

    @classmethod
    def merged(cls, parts: Sequence["_Moments"]) -> "_Moments":
        rows, least, greatest, total, squares = zip(*parts, strict=True)
        return cls(sum(rows), min(least), max(greatest), sum(total), sum(squares) % 2**64)

    @property
    def is_a_run(self) -> bool:
        def squares_up_to(last: int) -> int:
            return last * (last + 1) * (2 * last + 1) // 6

        squares = (squares_up_to(self.greatest) - squares_up_to(self.least - 1)) % 2**64
        has_each_once = 2 * self.total == self.rows * (self.least + self.greatest) and self.squares == squares
        return self.rows == self.greatest - self.least + 1 and has_each_once


def _distinct_whole_numbers(values: pl.Series) -> Ints | None:
    """None unless the values are whole numbers from 0 up, and all differ."""
    if not (values.dtype.is_numeric() or values.dtype == pl.String):
        return None
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    if not ((numbers >= 0) & (numbers < 1e12)).all() or (numbers % 1).any():
        return None
    return numbers.astype(np.int64) if len(np.unique(numbers)) == len(numbers) else None


def _moments_by_piece(source: Source, names: list[str]) -> dict[str, list[_Moments]]:
    """Those of the columns that could still be runs at the end."""
    found: dict[str, list[_Moments]] = {name: [] for name in names}
    for piece in source.pieces(Request(names, SEARCH_BYTES, frozenset(names))):
        frame = piece.read()
        for name in list(found) if frame.height else ():
            if (numbers := _distinct_whole_numbers(values_of(frame, name))) is None:
                del found[name]
            else:
                found[name].append(_Moments.of(numbers))
        if not found:
            break
    return found


def _runs(source: Source, names: Sequence[str]) -> dict[str, _Moments]:
    """The columns that have each whole number between their least and their greatest exactly once."""
    head = pick(source.sample, list(names)).head(2 * MANY_ROWS).rows()  # A quick look leaves few of many columns.
    unrepeated = [name for name, *values in zip(names, *head, strict=True) if len(set(map(str, values))) == len(values)]
    suspects = [name for name in unrepeated if _distinct_whole_numbers(values_of(source.sample, name)) is not None]
    if not suspects:
        return {}
    parts = source.in_parts(partial(_moments_by_piece, source, suspects), suspects)
    survivors = [name for name in suspects if all(name in part for part in parts)]
    whole = {name: _Moments.merged([piece for part in parts for piece in part[name]]) for name in survivors}
    return {name: moments for name, moments in whole.items() if moments.is_a_run}


def reset_indexes(source: Source) -> list[str]:
    """The columns that pandas has made of a plain index. They are skipped without a word."""
    named = [name for name in _NAMED_BY_PANDAS if name in source.sample.columns]
    runs = _runs(source, named) if named and source.sample.height else {}
    return [name for name, run in runs.items() if run.least == 0 and run.rows > 2]


def _row_numbers(source: Source, counts: list[str]) -> set[str]:
    runs = _runs(source, counts).items()
    found = {name for name, run in runs if run.rows >= (FEW_ROWS if run.least <= 1 else MANY_ROWS)}
    first = source.sample.columns[0]
    # R's row names keep their numbers when rows are left out, and start again in each file.
    return found | {first} if first in counts and _NAMED_BY_R.fullmatch(first) else found


def skip_row_numbers(sources: Sequence[Source], layouts: Sequence[Layout]) -> None:
    """Leave out a column of counts that numbers the rows of each wide table that has it, under any name."""
    wide = [(source, layout) for source, layout in zip(sources, layouts, strict=True) if len(layout.counts) > 1]
    numbering = [_row_numbers(source, layout.counts) for source, layout in wide]
    for name in sorted(set[str]().union(*numbering)):
        holders = [place for place, (_, layout) in enumerate(wide) if name in layout.counts]
        if all(name in numbering[place] and len(wide[place][1].counts) > 1 for place in holders):
            for source, layout in (wide[place] for place in holders):
                layout.counts.remove(name)
                shown = first_few(quotable_names([name])) or "of row numbers"
                text = f"In {source.label}, column {shown} numbers the rows, so it was skipped. Say so with --ignore."
                layout.warnings.append(Notice("row-numbers", text, {"ignore": (name,)}))
