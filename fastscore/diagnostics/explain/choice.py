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

MOST_HINT_VALUES = 10_000  # How many values of a key a misspelling is compared with.

Wanted = dict[Key, str | None]  # The canonical text that is asked for in each key, or None for a blank.


def parse_row(row: object, table_keys: Sequence[TableKey]) -> Wanted:
    """Read 'area=north,month=2', 'north,2', a mapping or a sequence. Keys that it leaves out stay open."""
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
    texts = {key: "" if value is None else str(value) for key, value in pairs}
    return {key: columns[key].typed_by_user([text], "--row", key.unit)[0] for key, text in texts.items()}


def _key_named(name: str, keys: Sequence[Key]) -> Key:
    """Return the key that has exactly this name, or else one whose name is only written differently."""
    for key in keys:
        if key.name == name:
            return key
    for key in keys:
        if fold(key.name) == fold(name.strip()):
            return key
    known = [key.name for key in keys]
    raise InputError(f"--row names {quoted(name)}, but the keys are {first_few(known)}.{did_you_mean(name, known)}")


def _named_values(row: str, keys: Sequence[Key]) -> list[tuple[Key, object]]:
    """Read 'area=north,month=2'. Only a comma before a name ends a value, so 'Washington, DC' needs no quotes."""
    parts = [part.partition("=") for part in re.split(r",(?=[^,=]*=)", row)]
    return [(_key_named(name, keys), value) for name, _, value in parts]


def _bare_values(row: object, keys: Sequence[Key]) -> list[tuple[Key, object]]:
    """Pair values with the keys by position: with all of them, or with all but those of the groups."""
    if isinstance(row, str):
        row = next(csv.reader([row], skipinitialspace=True))
    values = list(row) if isinstance(row, Sequence) else [row]
    keys_within_group = [key for key in keys if key.role != "by"]
    for meant_keys in (keys, keys_within_group):
        if len(meant_keys) == len(values):
            return list(zip(meant_keys, values, strict=True))
    raise InputError(
        f"--row needs a value for each of {first_few([key.name for key in keys])}, in that order, "
        f"or names, as in --row {keys[-1].name}=VALUE."
    )


def has_key(column: str, dtype: pl.DataType, text: str | None) -> pl.Expr:
    """Return an expression that is true where a column of keys, of any type, holds this canonical text."""
    if text is None:
        return pl.col(column).is_null()
    typed = stored(pl.Series([text]), dtype)
    if typed[0] is None or (dtype != pl.String and canonical_text(typed)[0] != text):  # 01 is not 1.
        return pl.lit(False)
    return pl.col(column) == pl.lit(typed[0], dtype)


def worst_row(rows: pl.LazyFrame, keys: Sequence[Key], wanted: Wanted) -> tuple[pl.DataFrame, int]:
    """Return the worst row that matches, and how many match. `rows` has the engine's key names."""
    schema = rows.collect_schema()
    conditions = {key: has_key(key.column, schema[key.column], text) for key, text in wanted.items()}
    matching = rows.filter(*conditions.values()) if conditions else rows
    count = matching.select(pl.len()).collect(engine="streaming").item()
    if not count:
        raise _no_such_row(rows, wanted, conditions)
    # Many rows can score 0: the one with most penalties is worst, and then the largest.
    order = [pl.col("score"), -pl.sum_horizontal(*PARTS), -pl.col("truth_total"), *(pl.col(key.column) for key in keys)]
    return matching.sort(order).head(1).collect(engine="streaming"), count


def _no_such_row(rows: pl.LazyFrame, wanted: Wanted, conditions: Mapping[Key, pl.Expr]) -> InputError:
    """Return the error for a row that neither table has, which names the first key whose value never occurs."""
    asked = ", ".join(f"{key.name}={quoted(text)}" for key, text in wanted.items())
    for key, condition in conditions.items():
        if rows.filter(condition).head(1).collect(engine="streaming").is_empty():
            values = rows.select(key.column).drop_nulls().unique().sort(key.column).head(MOST_HINT_VALUES)
            known = canonical_text(values.collect(engine="streaming").to_series()).to_list()
            hint = did_you_mean(wanted[key] or "", known) or f" Its first values are {first_few(known[:5]) or 'blank'}."
            return InputError(f"Neither table has the row {asked}: {quoted(key.name)} never has that value.{hint}")
    return InputError(
        f"Neither table has the row {asked}, though each value occurs. Leave a key out to get the worst row that fits."
    )
