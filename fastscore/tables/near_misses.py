"""Why the keys of two tables did not meet."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import quoted
from fastscore.tables.columns import numbers
from fastscore.tables.columns.cuts import range_of

_PUNCTUATION = r"\pM|\s-\s|\b-\b|[\s.,'’`\"_/()&:;–—]"  # Without the signs that tell O- from O+, and C# from C.
_LOOSER: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "Leading zeros look like the cause: one side has lost them. Write the column as text": (
        lambda text: text.str.replace("^0+(.)", "${1}")
    ),
    "Upper and lower case look like the cause. Spell it one way": lambda text: text.str.to_lowercase(),
    "Accents, spaces or punctuation look like the cause. Spell it one way": (
        lambda text: text.str.to_lowercase().str.normalize("NFKD").str.replace_all(_PUNCTUATION, "")
    ),
}
_COARSER_DATES = {
    "They look like dates of different precision. Cut them with --time-unit": (
        lambda text: text.str.replace(r"^(\d{4}-\d\d)-\d\d( .*)?$", "${1}")
    )
}
_LOOKED_AT = 200  # Values of a side, to tell their form by.
_DAY_NUMBERS = "One side has dates and the other plain numbers, as a spreadsheet counts days. Write both as dates"
_BANDS = "One side has numbers and the other has bands of them. Put both in the same bands"
_LABELS = "One side has codes or numbers and the other has labels. Recode one of them"
# By the forms of the two sides' values.
_DIFFERENT_FORMS = {
    frozenset({"dates", "whole numbers"}): _DAY_NUMBERS,
    frozenset({"dates", "numbers"}): _DAY_NUMBERS,
    frozenset({"ranges", "whole numbers"}): _BANDS,
    frozenset({"ranges", "numbers"}): _BANDS,
    frozenset({"words", "whole numbers"}): _LABELS,
    frozenset({"words", "numbers"}): _LABELS,
    frozenset({"numbers", "whole numbers"}): "One side has whole numbers and the other has fractions. Round them",
    frozenset({"blanks", "marks"}): "One side leaves a blank where the other has a mark for it. Spell it one way",
}


class Cause(NamedTuple):
    """Why some values of a column fail to meet."""

    column: str
    reason: str
    examples: tuple[str, str] | None = None  # A value of each side, which would meet but for the reason.

    def described(self, first_has: str = "the truth has", second: str = "the release") -> str:
        """As whole sentences."""
        if self.examples is None:
            return f"{self.reason}."
        ours, theirs = map(quoted, self.examples)
        return f"For one, {first_has} {ours} and {second} {theirs}. {self.reason}."


def all_amounts(scale: str) -> str:
    """The value that stands for all of a numeric column's amounts, which are not meant to meet one by one."""
    return f"({scale})"


def _as_text(keys: pl.DataFrame) -> pl.DataFrame:
    """Under their positions, since Polars would read some names as patterns."""
    return pl.DataFrame({str(place): key for place, key in enumerate(keys)}).cast(pl.String).fill_null("")


def near_miss(ours: pl.DataFrame, theirs: pl.DataFrame, *, of_dates: bool = False) -> Cause | None:
    """Two keys that differ only in their spelling, among some of one table and some different ones of another."""
    if ours.is_empty() or theirs.is_empty() or all(dtype.is_integer() for dtype in (*ours.dtypes, *theirs.dtypes)):
        return None
    sides = _as_text(ours), _as_text(theirs)
    places = sides[0].columns
    for reason, loosen in (_LOOSER | _COARSER_DATES if of_dates else _LOOSER).items():
        # Without their points and signs, unrelated numbers would be alike.
        loose = pl.struct(
            pl.when(pl.col(place).str.contains(r"^-?\d+\.\d+$|^-\d+$|^[\W_]*$"))
            .then(place)
            .otherwise(loosen(pl.col(place)))
            for place in places
        )
        first, second = (side.lazy().with_columns(loose=loose) for side in sides)
        pairs = first.sort(places).unique("loose", keep="first").join(second, on="loose")
        for line in pairs.sort(pl.exclude("loose")).head(1).collect().iter_rows(named=True):
            place = next((place for place in places if line[place] != line[f"{place}_right"]), places[0])
            return Cause(ours.columns[int(place)], reason, (line[place], line[f"{place}_right"]))
    return None


def _form_of(text: pl.Series) -> str:
    """What most of some canonical values are."""
    text = text.unique().sort().gather_every(len(text) // _LOOKED_AT + 1)
    forms = {
        "blanks": text == "",
        "marks": numbers.tidy(text).is_null() | (text == "."),
        "dates": text.str.contains(r"^\d{4}-\d\d-\d\d") | (text == all_amounts("dates")),
        "whole numbers": text.str.contains(r"^-?\d+$"),
        "numbers": numbers.looks_numeric(text) | (text == all_amounts("numbers")),
        "ranges": pl.Series([range_of(value) is not None for value in text]),
        "words": ~text.str.contains(r"\d"),
    }
    return next((form for form, is_of_it in forms.items() if 2 * is_of_it.sum() > len(text)), "codes")


def different_forms(ours: pl.DataFrame, theirs: pl.DataFrame) -> Cause | None:
    """A column in which two tables have values of different kinds, such as dates and numbers."""
    if ours.is_empty() or theirs.is_empty():
        return None
    for name, first, second in zip(ours.columns, _as_text(ours), _as_text(theirs), strict=True):
        if reason := _DIFFERENT_FORMS.get(frozenset({_form_of(first), _form_of(second)})):
            return Cause(name, reason)
    return None


def likely_cause(ours: pl.DataFrame, theirs: pl.DataFrame, *, of_dates: bool = False) -> Cause | None:
    """Why some keys of one table are not among some of another, if they show it."""
    return near_miss(ours, theirs, of_dates=of_dates) or different_forms(ours, theirs)
