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
_UUID = pa.binary(16)  # Which not every writer marks as one.
_EXTENSION = b"ARROW:extension:name"
# A pandas period is stored as how many of its unit have passed since 1970: NumPy's unit, and how many make one.
_PERIODS = {"Y-DEC": ("Y", 1), "A-DEC": ("Y", 1), "Q-DEC": ("M", 3), "M": ("M", 1), "D": ("D", 1), "W-SUN": ("D", 7)}
_PERIODS |= {"h": ("h", 1), "H": ("h", 1), "min": ("m", 1), "T": ("m", 1), "s": ("s", 1), "S": ("s", 1)}
_FIRST_WEEK_DAY = -10  # Week 0 began this many days from 1970-01-01.


def index_columns(schema: pa.Schema) -> frozenset[str]:
    """The columns in which pandas, Dask or fastparquet has stored an index, or described one."""
    with suppress(ValueError, KeyError, TypeError):
        stored = (name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str))
        return frozenset([*stored, *range_indexes(schema.metadata)])
    return frozenset()


def range_indexes(metadata: Mapping[bytes, bytes] | None, rows: int | None = None) -> dict[str, range]:
    """The named index that pandas stores only as its start, stop and step. It is stale if it is not so many rows."""
    if not metadata or b'"range"' not in metadata.get(b"pandas", b""):
        return {}
    with suppress(ValueError, KeyError, TypeError):
        described = json.loads(metadata[b"pandas"])
        columns = {column["name"] for column in described["columns"]}
        indexes = [index for index in described["index_columns"] if isinstance(index, dict) and index["name"]]
        ranges = {str(index["name"]): range(index["start"], index["stop"], index["step"]) for index in indexes}
        return {name: values for name, values in ranges.items() if name not in columns and rows in (None, len(values))}
    return {}


def with_ranges(frame: pl.DataFrame, ranges: Mapping[str, range], first_row: int = 0) -> pl.DataFrame:
    """Some consecutive rows of a table, with their part of its `range_indexes`."""
    parts = {name: values[first_row : first_row + frame.height] for name, values in ranges.items()}
    return frame.hstack([pl.Series(name, values, pl.Int64) for name, values in parts.items()]) if ranges else frame


def _extension_of(field: pa.Field) -> str | None:
    """Its name, whether or not its own library has been imported."""
    return getattr(field.type, "extension_name", None) or (field.metadata or {}).get(_EXTENSION, b"").decode() or None


def _is_foreign(field: pa.Field) -> bool:
    kind = field.type
    if pa.types.is_timestamp(kind):
        return bool(_OFFSET.fullmatch(kind.tz or ""))
    is_lacking = pa.types.is_decimal256(kind) or pa.types.is_run_end_encoded(kind) or pa.types.is_interval(kind)
    return is_lacking or pa.types.is_union(kind) or kind == _UUID or _extension_of(field) is not None


def has_foreign_types(schema: pa.Schema) -> bool:
    """Whether a table must go through `to_polars`."""
    return any(map(_is_foreign, schema))


def to_polars(table: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    """Any Arrow table."""
    if not has_foreign_types(table.schema):
        return pl.DataFrame(table)
    return pl.DataFrame(
        {
            field.name: _converted(field, column) if _is_foreign(field) else column
            for field, column in zip(table.schema, table.columns, strict=True)
        }
    )


def _converted(field: pa.Field, values: pa.Array | pa.ChunkedArray) -> pl.Series:
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    extension, values = _extension_of(field), getattr(values, "storage", values)
    if extension == "pandas.period":
        described = getattr(field.type, "freq", None) or json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"]
        return _period_starts(values, described)
    if values.type == _UUID:
        found = values.dictionary_encode()
        texts = pa.array([str(uuid.UUID(bytes=own)) for own in found.dictionary.to_pylist()], pa.string())
        return pl.Series(texts.take(found.indices))
    if pa.types.is_timestamp(values.type) and (offset := _OFFSET.fullmatch(values.type.tz or "")):
        minutes = int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3]))
        clock = pl.Series(values.cast(pa.timestamp(values.type.unit))).dt.offset_by(f"{minutes}m")
        return (
            clock.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + offset[0]
        )  # As text, it keeps both its clock and its instant.
    if pa.types.is_decimal256(values.type):
        return pl.Series(values.cast(pa.float64() if values.type.scale else pa.string()))
    if pa.types.is_run_end_encoded(values.type):
        return pl.Series(pa.compute.run_end_decode(values))
    return pl.Series(values) if extension else _opaque(len(values))


def _opaque(rows: int) -> pl.Series:
    """A column that is skipped if it is not used, and refused if it is."""
    return pl.Series(dtype=pl.List(pl.Null)).clear(rows)


def _period_starts(ordinals: pa.Array, frequency: str) -> pl.Series:
    if frequency not in _PERIODS:  # Such as a fiscal quarter, which pandas can spell.
        with suppress(ImportError):
            import pandas as pd

            numbers = ordinals.fill_null(pd.NaT.value).to_numpy()
            return pl.Series(pa.array(pd.PeriodIndex.from_ordinals(numbers, freq=frequency).start_time))
        return _opaque(len(ordinals))
    unit, length = _PERIODS[frequency]
    steps = ordinals.fill_null(0).to_numpy() * length + _FIRST_WEEK_DAY * (frequency == "W-SUN")
    starts = steps.astype(f"datetime64[{unit}]").astype("datetime64[D]" if unit in "YMD" else "datetime64[us]")
    return pl.Series(pa.array(starts, mask=np.asarray(ordinals.is_null())))
