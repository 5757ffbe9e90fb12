"""What some stored keys have been converted to. Most pieces of a table have no category that an earlier one lacked."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from fastscore.runtime.factorizing import factorize_indices
from fastscore.runtime.frames import concat, take
from fastscore.tables.columns.text import is_opaque

MOST_KEYS = 4096  # For more, the conversion's own work outweighs that of starting its queries.


class _Known(NamedTuple):
    """Some distinct stored keys, and what each became."""

    stored: pl.DataFrame
    converted: pl.DataFrame


class Conversions:
    """A cache of conversions, by the names and types of their columns. Any thread may use it."""

    DISPOSABLE = ("_known",)  # A cluster's task may fill it for itself.

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], _Known] = {}

    def apply(self, convert: Callable[[pl.DataFrame], pl.DataFrame], distinct: pl.DataFrame) -> pl.DataFrame:
        """Convert some distinct keys, unless all have been seen. A key must convert alike in any company."""
        dtypes = distinct.dtypes
        if not dtypes or not 0 < distinct.height <= MOST_KEYS or any(map(is_opaque, dtypes)):
            return convert(distinct)
        columns = (*distinct.columns, *dtypes)
        known = self._known.get(columns)
        if known is None:
            converted = convert(distinct)
            self._known[columns] = _Known(distinct, converted)
            return converted
        stored = concat([known.stored, distinct])
        ids, firsts = factorize_indices(stored)
        if len(firsts) == known.stored.height:
            return take(known.converted, ids[len(firsts) :])
        converted = convert(distinct)
        if len(firsts) <= MOST_KEYS:
            all_converted = take(concat([known.converted, converted]), firsts, compacts_text=True)
            self._known[columns] = _Known(take(stored, firsts, compacts_text=True), all_converted)
        return converted
