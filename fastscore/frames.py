"""Numbering the distinct rows of a Polars frame, which every layer above the kernels needs."""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.kernels.grouping import number_words
from fastscore.kernels.jit import Ids, Words, read_only


class Numbered(NamedTuple):
    """Distinct rows, in order of first appearance, and each row's place among them."""

    ids: Ids
    distinct: pl.DataFrame


def number_distinct(words: Words) -> tuple[Ids, Ids]:
    """An id for each word, and where each id first appears."""
    rows = len(words)
    ids, firsts, distinct = np.empty(rows, np.int32), np.empty(rows, np.int32), np.empty(rows, np.uint64)
    enough = max(2 * rows - 1, 1).bit_length()
    for bits in (min(13, enough), min(17, enough), enough):  # A table that fits the cache is much faster.
        found = number_words(read_only(words), bits, np.zeros(1 << bits, np.int32), ids, firsts, distinct)
        if found >= 0:
            break
    return ids, firsts[:found]


def indices(positions: NDArray[Any]) -> pl.Series:
    """Positions as Polars gathers by them, with no copy of 32-bit ones."""
    return pl.Series(positions.view(np.uint32) if positions.dtype == np.int32 else positions.astype(np.uint32))


def take(frame: pl.DataFrame, positions: NDArray[Any]) -> pl.DataFrame:
    """The rows at some positions."""
    last = frame.to_series(-1) if frame.width else None
    if last is not None and isinstance(last.dtype, pl.Array):  # NumPy gathers a tally five times faster.
        return take(pick(frame, frame.columns[:-1]), positions).hstack(
            [pl.Series(last.name, last.to_numpy().take(positions, 0))]
        )
    return frame[indices(positions)]


def pick(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Columns by their exact names. `select` would read `^a.*$` as a pattern, and plan a query."""
    return pl.DataFrame([frame.get_column(name) for name in names]) if names else pl.DataFrame(height=frame.height)


def row_hashes(frame: pl.DataFrame, seed: int = 0) -> Words:
    """A 64-bit hash of each row, the same throughout this process."""
    return frame.hash_rows(seed).to_numpy()


def number_rows(frame: pl.DataFrame) -> Numbered:
    """Number a frame's distinct rows, exactly. Nulls equal each other; floats are not for this."""
    if frame.width == 0:
        return Numbered(np.zeros(frame.height, np.int32), pl.DataFrame(height=min(frame.height, 1)))
    first = frame.to_series()
    if frame.width == 1 and first.dtype == pl.Int64 and not first.has_nulls():
        ids, firsts = number_distinct(first.to_numpy().view(np.uint64))
        return Numbered(ids, take(frame, firsts))
    for seed in count():
        ids, firsts = number_distinct(row_hashes(frame, seed))
        distinct = take(frame, firsts)
        if len(firsts) == len(ids) or take(distinct, ids).equals(frame):  # Otherwise two hashes collided.
            break
    return Numbered(ids, distinct)
