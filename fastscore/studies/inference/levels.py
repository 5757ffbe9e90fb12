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
    """Case and leading zeros aside, and with true as 1."""
    folded = fold(level)
    return _BOOLEANS.get(folded) or re.sub(r"^0+(?=[0-9]+$)", "", folded)


def respellings(own: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """The known level that each of `own` means, where it is spelt otherwise and neither side has a rival."""
    mine, theirs = Counter(map(_meaning, own)), Counter(map(_meaning, known))
    only = {meaning: level for level in known if mine[meaning := _meaning(level)] == theirs[meaning] == 1}
    return {level: found for level in own if (found := only.get(_meaning(level), level)) != level}


def lookalikes(levels: Sequence[str]) -> Iterator[str]:
    """Those that may be one level, spelt in several ways."""
    meanings = Counter(map(_meaning, levels))
    return (level for level in levels if meanings[_meaning(level)] > 1)


def declared_order(data: Any, sample: pl.DataFrame, column: str) -> list[str]:
    """The categories of a Polars Enum, or of an ordered pandas categorical, which loses its order on the way in."""
    if isinstance(dtype := sample.schema[column], pl.Enum):
        categories = dtype.categories
    elif hasattr(type(data), "iloc") and getattr(kind := data.dtypes.get(column), "ordered", False):
        categories = pl.Series(kind.categories.astype(str).tolist(), dtype=pl.String)
    else:
        return []
    return plain_text(as_text(categories)).drop_nulls().to_list()


def in_order(levels: Sequence[str], declared: Sequence[str] = ()) -> list[str]:
    """As declared; then numbers by size; then text by code point; and the missing last."""
    places = {level: place for place, level in enumerate(declared)}

    def key(level: str) -> tuple[object, ...]:
        size = (0, float(level)) if _NUMBER.fullmatch(level) else (1, 0)
        return level == MISSING_LEVEL, places.get(level, len(places)), size, level

    return sorted(levels, key=key)
