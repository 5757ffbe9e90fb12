"""The values of a frame's columns, as Parquet stores them: plain, or as a dictionary and whole-byte places in it."""

import struct
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from fastscore.kernels import encoding
from fastscore.kernels.columns import BYTES, FLOAT64, ROWS, TEXT, TYPE, VALIDITY
from fastscore.kernels.gathering import gather_column
from fastscore.kernels.jit import Ids, Ints
from fastscore.kernels.texts import VIEW_BYTES
from fastscore.runtime.allocation import empty, scratch
from fastscore.runtime.buffers import Chunks, frame_addresses
from fastscore.runtime.factorizing import factorize_text
from fastscore.runtime.frames import frame_of

Buffer = bytes | memoryview

_ZERO, _MINUS_ZERO = struct.pack("<d", 0.0), struct.pack("<d", -0.0)


class EncodedColumn(NamedTuple):
    """One column of a row group."""

    presence: Buffer | None  # A bit for each row that is not null, unless all of them are.
    present: int  # How many they are.
    plain: Buffer  # All their values or, if there are `places`, the distinct ones.
    plain_count: int
    places: Buffer | None  # Each value's place among the distinct ones.
    bounds: tuple[bytes, bytes] | None  # The lowest and the highest value, if they are wanted.


def place_bytes(distinct: int) -> int:
    """Return the size of a place in a dictionary of so many values."""
    return 1 if distinct <= encoding.PLACES_IN_A_BYTE else 2


def encode_columns(frame: pl.DataFrame, *, has_bounds: bool) -> list[EncodedColumn]:
    """Encode a frame that has rows, and only booleans, text and numbers of 4 or 8 bytes. No float may be NaN."""
    frame = frame_of(frame.rechunk().get_columns())  # A constant column has no buffer until it is a series.
    with frame_addresses(frame) as table:
        with_nulls = int(np.count_nonzero(table[:, VALIDITY]))
        room = empty((4 * frame.height + 64) * frame.width + 8 * frame.height * with_nulls, np.uint8)
        space = scratch((1 << encoding.INDEX_BITS, np.uint16), (encoding.MOST_DICTIONARY_VALUES, np.int64))
        reports = np.zeros((frame.width, encoding.REPORT_FIELDS), np.int64)
        encoding.encode_numbers(table, has_bounds, encoding.DictionarySpace(*space), room, reports)
    return [
        _encode_text(column.alias(""), has_bounds=has_bounds)
        if line[TYPE] == TEXT
        else _as_reported(column, line, report, room, has_bounds=has_bounds)
        for column, line, report in zip(frame.get_columns(), table.tolist(), reports.tolist(), strict=True)
    ]


def _as_reported(
    column: pl.Series, line: list[int], report: list[int], room: object, *, has_bounds: bool
) -> EncodedColumn:
    """Make a column from its line in the table of addresses, and what the kernel says of it."""

    def buffer(field: int, bits: int) -> Buffer:
        """Return the bytes at an address of the report. They keep alive both things that they may lie in."""
        return memoryview(pa.foreign_buffer(report[field], -(-bits // 8), (column, room))).cast("B") if bits else b""

    size, present, count = line[BYTES], report[encoding.PRESENT], report[encoding.COUNT]
    bounds = None
    if has_bounds and present and not size:
        bounds = bytes([column.all()]), bytes([column.any()])
    elif has_bounds and present:
        lowest, highest = (struct.pack("<q", report[field])[:size] for field in (encoding.LOWEST, encoding.HIGHEST))
        if line[TYPE] == FLOAT64:  # The format has a zero's sign point outwards.
            lowest = _MINUS_ZERO if lowest == _ZERO else lowest
            highest = _ZERO if highest == _MINUS_ZERO else highest
        bounds = lowest, highest
    return EncodedColumn(
        presence=buffer(encoding.PRESENCE, line[ROWS]) if line[VALIDITY] else None,
        present=present,
        plain=buffer(encoding.PLAIN, count * (8 * size or 1)),
        plain_count=count,
        places=buffer(encoding.PLACES, 8 * place_bytes(count) * present) if report[encoding.PLACES] else None,
        bounds=bounds,
    )


def _encode_text(text: pl.Series, *, has_bounds: bool) -> EncodedColumn:
    presence = None
    if text.has_nulls():
        presence = np.packbits(text.is_not_null().to_numpy(), bitorder="little").data
        text = text.drop_nulls()
    if text.is_empty():
        return EncodedColumn(presence, present=0, plain=b"", plain_count=0, places=None, bounds=None)
    bounds = (str(text.min()).encode(), str(text.max()).encode()) if has_bounds else None
    with Chunks(text) as chunks:
        numbered = factorize_text(chunks.copy(), 0)
        most_distinct = min(len(text) // encoding.LEAST_ROWS_PER_VALUE, encoding.MOST_DICTIONARY_VALUES)
        if numbered and len(numbered.firsts) <= most_distinct:
            rows = numbered.firsts
            places = numbered.ids.astype(f"u{place_bytes(len(rows))}").view(np.uint8).data
        else:
            rows, places = np.arange(len(text), dtype=np.int32), None
        return EncodedColumn(presence, len(text), _plain_text(chunks, rows), len(rows), places, bounds)


def _plain_text(chunks: Ints, rows: Ids) -> Buffer:
    """Encode the texts in some rows of a column, each after its length."""
    views = empty(2 * len(rows), np.int64)
    long_bytes = gather_column(chunks, 0, rows, views.view(np.uint8))
    room = empty(long_bytes + views.nbytes + VIEW_BYTES, np.uint8)
    return room[: encoding.write_texts(views, room)].data
