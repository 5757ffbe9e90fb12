"""Newline-delimited JSON. Every value is read as text, so keys keep their digits."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import InputError
from fastscore.tables.locating.streams import TextStream
from fastscore.tables.source import SAMPLE_ROWS, Piece, PieceRequest, Source, check_header

BLOCK_BYTES = 8_000_000


class _JsonLines(NamedTuple):
    """Some whole lines of the file."""

    text: bytes
    offset: int  # Where they begin in the file's text.


class NdjsonSource(Source):
    """One file with an object on each line."""

    format = "NDJSON"

    def __init__(self, stream: TextStream) -> None:
        self.label = stream.label
        self._stream = stream
        names = self._field_names()
        check_header(names, self.label)
        self.sample = self._read(_JsonLines(stream.head(), offset=0), names).head(SAMPLE_ROWS)

    def _field_names(self) -> list[str]:
        """List the fields as they first appear. One may do so on the last line, so this reads the whole file."""
        names: dict[str, None] = {}
        for lines, _ in self._blocks(BLOCK_BYTES):
            try:
                names |= dict.fromkeys(pl.scan_ndjson(lines.text, infer_schema_length=None).collect_schema())
            except pl.exceptions.PolarsError:
                for record in self._objects(lines):
                    names |= dict.fromkeys(record)
        return list(names)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield blocks of whole lines."""
        block_bytes = min(max(request.piece_bytes // 6, 4096), BLOCK_BYTES)
        for lines, share in self._blocks(block_bytes):
            yield Piece(partial(self._read, lines, request.columns), partial(self._locate, lines), share)

    def _blocks(self, size: int) -> Iterator[tuple[_JsonLines, float]]:
        """Yield each block that is not blank, with its share of the file."""
        offset = 0
        progress = 0.0
        for block in self._stream.blocks(size):
            if not block.text.isspace():
                yield _JsonLines(block.text, offset), block.progress - progress
            offset += len(block.text)
            progress = block.progress

    def _read(self, lines: _JsonLines, columns: Sequence[str]) -> pl.DataFrame:
        schema = dict.fromkeys(columns, pl.String)
        with suppress(pl.exceptions.PolarsError):
            return pl.read_ndjson(lines.text, schema=schema)
        records = self._objects(lines)
        return pl.DataFrame({name: _texts_of(records, name) for name in columns}, schema)

    def _objects(self, lines: _JsonLines) -> list[dict[str, object]]:
        """Parse lines in Python. That is slower than Polars, but reads NaN and any integer, and finds a bad line."""
        filled = [line for line in lines.text.split(b"\n") if line.strip()]
        records = []
        for row, line in enumerate(filled):
            try:
                record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                place = self._locate(lines, row)
                raise InputError(f"In {place}: it is not one whole JSON object. The file is cut short, or not NDJSON.")
            records.append(record)
        return records

    def _locate(self, lines: _JsonLines, row: int) -> str:
        """Name the line that holds a row of a block. A blank line holds no row."""
        line_of_row = [number for number, line in enumerate(lines.text.split(b"\n")) if line.strip()]
        return f"{self.label}, line {self._stream.line_at(lines.offset) + line_of_row[row]}"


def _texts_of(records: list[dict[str, object]], name: str) -> list[str | None]:
    """Return one field of some records. A value that is not text is written as JSON."""
    values = (record.get(name) for record in records)
    return [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
