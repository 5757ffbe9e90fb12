"""Guessing the flags for two tables from their first rows. Only `check` does, and it says so."""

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
_NAMED = {
    "by": r"epsilon|eps|rho|mechanism|repeat|run|seed",
    "time": r"(.*[_ ])?(year|quarter|month|week|day|date|hour|time|timestamp|datetime|period)",
    "count": r"(.*[_ ])?(count|counts|n|freq|frequency|value|views)",
    "category": r"(.*[_ ])?(category|cat|kind|type|class|label)",
    "map": r"(.*[_ ])?(area|zone|region|state|countr?y|city|district"
    r"|neighbou?rhood|tract|puma|fips|geoid|zip|id)([_ ](code|name))?",
}
_ENDINGS = {"year": "-01-01$", "month": "-01$", "day": "^.{10}$", "hour": "(^.{10}|:00:00)$"}  # Of canonical text.


def _named(role: str, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if re.fullmatch(_NAMED[role], fold(name))]


def named_places(columns: Sequence[str]) -> list[str]:
    """Those whose names say that they are places."""
    return [name for name in _named("map", columns) if not re.fullmatch(r"(.*[_ ])?id", fold(name))]


def look_like_records(sources: Sequence[Source], flags: Mapping[str, object]) -> bool:
    """Whether both tables have no column of counts, and share several whose values mostly repeat."""
    truth, release = (source.sample for source in sources)
    shared = [
        name for name in truth.columns if find_column(name, release.columns) and not truth[name].dtype.is_nested()
    ]
    if len(shared) < 2 or flags.get("count") or _named("count", [*truth.columns, *release.columns]):
        return False
    shares = numeric_columns(truth, shared)
    attributes = [name for name in shared if not shares[name] or is_code(sources[0], name)]
    has_lines_alike = bool(flags.get("category")) or 2 * len(attributes) > len(shared)
    return has_lines_alike and len(attributes) > 1 and truth.height > 20


def _repeats(source: Source, keys: list[str]) -> bool:
    """Whether most of a table's first rows share their keys with another."""
    own = [column for name in keys if (column := find_column(name, source.sample.columns))]
    return bool(own) and 2 * pick(source.sample, own).hash_rows().is_duplicated().sum() > source.sample.height


def _across(long: Source, names: Sequence[str], wide: Source) -> list[str]:
    """The columns of one table whose values head columns of the other, from the one whose counts fit those best."""
    headers = {fold(name): name for name in wide.sample.columns}

    def total_of(header: str) -> float:
        counts = values_of(wide.sample, header).cast(pl.String).cast(pl.Float64, strict=False)
        return float(counts.fill_nan(None).clip(0).sum())

    overlaps = {}
    for name in names:
        shares = (
            plain_text(as_text(values_of(long.sample, name))).drop_nulls().alias("value").value_counts(normalize=True)
        )
        if shares.height and all(fold(value) in headers for value in shares["value"]):
            totals = [total_of(headers[fold(value)]) for value in shares["value"]]
            everything = sum(
                total_of(header) for header in headers.values() if find_column(header, long.sample.columns) is None
            )
            overlaps[name] = sum(
                min(share, total / (everything or 1)) for share, total in zip(shares["proportion"], totals, strict=True)
            )
    return sorted(overlaps, key=lambda name: (name not in _named("category", names), -overlaps[name]))


