"""Guesses at the flags for two tables, from their first rows. Only `check` guesses, and it says that it does."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from fastscore.core.errors import InputError, first_few, flag, quoted
from fastscore.core.settings import Reading
from fastscore.guards.records import is_code
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import numeric_columns, quotable_names
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.columns.text import as_text, plain_text
from fastscore.tables.source import Source, find_column, fold, values_of

GUESSED = ("map_keys", "time_keys", "category", "count", "by", "ignore", "time_unit")
TRUTH, RELEASE = 0, 1  # The positions of the two sides among the sources.
# The names that a column of each role usually has.
_USUAL_NAMES = {
    "by": r"epsilon|eps|rho|mechanism|repeat|run|seed",
    "time": r"(.*[_ ])?(year|quarter|month|week|day|date|hour|time|timestamp|datetime|period)",
    "count": r"(.*[_ ])?(count|counts|n|freq|frequency|value|views)",
    "category": r"(.*[_ ])?(category|cat|kind|type|class|label)",
    "map": r"(.*[_ ])?(area|zone|region|state|countr?y|city|district"
    r"|neighbou?rhood|tract|puma|fips|geoid|zip|id)([_ ](code|name))?",
}
# What the canonical text of a time matches if it was cut to each unit, from the coarsest.
_CUT_TIMES = {"year": "-01-01$", "month": "-01$", "day": "^.{10}$", "hour": "(^.{10}|:00:00)$"}


def _named_as(role: str, columns: Sequence[str]) -> list[str]:
    """Return the columns whose names are usual for a role."""
    return [name for name in columns if re.fullmatch(_USUAL_NAMES[role], fold(name))]


def named_places(columns: Sequence[str]) -> list[str]:
    """Return the columns whose names say that they are places, which that of a mere ID does not."""
    return [name for name in _named_as("map", columns) if not re.fullmatch(r"(.*[_ ])?id", fold(name))]


def _attributes_among(source: Source, columns: list[str]) -> list[str]:
    """Return the columns that hold words or codes, and not amounts."""
    numeric_shares = numeric_columns(source.sample, columns)
    return [name for name in columns if not numeric_shares[name] or is_code(source, name)]


def look_like_records(sources: Sequence[Source], flags: Mapping[str, object]) -> bool:
    """Say whether both tables have no column of counts, and share several whose values mostly repeat."""
    truth, release = (source.sample for source in sources)
    shared = [
        name for name in truth.columns if find_column(name, release.columns) and not truth[name].dtype.is_nested()
    ]
    if len(shared) < 2 or flags.get("count") or _named_as("count", [*truth.columns, *release.columns]):
        return False
    attributes = _attributes_among(sources[TRUTH], shared)
    has_lines_alike = bool(flags.get("category")) or 2 * len(attributes) > len(shared)
    return has_lines_alike and len(attributes) > 1 and truth.height > 20


def _keys_repeat(source: Source, keys: list[str]) -> bool:
    """Say whether most of a table's first rows share their keys with another."""
    sample = source.sample
    columns = [column for name in keys if (column := find_column(name, sample.columns))]
    if not columns:
        return False
    return 2 * pick(sample, columns).hash_rows().is_duplicated().sum() > sample.height


def _total_of(source: Source, column: str) -> float:
    """Add up the positive numbers in a column's first rows."""
    counts = values_of(source.sample, column).cast(pl.String).cast(pl.Float64, strict=False)
    return float(counts.fill_nan(None).clip(0).sum())


def _fit_to_headers(long: Source, column: str, wide: Source) -> float | None:
    """Return how far the shares of a column's values overlap those of the counts under such headers, from 0 to 1.

    Return None unless every value of the column in `long` heads a column of `wide`.
    """
    headers = {fold(name): name for name in wide.sample.columns}
    values = plain_text(as_text(values_of(long.sample, column))).drop_nulls()
    shares = values.alias("value").value_counts(normalize=True)
    if not shares.height or not all(fold(value) in headers for value in shares["value"]):
        return None
    count_columns = [header for header in headers.values() if find_column(header, long.sample.columns) is None]
    grand_total = sum(_total_of(wide, header) for header in count_columns) or 1
    overlap: float = sum(
        min(share, _total_of(wide, headers[fold(value)]) / grand_total) for value, share in shares.iter_rows()
    )
    return overlap


def _columns_of_headers(long: Source, columns: Sequence[str], wide: Source) -> list[str]:
    """Return the columns of one table whose values head columns of the other.

    Those that are named as categories come first, and then those whose counts fit best.
    """
    fits = {name: fit for name in columns if (fit := _fit_to_headers(long, name, wide)) is not None}
    named = _named_as("category", columns)
    return sorted(fits, key=lambda name: (name not in named, -fits[name]))


def _coarser_unit(truth_times: pl.Series, release_times: pl.Series) -> str | None:
    """Return the coarsest unit to which all the release's times are cut, unless the truth's are too."""
    for unit, pattern in _CUT_TIMES.items():
        if release_times.str.contains(pattern).all():
            return None if truth_times.str.contains(pattern).all() else unit
    return None


