"""What one table's values show about a column. Profiles of its parts merge, in any order, into that of the whole."""

from dataclasses import dataclass, fields

import polars as pl

from fastscore.tables.columns import dates, numbers
from fastscore.tables.columns.synonyms import MOST_WORDS
from fastscore.tables.columns.text import as_text, is_moment, is_opaque, is_textual, plain_text

MOST_MARKS = 5  # A column of numbers or dates may have this many other values, such as N or 90+.
_ENOUGH = MOST_WORDS + 1  # No question about a column counts its values further than this.
_FRACTION = r"^-?[0-9]+[.,][0-9]+$"

FewValues = frozenset[str]  # All the values of some kind, or enough of them.


def _few_of(text: pl.Series) -> FewValues:
    return frozenset(text.head(_ENOUGH))


@dataclass(frozen=True)
class Profile:
    """The kinds of value that some lines of a column have. Each field only grows as lines are added."""

    values: FewValues = frozenset()  # Of any kind, but for marks such as NA.
    dates: FewValues = frozenset()
    periods: FewValues = frozenset()  # Such as 2019-01 and 20190101, which could as well be labels or numbers.
    undated: FewValues = frozenset()  # Those that are neither dates nor periods.
    non_numbers: FewValues = frozenset()
    period_shapes: frozenset[str] = frozenset()  # Such as 9999-99, for 2019-01.
    day_orders: frozenset[bool] = frozenset()  # True if a date shows the day first, and False if one shows the month.
    has_zone: bool = False
    has_decimal_point: bool = False
    has_digits_alone: bool = False  # Whether a value is nothing but digits.
    has_more_than_digits: bool = False  # Whether a value is anything else. An exponent, as in 2e3, does not count.

    def __or__(self, other: "Profile") -> "Profile":
        """Merge the profiles of two parts of a column."""
        merged = {field.name: getattr(self, field.name) | getattr(other, field.name) for field in fields(self)}
        for name in ("values", "dates", "periods", "undated", "non_numbers"):
            merged[name] = frozenset(sorted(merged[name])[:_ENOUGH])
        return Profile(**merged)

    @property
    def cannot_be_dates(self) -> bool:
        """Whether the column has too many values that are no dates, whatever further lines may hold."""
        return len(self.undated) + len(self.periods) > MOST_MARKS

    @property
    def is_dates(self) -> bool:
        """Whether the values are dates, but for a few marks."""
        return not self.cannot_be_dates and len(self.dates) > len(self.undated) + len(self.periods)

    @property
    def is_times(self) -> bool:
        """Whether the values are dates or periods, but for a few marks."""
        return len(self.undated) <= MOST_MARKS and len(self.dates) + len(self.periods) > len(self.undated)

    @property
    def is_numbers(self) -> bool:
        """Whether the values are numbers, but for a few marks."""
        return len(self.non_numbers) <= MOST_MARKS


@dataclass(frozen=True)
class Profiler:
    """A function from values to their profile. Equal profilers share their findings on a cluster."""

    date_format: str | None

    def __call__(self, values: pl.Series) -> Profile:
        if is_opaque(values.dtype) or values.dtype == pl.Binary or values.null_count() == len(values):
            return Profile()
        if is_moment(values.dtype):
            moments = _few_of(values.drop_nulls().unique().head(_ENOUGH).cast(pl.String))
            has_zone = bool(getattr(values.dtype, "time_zone", None))
            return Profile(values=moments, dates=moments, non_numbers=moments, has_zone=has_zone)
        text = plain_text(as_text(values.unique())).drop_nulls()
        if text.is_empty():
            return Profile()
        return self._profile_dates(text) | Profile(
            values=_few_of(text.filter(~text.str.to_lowercase().is_in(numbers.MISSING))),
            non_numbers=_few_of(text.filter(~numbers.looks_numeric(text))),
            has_decimal_point=text.str.contains(r"^-?[0-9]+\.[0-9]+$").any(),
            has_digits_alone=text.str.contains("^[0-9]+$").any(),
            has_more_than_digits=not text.str.contains("^[0-9]+([eE][0-9]+)?$").all(),
        )

    def _profile_dates(self, text: pl.Series) -> Profile:
        """Return a profile with only the fields that are about dates and periods."""
        is_candidate = dates.could_be_times(text, self.date_format)
        undated = _few_of(text.filter(~is_candidate))
        candidates = text.filter(is_candidate)
        if candidates.is_empty():
            return Profile(undated=undated)
        parsed = dates.parse(candidates, expected=False, pattern=self.date_format, day_first=None)
        is_date = parsed["clock"].is_not_null()
        rest = candidates.filter(~is_date)
        is_period = dates.parse(rest, expected=True, pattern=None, day_first=None)["clock"].is_not_null()
        periods = rest.filter(is_period)
        shapes = periods.str.replace_all("[0-9]", "9").str.replace_all("[a-z]", "a").str.replace_all("[A-Z]", "A")
        return Profile(
            dates=_few_of(candidates.filter(is_date)),
            periods=_few_of(periods),
            undated=undated | _few_of(rest.filter(~is_period)),
            period_shapes=frozenset(shapes.unique()),
            day_orders=frozenset(dates.shown_orders(candidates)),
            has_zone=parsed["offset"].is_not_null().any(),
        )


def _matching(values: pl.Series, pattern: str) -> pl.Series:
    """Return the distinct texts that match a pattern, without padding. Values that are not stored as text give none."""
    if not is_textual(values.dtype):
        return pl.Series(dtype=pl.String)
    text = as_text(values.unique()).str.strip_chars()
    return text.filter(text.str.contains(pattern))


def fraction_lengths(values: pl.Series) -> set[int]:
    """Return the numbers of decimals that fractions are written with."""
    return set(_matching(values, _FRACTION).str.extract("[.,]([0-9]+)$").str.len_bytes().unique())


def fractions_in(values: pl.Series) -> set[str]:
    """Return the values that are numbers with a fraction, as they are written."""
    return set(_matching(values, _FRACTION))


def round_numbers_in(values: pl.Series) -> set[str]:
    """Return the values that have an exponent, and the whole numbers that one of those could equal."""
    return set(_matching(values, "^[0-9]+(0|[eE][0-9]{1,2})$"))


def differ_only_by_zeros(fractions: set[str]) -> bool:
    """Tell whether two of the fractions are one number, as 1.1 and 1.10 are. A table that has both holds codes."""
    return len({fraction.rstrip("0") for fraction in fractions}) < len(fractions)
