"""Arrow columns that Polars lacks or misreads, as columns that mean the same."""

import json
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_UUID = pa.binary(16)  # Not every writer marks a UUID as one.
_EXTENSION = b"ARROW:extension:name"
# A pandas period is stored as how many of its unit have passed since 1970: NumPy's unit, and how many make one.
_PERIODS = {"Y-DEC": ("Y", 1), "A-DEC": ("Y", 1), "Q-DEC": ("M", 3), "M": ("M", 1), "D": ("D", 1), "W-SUN": ("D", 7)}
_PERIODS |= {"h": ("h", 1), "H": ("h", 1), "min": ("m", 1), "T": ("m", 1), "s": ("s", 1), "S": ("s", 1)}
_FIRST_WEEK_DAY = -10  # Week 0 began this many days from 1970-01-01.


def index_columns(schema: pa.Schema) -> frozenset[str]:
    """Return the columns in which pandas, Dask or fastparquet has stored an index, or described one."""
    with suppress(ValueError, KeyError, TypeError):
        stored = (name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str))
        return frozenset([*stored, *range_indexes(schema.metadata)])
    return frozenset()


def range_indexes(metadata: Mapping[bytes, bytes] | None, rows: int | None = None) -> dict[str, range]:
    """Return each named index that pandas has stored only as its start, stop and step.

    If the table's `rows` are given, an index of another length is stale, and is left out.
    """
    if not metadata or b'"range"' not in metadata.get(b"pandas", b""):
        return {}
    with suppress(ValueError, KeyError, TypeError):
        described = json.loads(metadata[b"pandas"])
        columns = {column["name"] for column in described["columns"]}
        indexes = [index for index in described["index_columns"] if isinstance(index, dict) and index["name"]]
        ranges = {}
        for index in indexes:
            name = str(index["name"])
            values = range(index["start"], index["stop"], index["step"])
            is_stale = rows is not None and len(values) != rows
            if name not in columns and not is_stale:
                ranges[name] = values
        return ranges
    return {}


def with_ranges(frame: pl.DataFrame, ranges: Mapping[str, range], first_row: int = 0) -> pl.DataFrame:
    """Add to some consecutive rows of a table their part of its `range_indexes`."""
    if not ranges:
        return frame
    rows = slice(first_row, first_row + frame.height)
    return frame.hstack([pl.Series(name, values[rows], pl.Int64) for name, values in ranges.items()])


def has_foreign_types(schema: pa.Schema) -> bool:
    """Tell whether a table has a type that Polars lacks or misreads, and so must go through `to_polars`."""
    return any(map(_is_foreign, schema))


def to_polars(table: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    """Convert an Arrow table with columns of any type."""
    if not has_foreign_types(table.schema):
        return pl.DataFrame(table)
    columns = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        columns[field.name] = _converted(field, column) if _is_foreign(field) else column
    return pl.DataFrame(columns)


def _extension_of(field: pa.Field) -> str | None:
    """Return the name of a field's extension type, whether or not the library that defines it has been imported."""
    name: str | None = getattr(field.type, "extension_name", None)
    if not name and field.metadata:
        name = field.metadata.get(_EXTENSION, b"").decode()
    return name or None


def _is_foreign(field: pa.Field) -> bool:
    kind = field.type
    if pa.types.is_timestamp(kind):
        return bool(_OFFSET.fullmatch(kind.tz or ""))
    return (
        pa.types.is_decimal256(kind)
        or pa.types.is_run_end_encoded(kind)
        or pa.types.is_interval(kind)
        or pa.types.is_union(kind)
        or kind == _UUID
        or _extension_of(field) is not None
    )


def _converted(field: pa.Field, values: pa.Array | pa.ChunkedArray) -> pl.Series:
    """Convert a column of a foreign type."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    values = getattr(values, "storage", values)  # What an extension type wraps.
    extension = _extension_of(field)
    if extension == "pandas.period":
        return _period_starts(values, _frequency_of(field))
    if values.type == _UUID:
        return _uuids_as_text(values)
    if pa.types.is_timestamp(values.type) and (offset := _OFFSET.fullmatch(values.type.tz or "")):
        return _times_as_text(values, offset)
    if pa.types.is_decimal256(values.type):
        return pl.Series(values.cast(pa.float64() if values.type.scale else pa.string()))
    if pa.types.is_run_end_encoded(values.type):
        from pyarrow import compute

        return pl.Series(compute.run_end_decode(values))
    return pl.Series(values) if extension else _opaque(len(values))


def _uuids_as_text(values: pa.Array) -> pl.Series:
    encoded = values.dictionary_encode()
    texts = pa.array([str(uuid.UUID(bytes=value)) for value in encoded.dictionary.to_pylist()], pa.string())
    return pl.Series(texts.take(encoded.indices))


def _times_as_text(values: pa.Array, offset: re.Match[str]) -> pl.Series:
    """Write times whose zone is a fixed offset as text, which keeps both their clock and their instant."""
    sign, hours, minutes = offset.groups()
    shift = 60 * int(hours) + int(minutes)
    if sign == "-":
        shift = -shift
    in_utc = pl.Series(values.cast(pa.timestamp(values.type.unit)))
    on_the_clock = in_utc.dt.offset_by(f"{shift}m")
    return on_the_clock.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + offset.group()


def _opaque(rows: int) -> pl.Series:
    """Make a column that is skipped if it is not used, and refused if it is."""
    return pl.Series(dtype=pl.List(pl.Null)).clear(rows)


def _frequency_of(field: pa.Field) -> str:
    """Return the frequency of a pandas period: from its type if pandas has been imported, or else from its metadata."""
    frequency: str | None = getattr(field.type, "freq", None)
    return frequency or json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"]


def _period_starts(ordinals: pa.Array, frequency: str) -> pl.Series:
    """Convert the numbers that pandas stores for periods to the dates or times at which those begin."""
    if frequency not in _PERIODS:  # Such as a fiscal quarter, which pandas can spell.
        with suppress(ImportError):
            import pandas as pd

            numbers = ordinals.fill_null(pd.NaT.value).to_numpy()
            return pl.Series(pa.array(pd.PeriodIndex.from_ordinals(numbers, freq=frequency).start_time))
        return _opaque(len(ordinals))
    unit, units_per_period = _PERIODS[frequency]
    units_since_1970 = ordinals.fill_null(0).to_numpy() * units_per_period
    if frequency == "W-SUN":
        units_since_1970 += _FIRST_WEEK_DAY
    result_type = "datetime64[D]" if unit in ("Y", "M", "D") else "datetime64[us]"
    starts = units_since_1970.astype(f"datetime64[{unit}]").astype(result_type)
    return pl.Series(pa.array(starts, mask=np.asarray(ordinals.is_null())))