class _Guesser:
    """Settles one flag after another, each from the columns that are still free."""

    def __init__(self, sources: Sequence[Source], given: dict[str, Any], reading: Reading) -> None:
        self._sources, self._reading = sources, reading
        self.flags, self.doubts = dict(given), list[str]()

    def _free(self, side: int) -> list[str]:
        taken = {fold(name) for names in self.flags.values() if isinstance(names, tuple) for name in names}
        sample = self._sources[side].sample
        plain = [name for name in quotable_names(sample.columns) if not values_of(sample, name).dtype.is_nested()]
        return [name for name in plain if fold(name) not in taken]

    def _common(self) -> list[str]:
        in_release = self._free(1)
        return [name for name in self._free(0) if find_column(name, in_release)]

    def _words(self, side: int, names: list[str]) -> list[str]:
        return [name for name, share in numeric_columns(self._sources[side].sample, names).items() if share == 0]

    def _settle(self, role: str, names: Sequence[str]) -> None:
        self.flags[role] = self.flags[role] or tuple(names)

    def _choose(self, role: str, candidates: Sequence[str]) -> None:
        """Take the first of some columns, and say so if it could have been another."""
        if not self.flags[role] and len(candidates) > 1:
            self.doubts.append(
                f"{flag(role)} may not be {quoted(candidates[0])}: {first_few(candidates[1:], 4)} would fit too."
            )
        self._settle(role, candidates[:1])

    def guess_keys(self) -> None:
        """Guess the groups, the time and the map."""
        truth = self._sources[0]
        self._settle("by", _named("by", self._free(1)))
        types = ColumnTypes([truth], self._reading)
        dated = (name for name in self._words(0, self._common()) if types.column(truth, name).first_profile.is_dates)
        self._settle("time_keys", _named("time", self._common()) or list(dated))
        common = self._common()
        self._settle("map_keys", named_places(common) or _named("map", common))
        words = self._words(0, common)
        self._choose("map_keys", [name for name in words if name not in _named("category", words)] or common)

    def guess_category_and_count(self) -> None:
        """A side whose keys repeat, or that has a column named as categories are, has a line for each category."""
        keys = [*self.flags["by"], *self.flags["map_keys"], *self.flags["time_keys"]]
        stacked = [
            side
            for side, source in enumerate(self._sources)
            if _repeats(source, keys) or _named("category", self._free(side))
        ]
        if len(stacked) == 2 and any(_named("count", self._free(side)) for side in stacked):
            truth, common = self._sources[0], self._common()  # Every other shared column is then a dimension.
            shares = numeric_columns(truth.sample, common)
            self._settle("category", [name for name in common if not shares[name] or is_code(truth, name)])
        is_count_given = bool(self.flags["count"])
        for side in stacked:
            source, free = self._sources[side], self._free(side)
            shares = numeric_columns(source.sample, free)
            amounts = [name for name in free if shares[name] and name not in source.descriptive]
            counts = [name for name in _named("count", amounts) if not is_code(source, name)]
            shared = [name for name in self._common() if name not in counts] if len(stacked) == 2 else []
            across = _across(source, free, self._sources[1 - side])
            self._settle("category", _named("category", across)[:1])
            self._choose("category", across or _named("category", free) or self._words(side, free) or shared)
            if self.flags["category"] and not is_count_given:  # One without such a name is left to the trial run.
                self.flags["count"] = tuple(dict.fromkeys([*self.flags["count"], *counts[:1]]))
        if self.flags["count"] == ("count",):
            self.flags["count"] = ()

    def guess_time_unit(self) -> None:
        """The unit to which the release's dates are cut, if the truth's are not."""
        types = ColumnTypes(self._sources, self._reading, self.flags["time_keys"])
        for name in () if self.flags["time_unit"] else self.flags["time_keys"]:
            stored = [(source, find_column(name, source.sample.columns)) for source in self._sources]
            columns = [types.column(source, found) for source, found in stored if found]
            if len(columns) == 2 and columns[0].type.holds_times:
                with suppress(InputError):  # The trial run will say what is wrong.
                    ours, theirs = (
                        column.text(values_of(column.source.sample, column.name)).drop_nulls() for column in columns
                    )
                    unit = next((unit for unit, ending in _ENDINGS.items() if theirs.str.contains(ending).all()), None)
                    if unit and not ours.str.contains(_ENDINGS[unit]).all():
                        self.flags["time_unit"] = unit


def guess_columns(
    sources: Sequence[Source], given: dict[str, Any], reading: Reading
) -> tuple[dict[str, Any], list[str]]:
    """The column flags, with a guess for each that `given` leaves open, and sentences on the unsure ones."""
    guesser = _Guesser(sources, given, reading)
    guesser.guess_keys()
    guesser.guess_category_and_count()
    guesser.guess_time_unit()
    return guesser.flags, guesser.doubts
