"""Whether two tables are ones for `values`, by their first lines."""

from collections.abc import Mapping, Sequence

import polars as pl

from fastscore.core.validation import names
from fastscore.guards.records import is_named_as_a_code
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import numeric_columns, quotable_names
from fastscore.tables.columns import numbers
from fastscore.tables.source import Source, find_column, stacked

_KEY_ROLES = ("by", "map_keys", "time_keys", "category")


def guess_value_flags(sources: Sequence[Source], flags: Mapping[str, object]) -> dict[str, object] | None:
    """Return the flags for `values` if both tables have a line for each cell, with numbers that are no plain counts.

    Those are signed or fractional in the truth, withheld in the release, or in several columns of a long table.
    """
    truth, release = (source.sample for source in sources)
    keys = [name for role in _KEY_ROLES for name in names(flags.get(role))]
    others = [*keys, *names(flags.get("ignore")), *sources[0].descriptive]
    shared = [
        name
        for name in quotable_names(truth.columns)
        if find_column(name, release.columns) and not find_column(name, others) and not is_named_as_a_code(name)
    ]
    shares = numeric_columns(truth, shared)
    columns, texts = [name for name in shared if shares[name]], [name for name in shared if shares[name] == 0]
    if not columns:
        return None
    if not _has_each_key_once(truth, keys):  # With few lines to a segment, nothing shows a category as one.
        flags, keys = {**flags, "category": (*names(flags.get("category")), *texts)}, [*keys, *texts]
    if not keys or not _has_each_key_once(truth, keys):
        return None

    true_numbers = numbers.tidy(stacked(truth, columns)).str.replace(",", ".")
    true_numbers = true_numbers.filter(true_numbers.str.contains(r"^-|\.") & ~true_numbers.str.contains(r"\.[0-9]{3}$"))
    floats = true_numbers.cast(pl.Float64, strict=False)
    released = stacked(release, [str(find_column(name, release.columns)) for name in columns])
    has_several_kinds = bool(flags.get("category")) and len(columns) > 1
    if (
        has_several_kinds
        or ((floats < 0) | (floats % 1 > 0)).any()
        or numbers.is_withheld(numbers.tidy(released)).any()
    ):
        return {name: value for name, value in flags.items() if value and name not in ("count", "sum_duplicates")}
    return None


def _has_each_key_once(lines: pl.DataFrame, keys: list[str]) -> bool:
    stored_names = sorted({stored for name in keys if (stored := find_column(name, lines.columns))})
    return factorize(pick(lines, stored_names)).distinct.height == lines.height
