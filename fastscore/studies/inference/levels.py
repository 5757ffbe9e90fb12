"""The order of a variable's levels, and how a release's spellings meet the truth's."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from fastscore.tables.columns.text import as_text, plain_text
from fastscore.tables.source import fold

MISSING_LEVEL = "(missing)"
_NUMBER = re.compile(r"[+-]?([0-9]*\.?[0-9]+|inf)")
_BOOLEANS = {"false": "0", "true": "1"}


def _meaning(level: str) -> str:
    """Return what is left of a level without its case and leading zeros, and with true and false as 1 and 0."""
    folded = fold(level)
    if folded in _BOOLEANS:
        return _BOOLEANS[folded]
    return re.sub(r"^0+(?=[0-9]+$)", "", folded)


def respellings(levels: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Map each of `levels` to the `known` level that it means, where that is spelt otherwise.

    A level is left out if either list has two spellings of its meaning, since the match would be a guess.
    """
    spellings = Counter(map(_meaning, levels))
    known_spellings = Counter(map(_meaning, known))
    known_by_meaning = {_meaning(level): level for level in known}
    respelt = {}
    for level in levels:
        meaning = _meaning(level)
        if spellings[meaning] == known_spellings[meaning] == 1 and known_by_meaning[meaning] != level:
            respelt[level] = known_by_meaning[meaning]
    return respelt


def lookalikes(levels: Sequence[str]) -> Iterator[str]:
    """Return the levels that may be one level, spelt in several ways."""
    spellings = Counter(map(_meaning, levels))
    return (level for level in levels if spellings[_meaning(level)] > 1)


def declared_order(data: Any, sample: pl.DataFrame, column: str) -> list[str]:
    """Return the categories of a Polars Enum or of an ordered pandas categorical, or none for any other column.

    A pandas column loses its order on the way in, so that is read from the user's `data` and not from the `sample`.
    """
    dtype = sample.schema[column]
    if isinstance(dtype, pl.Enum):
        categories = dtype.categories
    elif _is_ordered_pandas_column(data, column):
        categories = pl.Series(data.dtypes[column].categories.astype(str).tolist(), dtype=pl.String)
    else:
        return []
    return plain_text(as_text(categories)).drop_nulls().to_list()


def _is_ordered_pandas_column(data: Any, column: str) -> bool:
    is_pandas = hasattr(type(data), "iloc")
    return is_pandas and bool(getattr(data.dtypes.get(column), "ordered", False))


def in_order(levels: Sequence[str], declared: Sequence[str] = ()) -> list[str]:
    """Sort levels: first those `declared`, then numbers by size, then text by code point, and last the missing."""
    declared_places = {level: place for place, level in enumerate(declared)}

    def sort_key(level: str) -> tuple[object, ...]:
        is_missing = level == MISSING_LEVEL
        declared_place = declared_places.get(level, len(declared_places))
        is_text = not _NUMBER.fullmatch(level)
        size = 0 if is_text else float(level)
        return is_missing, declared_place, is_text, size, level

    return sorted(levels, key=sort_key)
