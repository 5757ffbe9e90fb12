"""Guessing the flags for two tables from their first rows. Only `check` does, and it says so."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fastscore.runtime.frames import pick
from fastscore.tables.agreement import agree_on_spelling
from fastscore.tables.keys import KeyConventions, canonical
from fastscore.tables.layout import numeric_columns, quotable_names
from fastscore.tables.records import is_code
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


def _has_dates(values: pl.Series) -> bool:
    return agree_on_spelling([values], is_time=False, unit=None, date_format=None).expects_dates


def _repeats(source: Source, keys: list[str]) -> bool:
    """Whether most of a table's first rows share their keys with another."""
    own = [column for name in keys if (column := find_column(name, source.sample.columns))]
    return bool(own) and 2 * pick(source.sample, own).hash_rows().is_duplicated().sum() > source.sample.height


def guess_columns(sources: Sequence[Source], given: dict[str, Any]) -> dict[str, Any]:
    """The column flags that `given` leaves open."""
    truth, release = sources
    taken = {fold(name) for names in given.values() if isinstance(names, tuple) for name in names}
    own = [[name for name in quotable_names(source.sample.columns) if fold(name) not in taken] for source in sources]
    common = [
        name for name in own[0] if find_column(name, own[1]) and not values_of(truth.sample, name).dtype.is_nested()
    ]
    text = [name for name, share in numeric_columns(truth.sample, common).items() if share == 0]
    flags = dict(given)

    def settle(role: str, names: list[str]) -> None:
        flags[role] = flags[role] or tuple(names)
        chosen = set(map(fold, flags[role]))
        for columns in (common, text, *own):
            columns[:] = [name for name in columns if fold(name) not in chosen]

    settle("by", _named("by", own[1]))
    settle("time_keys", _named("time", common) or [name for name in text if _has_dates(values_of(truth.sample, name))])
    unlabelled = [name for name in text if name not in _named("category", text)]
    settle("map_keys", named_places(common) or _named("map", common) or unlabelled[:1] or common[:1])

    keys = [*flags["by"], *flags["map_keys"], *flags["time_keys"]]
    stacked = [side for side, source in enumerate(sources) if _repeats(source, keys) or _named("category", own[side])]
    if len(stacked) == 2 and any(_named("count", names) for names in own):  # Every other shared column is a dimension.
        shares = numeric_columns(truth.sample, common)
        settle("category", [name for name in common if not shares[name] or is_code(truth, name)])
    for side in stacked:
        sample, headers = sources[side].sample, set(map(fold, sources[1 - side].sample.columns))
        plain = [name for name in own[side] if not values_of(sample, name).dtype.is_nested()]
        shares = numeric_columns(sample, plain)
        amounts = [
            name
            for name in plain
            if shares[name] and name not in sources[side].descriptive and not is_code(sources[side], name)
        ]
        counts = _named("count", amounts)
        words = [name for name in plain if shares[name] == 0]
        across = [
            name
            for name in plain
            if headers.issuperset(map(fold, values_of(sample, name).drop_nulls().cast(pl.String)))
        ]
        shared = [name for name in common if name not in counts] if len(stacked) == 2 else []
        settle("category", (across or _named("category", plain) or words or shared)[:1])
        if flags["category"] and not given["count"]:
            lone = amounts if not _repeats(sources[side], [*keys, *flags["category"]]) else []
            count = counts or [name for name in lone if name not in flags["category"]][-1:]
            flags["count"] = tuple(dict.fromkeys([*flags["count"], *count[:1]]))
    flags["count"] = () if flags["count"] == ("count",) else flags["count"]
    flags["time_unit"] = flags["time_unit"] or _coarser_unit(truth, release, flags["time_keys"])
    return flags


def _coarser_unit(truth: Source, release: Source, time_keys: Sequence[str]) -> str | None:
    """The unit to which the release's dates are cut, if the truth's are not."""
    for name in time_keys:
        samples = [
            values_of(source.sample, own)
            for source in (truth, release)
            if (own := find_column(name, source.sample.columns))
        ]
        spelling = agree_on_spelling(samples, is_time=True, unit=None, date_format=None)
        if len(samples) == 2 and spelling.expects_dates:
            ours, theirs = (
                canonical(sample, spelling, KeyConventions()).cast(pl.String).drop_nulls() for sample in samples
            )
            for unit, ending in {
                "year": "-01-01$",
                "month": "-01$",
                "day": "^.{10}$",
                "hour": "(^.{10}|:00:00)$",
            }.items():
                if theirs.str.contains(ending).all():
                    return None if ours.str.contains(ending).all() else unit
    return None
