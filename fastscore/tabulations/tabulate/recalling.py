"""Finding the profiles of lines whose stored values earlier pieces had, without converting those values again.

Each family's stored columns are packed into a word, and a table has the profile of every word that has been met.
"""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import packing
from fastscore.kernels.jit import Ids, Ints
from fastscore.kernels.packing import BITS, BLOCK, LAYOUT_FIELDS, LOWEST, SHIFT
from fastscore.kernels.profiles import UNKNOWN, KnownWords, recall_profiles
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import STORAGE, Chunks
from fastscore.runtime.factorizing import factorize_indices, looked_up
from fastscore.runtime.frames import chunked_like, frame_of, take

MOST_WORD_BITS = 16  # A family with wider words has no table.
MOST_TABLES = 16  # Pieces whose columns differ in type or in range need tables of their own. So many are kept.
MOST_VALUES = 4096  # Of a column that Python has to number. For more, its dictionary is slower than converting them.

# Given a family, and some of a piece's lines or None for all of them, it returns their profiles.
Convert = Callable[[int, Ids | None], Ids]


class _Words(NamedTuple):
    """The known words of every family, and whether each family has a table."""

    known: KnownWords
    has_table: list[bool]


class ProfileMemory:
    """The profiles that one side's stored values have turned out to have. Any thread may use it."""

    def __init__(self, families: Sequence[Sequence[str]]) -> None:
        """`families` has the stored columns that each family needs."""
        self._families = families
        self._columns = list(dict.fromkeys(name for columns in families for name in columns))
        self._words: dict[object, _Words] = {}
        self._numbers: dict[object, dict[object, int]] = {}  # By a column and its type: a number for each value.
        self._lock = threading.Lock()

    def profiles(self, raw: pl.DataFrame, convert: Convert) -> Ids:
        """Return the profiles [family, line] of a piece. Only lines whose values are new are converted."""
        profiles = empty((len(self._families), raw.height), np.int32)
        stored = [raw.get_column(name) for name in self._columns]
        integers = [column for column in map(self._as_integers, stored) if column is not None]
        if not integers:
            for family, of_lines in enumerate(profiles):
                of_lines[:] = convert(family, None)
            return profiles

        with Chunks(frame_of(integers)) as chunks:
            known, has_table = self._words_for(chunks, stored, integers)
            block, unknown_counts = np.empty((2, BLOCK), np.int64), np.zeros(len(profiles), np.int64)
            recall_profiles(chunks, known, False, block, unknown_counts, profiles)
            has_learnt = False
            for family, unknown_count in enumerate(unknown_counts.tolist()):
                if unknown_count == raw.height or not has_table[family]:
                    profiles[family] = convert(family, None)
                elif unknown_count:
                    lines = np.flatnonzero(profiles[family] == UNKNOWN).astype(np.int32)
                    profiles[family, lines] = convert(family, lines)
                has_learnt = has_learnt or unknown_count > 0
            if has_learnt:
                recall_profiles(chunks, known, True, block, unknown_counts, profiles)
        return profiles

    def _as_integers(self, column: pl.Series) -> pl.Series | None:
        """Return integers that are equal, in any piece, only for equal values. Return None if there are none."""
        dtype = column.dtype
        if type(dtype) in STORAGE and STORAGE[type(dtype)].item is not np.void and not column.has_nulls():
            return column
        is_exact_in_python = dtype.is_integer() or isinstance(dtype, pl.String | pl.Boolean | pl.Categorical | pl.Enum)
        numbers = self._numbers.setdefault((column.name, dtype), {})
        if not is_exact_in_python or len(numbers) > MOST_VALUES:
            return None
        values = column.alias("").to_frame()
        ids, firsts = factorize_indices(values)
        distinct = take(values, firsts[: MOST_VALUES + 1]).to_series().to_list()
        with self._lock:
            number_of_id = [numbers.setdefault(value, len(numbers)) for value in distinct]
        if len(firsts) > MOST_VALUES:
            return None
        return chunked_like(pl.Series(column.name, looked_up(np.array(number_of_id, np.int32), ids)), column)

    def _words_for(self, chunks: Ints, stored: Sequence[pl.Series], integers: Sequence[pl.Series]) -> _Words:
        """Return the tables for columns of these types and ranges, which are empty if no piece had the same."""
        layout = np.empty((len(integers), LAYOUT_FIELDS), np.int64)
        line_words = packing.plan_layout(chunks, layout)
        assert line_words  # They have no nulls.
        names = tuple(column.name for column in integers)
        are_numbered = tuple(column.has_nulls() for column in stored)  # Nulls change what the integers stand for.
        key = (names, tuple(column.dtype for column in stored), are_numbered, layout.tobytes())
        words = self._words.get(key)
        if words is None:
            words = self._new_words(names, layout)
            if len(self._words) >= MOST_TABLES:
                self._words = {}
            self._words[key] = words
        return words

    def _new_words(self, names: Sequence[str], layout: Ints) -> _Words:
        layouts = np.zeros((len(self._families), *layout.shape), np.int64)
        sizes = np.zeros(len(self._families), np.int64)
        for family, needed in enumerate(self._families):
            positions = [position for position, name in enumerate(names) if name in needed]
            bits = layout[positions, BITS]
            if len(positions) == len(needed) and bits.sum() <= MOST_WORD_BITS:
                layouts[family, positions, LOWEST] = layout[positions, LOWEST]
                layouts[family, positions, BITS] = bits
                layouts[family, positions, SHIFT] = bits.cumsum() - bits
                sizes[family] = 1 << bits.sum()
        known = KnownWords(layouts, np.append(0, sizes.cumsum()), np.full(sizes.sum(), UNKNOWN, np.int32))
        return _Words(known, (sizes > 0).tolist())
