"""Libraries' stand-ins for the parts of the engine that are written by hand."""

import io

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from fastscore.runtime.factorizing import FactorIndices


def factorize_by_polars(frame: pl.DataFrame) -> FactorIndices:
    """`factorize_indices`, with a lazy window over the keys."""
    if not frame.width or not frame.height:
        return FactorIndices(np.zeros(frame.height, np.int32), np.zeros(min(frame.height, 1), np.int32))
    keyed = pl.DataFrame({str(position): key for position, key in enumerate(frame)})
    first = keyed.lazy().with_row_index().select(pl.first("index").over(keyed.columns)).collect().to_series().to_numpy()
    is_first = first == np.arange(len(first), dtype=np.uint32)
    return FactorIndices(
        (is_first.cumsum(dtype=np.int32) - np.int32(1))[first], np.flatnonzero(is_first).astype(np.int32)
    )


def write_by_polars(compression: str, frame: pl.DataFrame, *, has_statistics: bool) -> list[memoryview]:
    """`plain_parquet.encode`."""
    frame.write_parquet(file := io.BytesIO(), compression=compression, statistics=has_statistics)
    return [file.getbuffer()]


def split_by_polars(source, text: bytes, offset: int, columns: list[str], numbers: frozenset[str]) -> pl.DataFrame:
    """`DelimitedSource._read`, for records. It would take a line that is cut short for one with blanks."""
    names = source.sample.columns
    query = pl.scan_csv(text, has_header=False, schema=dict.fromkeys(names, pl.String))
    return query.select(columns).collect()


def split_by_pyarrow(source, text: bytes, offset: int, columns: list[str], numbers: frozenset[str]) -> pl.DataFrame:
    """The same. It refuses such a line, as we do."""
    reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text), column_names=source.sample.columns)
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()), include_columns=columns)
    return pl.DataFrame(pyarrow.csv.read_csv(pa.BufferReader(text), reading, convert_options=types))
