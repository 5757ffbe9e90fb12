"""Why the keys of two tables did not meet."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import quoted
from fastscore.tables.columns import numbers
from fastscore.tables.columns.cuts import range_of

_PUNCTUATION = r"\pM|\s-\s|\b-\b|[\s.,'’`\"_/()&:;–—]"  # Without the signs that tell O- from O+, and C# from C.
# Without their points and signs, unrelated numbers would be alike. So would values of nothing but signs.
_NOT_TO_LOOSEN = r"^-?\d+\.\d+$|^-\d+$|^[\W_]*$"

_Loosen = Callable[[pl.Expr], pl.Expr]
# Each reason for a near miss, with the change that makes two keys equal if it is the reason. The first that fits wins.
_LOOSER: dict[str, _Loosen] = {
    "Leading zeros look like the cause: one side has lost them. Write the column as text": (
        lambda text: text.str.replace("^0+(.)", "${1}")
    ),
    "Upper and lower case look like the cause. Spell it one way": lambda text: text.str.to_lowercase(),
    "Accents, spaces or punctuation look like the cause. Spell it one way": (
        lambda text: text.str.to_lowercase().str.normalize("NFKD").str.replace_all(_PUNCTUATION, "")
    ),
}
_COARSER_DATES: dict[str, _Loosen] = {
    "They look like dates of different precision. Cut them with --time-unit": (
        lambda text: text.str.replace(r"^(\d{4}-\d\d)-\d\d( .*)?$", "${1}")
    )
}
_MOST_LOOKED_AT = 200  # So many of a side's values are enough to tell their form.
_DAY_NUMBERS = "One side has dates and the other plain numbers, as a spreadsheet counts days. Write both as dates"
_BANDS = "One side has numbers and the other has bands of them. Put both in the same bands"
_LABELS = "One side has codes or numbers and the other has labels. Recode one of them"
# The reason for each pair of forms that the two sides' values may have.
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
        """Write the cause as whole sentences. The arguments say who has the first and the second example."""
        if self.examples is None:
            return f"{self.reason}."
        first_example, second_example = map(quoted, self.examples)
        return f"For one, {first_has} {first_example} and {second} {second_example}. {self.reason}."


def all_amounts(scale: str) -> str:
    """Return the value that stands for all of a numeric column's amounts, which are not meant to meet one by one."""
    return f"({scale})"


def named_by_position(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Make a frame whose columns are named 0, 1 and so on, since Polars would read some other names as patterns."""
    return pl.DataFrame({str(position): column for position, column in enumerate(columns)})


def _as_text(keys: pl.DataFrame) -> pl.DataFrame:
    return named_by_position(keys).cast(pl.String).fill_null("")


def likely_cause(ours: pl.DataFrame, theirs: pl.DataFrame, *, of_dates: bool = False) -> Cause | None:
    """Tell why some keys of one table are not among some of another, if they show it."""
    return near_miss(ours, theirs, of_dates=of_dates) or different_forms(ours, theirs)


def near_miss(ours: pl.DataFrame, theirs: pl.DataFrame, *, of_dates: bool = False) -> Cause | None:
    """Find two keys that differ only in their spelling, among some of one table and some different ones of another."""
    if ours.is_empty() or theirs.is_empty() or all(dtype.is_integer() for dtype in (*ours.dtypes, *theirs.dtypes)):
        return None
    our_text, their_text = _as_text(ours), _as_text(theirs)
    loosenings = _LOOSER | _COARSER_DATES if of_dates else _LOOSER
    for reason, loosen in loosenings.items():
        if parts := _first_loose_match(our_text, their_text, loosen):
            differing = (position for position, (our_part, their_part) in enumerate(parts) if our_part != their_part)
            position = next(differing, 0)
            return Cause(ours.columns[position], reason, examples=parts[position])
    return None


def _first_loose_match(ours: pl.DataFrame, theirs: pl.DataFrame, loosen: _Loosen) -> list[tuple[str, str]]:
    """Find the first two keys that are equal once loosened, and return our part and their part for each column.

    The list is empty if there are no such keys.
    """
    names = ours.columns
    loose = pl.struct(
        pl.when(pl.col(name).str.contains(_NOT_TO_LOOSEN)).then(name).otherwise(loosen(pl.col(name))) for name in names
    )
    our_keys = ours.lazy().with_columns(loose=loose).sort(names).unique("loose", keep="first")
    their_keys = theirs.lazy().with_columns(loose=loose)
    # An area that one group lacks and another has is on both sides, and is spelt alike.
    differs = pl.any_horizontal(pl.col(name) != pl.col(f"{name}_right") for name in names)
    first_match = our_keys.join(their_keys, on="loose").filter(differs).sort(pl.exclude("loose")).head(1).collect()
    if first_match.is_empty():
        return []
    line = first_match.row(0, named=True)
    return [(line[name], line[f"{name}_right"]) for name in names]


def different_forms(ours: pl.DataFrame, theirs: pl.DataFrame) -> Cause | None:
    """Find a column in which two tables have values of different kinds, such as dates and numbers."""
    if ours.is_empty() or theirs.is_empty():
        return None
    for name, our_values, their_values in zip(ours.columns, _as_text(ours), _as_text(theirs), strict=True):
        forms = frozenset({_form_of(our_values), _form_of(their_values)})
        if forms in _DIFFERENT_FORMS:
            return Cause(name, _DIFFERENT_FORMS[forms])
    return None


def _form_of(text: pl.Series) -> str:
    """Name the first form that most of some canonical values have, or "codes" if there is none."""
    text = text.unique().sort().gather_every(len(text) // _MOST_LOOKED_AT + 1)
    forms = {
        "blanks": text == "",
        "marks": numbers.tidy(text).is_null() | (text == "."),
        "dates": text.str.contains(r"^\d{4}-\d\d-\d\d") | (text == all_amounts("dates")),
        "whole numbers": text.str.contains(r"^-?\d+$"),
        "numbers": numbers.looks_numeric(text) | (text == all_amounts("numbers")),
        "ranges": pl.Series([range_of(value) is not None for value in text]),
        "words": ~text.str.contains(r"\d"),
    }
    for form, has_form in forms.items():
        if 2 * has_form.sum() > len(text):
            return form
    return "codes"
