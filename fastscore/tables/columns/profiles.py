"""What one table's values show about a column. Profiles of its parts merge, in any order, into that of the whole."""

from dataclasses import dataclass, fields

import polars as pl

from fastscore.tables.columns import dates, numbers
from fastscore.tables.columns.synonyms import MOST_WORDS
from fastscore.tables.columns.text import as_text, is_moment, is_opaque, is_textual, plain_text

MOST_MARKS = 5  # A column of numbers or dates may have this many other values, such as N or 90+.
_ENOUGH = MOST_WORDS + 1  # No question about a column counts its values further than this.
_FRACTION = r"^-?[0-9]+[.,][0-9]+$"

Examples = frozenset[str]  # All the values of some kind, or enough of them.


def _examples(text: pl.Series) -> Examples:
    return frozenset(text.head(_ENOUGH))


@dataclass(frozen=True)
class Profile:
    """Each field only grows as lines are added."""

    values: Examples = frozenset()  # Without marks such as NA.
    dates: Examples = frozenset()
    periods: Examples = frozenset()  # Such as 2019-01 and 20190101, which could as well be labels or numbers.
    undated: Examples = frozenset()  # Neither of those.
    non_numbers: Examples = frozenset()
    period_shapes: frozenset[str] = frozenset()  # Such as 9999-99.
    day_orders: frozenset[bool] = frozenset()  # True if a date shows the day first, and False if one shows the month.
    has_zone: bool = False
    has_decimal_point: bool = False
    has_digits_alone: bool = False
    has_more_than_digits: bool = False  # An exponent, as in 2e3, does not count.

    def __or__(self, other: "Profile") -> "Profile":
        merged = {field.name: getattr(self, field.name) | getattr(other, field.name) for field in fields(self)}
        for name in ("values", "dates", "periods", "undated", "non_numbers"):
            merged[name] = frozenset(sorted(merged[name])[:_ENOUGH])
        return Profile(**merged)

    @property
    def cannot_be_dates(self) -> bool:
        """Whether it has too many other values, whatever further lines may hold."""
        return len(self.undated) + len(self.periods) > MOST_MARKS

    @property
    def is_dates(self) -> bool:
        """Whether its values are dates, but for a few marks."""
        return not self.cannot_be_dates and len(self.dates) > len(self.undated) + len(self.periods)

    @property
    def is_times(self) -> bool:
        """Whether its values are dates or periods, but for a few marks."""
        return len(self.undated) <= MOST_MARKS and len(self.dates) + len(self.periods) > len(self.undated)

    @property
    def is_numbers(self) -> bool:
        """Whether its values are numbers, but for a few marks."""
        return len(self.non_numbers) <= MOST_MARKS


@dataclass(frozen=True)
class Profiler:
    """Makes the profile of some values. Equal profilers share their findings on a cluster."""

    date_format: str | None

    def __call__(self, values: pl.Series) -> Profile:
        if is_opaque(values.dtype) or values.dtype == pl.Binary or values.null_count() == len(values):
            return Profile()
        if is_moment(values.dtype):
            days = _examples(values.drop_nulls().unique().head(_ENOUGH).cast(pl.String))
            return Profile(days, days, non_numbers=days, has_zone=bool(getattr(values.dtype, "time_zone", None)))
        text = plain_text(as_text(values.unique())).drop_nulls()
        if text.is_empty():
            return Profile()
        return self._of_dates(text) | Profile(
            values=_examples(text.filter(~text.str.to_lowercase().is_in(numbers.MISSING))),
            non_numbers=_examples(text.filter(~numbers.looks_numeric(text))),
            has_decimal_point=text.str.contains(r"^-?[0-9]+\.[0-9]+$").any(),
            has_digits_alone=text.str.contains("^[0-9]+$").any(),
            has_more_than_digits=not text.str.contains("^[0-9]+([eE][0-9]+)?$").all(),
        )

    def _of_dates(self, text: pl.Series) -> Profile:
        is_candidate = dates.could_be_times(text, self.date_format)
        undated, text = _examples(text.filter(~is_candidate)), text.filter(is_candidate)
        if text.is_empty():
            return Profile(undated=undated)
        full = dates.parse(text, expected=False, pattern=self.date_format, day_first=None)
        rest = text.filter(full["clock"].is_null())
        is_period = dates.parse(rest, expected=True, pattern=None, day_first=None)["clock"].is_not_null()
        periods = rest.filter(is_period)
        shapes = periods.str.replace_all("[0-9]", "9").str.replace_all("[a-z]", "a").str.replace_all("[A-Z]", "A")
        return Profile(
            dates=_examples(text.filter(full["clock"].is_not_null())),
            periods=_examples(periods),
            undated=undated | _examples(rest.filter(~is_period)),
            period_shapes=frozenset(shapes.unique()),
            day_orders=frozenset(dates.shown_orders(text)),
            has_zone=full["offset"].is_not_null().any(),
        )


def _matching(values: pl.Series, pattern: str) -> pl.Series:
    text = as_text(values.unique() if is_textual(values.dtype) else pl.Series(dtype=pl.String)).str.strip_chars()
    return text.filter(text.str.contains(pattern))


def fraction_lengths(values: pl.Series) -> set[int]:
    """The numbers of decimals that fractions are written with."""
    return set(_matching(values, _FRACTION).str.extract("[.,]([0-9]+)$").str.len_bytes().unique())


def fractions_in(values: pl.Series) -> set[str]:
    """The values that are numbers with a fraction, as they are written."""
    return set(_matching(values, _FRACTION))


def round_numbers_in(values: pl.Series) -> set[str]:
    """The values that have an exponent, and the whole numbers that one of those could equal."""
    return set(_matching(values, "^[0-9]+(0|[eE][0-9]{1,2})$"))


def differ_only_by_zeros(fractions: set[str]) -> bool:
    """Whether two of some fractions are one number, as 1.1 and 1.10 are. A table that has both holds codes."""
    return len({fraction.rstrip("0") for fraction in fractions}) < len(fractions)