class _Guesser:
    """What settles one flag after another, each from the columns that are still free."""

    def __init__(self, sources: Sequence[Source], given: dict[str, Any], reading: Reading) -> None:
        self._sources = sources
        self._reading = reading
        self.flags = dict(given)
        self.doubts: list[str] = []

    def _free(self, side: int) -> list[str]:
        """Return the columns of one side that no flag has taken yet, and that a flag could name."""
        taken = {fold(name) for names in self.flags.values() if isinstance(names, tuple) for name in names}
        sample = self._sources[side].sample
        flat = [name for name in quotable_names(sample.columns) if not values_of(sample, name).dtype.is_nested()]
        return [name for name in flat if fold(name) not in taken]

    def _free_in_both(self) -> list[str]:
        in_release = self._free(RELEASE)
        return [name for name in self._free(TRUTH) if find_column(name, in_release)]

    def _without_numbers(self, side: int, columns: list[str]) -> list[str]:
        numeric_shares = numeric_columns(self._sources[side].sample, columns)
        return [name for name, share in numeric_shares.items() if share == 0]

    def _settle(self, role: str, columns: Sequence[str]) -> None:
        """Give a flag these columns, unless it has some already."""
        if not self.flags[role]:
            self.flags[role] = tuple(columns)

    def _choose(self, role: str, candidates: Sequence[str]) -> None:
        """Take the first of some columns, and say so if it could have been another."""
        if not self.flags[role] and len(candidates) > 1:
            self.doubts.append(
                f"{flag(role)} may not be {quoted(candidates[0])}: {first_few(candidates[1:], 4)} would fit too."
            )
        self._settle(role, candidates[:1])

    def guess_keys(self) -> None:
        """Guess the groups, the time and the map."""
        self._settle("by", _named_as("by", self._free(RELEASE)))
        common = self._free_in_both()
        self._settle("time_keys", _named_as("time", common) or self._dates_among(common))

        common = self._free_in_both()
        self._settle("map_keys", named_places(common) or _named_as("map", common))
        words = self._without_numbers(TRUTH, common)
        categories = _named_as("category", words)
        self._choose("map_keys", [name for name in words if name not in categories] or common)

    def _dates_among(self, columns: list[str]) -> list[str]:
        truth = self._sources[TRUTH]
        types = ColumnTypes([truth], self._reading)
        candidates = self._without_numbers(TRUTH, columns)
        return [name for name in candidates if types.column(truth, name).first_profile.is_dates]

    def guess_category_and_count(self) -> None:
        """Guess the columns of the categories and the counts, for each side that has a line for each category.

        A side is taken to be such a stacked one if its keys repeat, or if a column is named as categories are.
        """
        keys = [*self.flags["by"], *self.flags["map_keys"], *self.flags["time_keys"]]
        stacked_sides = [
            side
            for side, source in enumerate(self._sources)
            if _keys_repeat(source, keys) or _named_as("category", self._free(side))
        ]
        are_both_stacked = len(stacked_sides) == 2
        if are_both_stacked and any(_named_as("count", self._free(side)) for side in stacked_sides):
            # Every other shared column is then a dimension.
            self._settle("category", _attributes_among(self._sources[TRUTH], self._free_in_both()))

        is_count_given = bool(self.flags["count"])
        for side in stacked_sides:
            counts = self._named_counts(side)
            shared = [name for name in self._free_in_both() if name not in counts] if are_both_stacked else []
            self._guess_category(side, last_resort=shared)
            # A count without a usual name is left to the trial run.
            if self.flags["category"] and not is_count_given:
                self.flags["count"] = tuple(dict.fromkeys([*self.flags["count"], *counts[:1]]))
        if self.flags["count"] == ("count",):  # That name needs no flag.
            self.flags["count"] = ()

    def _named_counts(self, side: int) -> list[str]:
        """Return the free columns of one side that hold amounts, and are named as counts are."""
        source, free = self._sources[side], self._free(side)
        numeric_shares = numeric_columns(source.sample, free)
        amounts = [name for name in free if numeric_shares[name] and name not in source.descriptive]
        return [name for name in _named_as("count", amounts) if not is_code(source, name)]

    def _guess_category(self, side: int, last_resort: list[str]) -> None:
        """Prefer a column whose values head the other side's columns, then one with a usual name, then any of words."""
        free = self._free(side)
        of_headers = _columns_of_headers(self._sources[side], free, self._sources[1 - side])
        self._settle("category", _named_as("category", of_headers)[:1])
        candidates = of_headers or _named_as("category", free) or self._without_numbers(side, free) or last_resort
        self._choose("category", candidates)

    def guess_time_unit(self) -> None:
        """Guess the unit to which the release's dates are cut, if the truth's are not."""
        if self.flags["time_unit"]:
            return
        types = ColumnTypes(self._sources, self._reading, self.flags["time_keys"])
        for name in self.flags["time_keys"]:
            columns = [
                types.column(source, stored_name)
                for source in self._sources
                if (stored_name := find_column(name, source.sample.columns))
            ]
            if len(columns) < 2 or not columns[TRUTH].type.holds_times:
                continue
            with suppress(InputError):  # The trial run will say what is wrong.
                truth_times, release_times = (
                    column.text(values_of(column.source.sample, column.name)).drop_nulls() for column in columns
                )
                if unit := _coarser_unit(truth_times, release_times):
                    self.flags["time_unit"] = unit


def guess_columns(
    sources: Sequence[Source], given: dict[str, Any], reading: Reading
) -> tuple[dict[str, Any], list[str]]:
    """Return the column flags, with a guess for each that `given` leaves open, and sentences on the unsure ones."""
    guesser = _Guesser(sources, given, reading)
    guesser.guess_keys()
    guesser.guess_category_and_count()
    guesser.guess_time_unit()
    return guesser.flags, guesser.doubts
