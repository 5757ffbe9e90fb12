"""Which scored row `--row` means."""

import csv
import re
from collections.abc import Mapping, Sequence

import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, quoted
from fastscore.core.measures import PARTS
from fastscore.results.key_types import canonical_text, stored
from fastscore.tables.arranging.table import Key, TableKey
from fastscore.tables.source import fold

HINTS_FROM = 10_000  # Values of a key that a misspelling is compared with.

Wanted = dict[Key, str | None]  # Canonical text, or None for a blank.


def parse_row(row: object, table_keys: Sequence[TableKey]) -> Wanted:
    """From 'area=north,month=2', 'north,2', a mapping or a sequence. Keys that it leaves out stay open."""
    if row is None:
        return {}
    columns = {key: column for key, _, column in table_keys if key.role != "category"}
    keys = list(columns)
    if isinstance(row, Mapping):
        pairs = [(_key_named(str(name), keys), value) for name, value in row.items()]
    elif isinstance(row, str) and "=" in row and not row.startswith('"'):
        pairs = _named_values(row, keys)
    else:
        pairs = _bare_values(row, keys)
    if len(dict(pairs)) < len(pairs):
        raise InputError("--row names a key twice. Give each key one value.")
    typed = {key: "" if value is None else str(value) for key, value in pairs}
    return {key: columns[key].typed_by_user([text], "--row", key.unit)[0] for key, text in typed.items()}


def _key_named(name: str, keys: Sequence[Key]) -> Key:
    found = [key for key in keys if key.name == name] or [key for key in keys if fold(key.name) == fold(name.strip())]
    if not found:
        known = [key.name for key in keys]
        raise InputError(f"--row names {quoted(name)}, but the keys are {first_few(known)}.{did_you_mean(name, known)}")
    return found[0]


def _named_values(row: str, keys: Sequence[Key]) -> list[tuple[Key, object]]:
    """A comma ends a value only before the next name, so 'Washington, DC' needs no quotes."""
    parts = [part.partition("=") for part in re.split(r",(?=[^,=]*=)", row)]
    return [(_key_named(name, keys), value) for name, _, value in parts]


def _bare_values(row: object, keys: Sequence[Key]) -> list[tuple[Key, object]]:
    if isinstance(row, str):
        row = next(csv.reader([row], skipinitialspace=True))
    values = list(row) if isinstance(row, Sequence) else [row]
    for meant in (keys, [key for key in keys if key.role != "by"]):
        if len(meant) == len(values):
            return list(zip(meant, values, strict=True))
    raise InputError(
        f"--row needs a value for each of {first_few([key.name for key in keys])}, in that order, "
        f"or names, as in --row {keys[-1].name}=VALUE."
    )


def has_key(column: str, dtype: pl.DataType, text: str | None) -> pl.Expr:
    """Where a column of keys, of any type, holds this canonical text."""
    if text is None:
        return pl.col(column).is_null()
    typed = stored(pl.Series([text]), dtype)
    if typed[0] is None or (dtype != pl.String and canonical_text(typed)[0] != text):  # 01 is not 1.
        return pl.lit(False)
    return pl.col(column) == pl.lit(typed[0], dtype)


def worst_row(rows: pl.LazyFrame, keys: Sequence[Key], wanted: Wanted) -> tuple[pl.DataFrame, int]:
    """The worst row that matches, and how many match. `rows` has the engine's key names."""
    schema, columns = rows.collect_schema(), [key.column for key in keys]
    tests = {key: has_key(key.column, schema[key.column], text) for key, text in wanted.items()}
    matching = rows.filter(*tests.values()) if tests else rows
    count = matching.select(pl.len()).collect(engine="streaming").item()
    if not count:
        raise _no_such_row(rows, wanted, tests)
    # Many rows can score 0: the one with most penalties is worst, and then the largest.
    order = [pl.col("score"), -pl.sum_horizontal(*PARTS), -pl.col("truth_total"), *map(pl.col, columns)]
    return matching.sort(order).head(1).collect(engine="streaming"), count


def _no_such_row(rows: pl.LazyFrame, wanted: Wanted, tests: Mapping[Key, pl.Expr]) -> InputError:
    asked = ", ".join(f"{key.name}={quoted(text)}" for key, text in wanted.items())
    for key, test in tests.items():
        if rows.filter(test).head(1).collect(engine="streaming").is_empty():
            values = rows.select(key.column).drop_nulls().unique().sort(key.column).head(HINTS_FROM)
            known = canonical_text(values.collect(engine="streaming").to_series()).to_list()
            hint = did_you_mean(wanted[key] or "", known) or f" Its first values are {first_few(known[:5]) or 'blank'}."
            return InputError(f"Neither table has the row {asked}: {quoted(key.name)} never has that value.{hint}")
    return InputError(
        f"Neither table has the row {asked}, though each value occurs. Leave a key out to get the worst row that fits."
    )
