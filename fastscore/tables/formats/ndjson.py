"""Newline-delimited JSON. Every value is read as text, so keys keep their digits."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import polars as pl

from fastscore.core.errors import InputError
from fastscore.tables.locating.streams import TextStream
from fastscore.tables.source import SAMPLE_ROWS, Piece, Request, Source, check_header

BLOCK_BYTES = 8_000_000


class NdjsonSource(Source):
    """One file with an object on each line."""

    format = "NDJSON"

    def __init__(self, stream: TextStream) -> None:
        self.label, self._stream = stream.label, stream
        names: dict[str, None] = {}
        for text, offset, _ in self._blocks(BLOCK_BYTES):  # A field may first appear on the last line.
            try:
                names |= dict.fromkeys(pl.scan_ndjson(text, infer_schema_length=None).collect_schema())
            except pl.exceptions.PolarsError:
                names |= {name: None for record in self._objects(text, offset) for name in record}
        check_header(list(names), self.label)
        self.sample = self._read(stream.head(), 0, list(names)).head(SAMPLE_ROWS)

    def pieces(self, request: Request) -> Iterator[Piece]:
        """Blocks of whole lines."""
        for text, offset, share in self._blocks(min(max(request.piece_bytes // 6, 4096), BLOCK_BYTES)):
            yield Piece(partial(self._read, text, offset, request.columns), partial(self._locate, text, offset), share)

    def _blocks(self, size: int) -> Iterator[tuple[bytes, int, float]]:
        offset, done = 0, 0.0
        for text, progress in self._stream.blocks(size):
            if not text.isspace():
                yield text, offset, progress - done
            offset, done = offset + len(text), progress

    def _read(self, text: bytes, offset: int, columns: Sequence[str]) -> pl.DataFrame:
        schema = dict.fromkeys(columns, pl.String)
        with suppress(pl.exceptions.PolarsError):
            return pl.read_ndjson(text, schema=schema)
        records = self._objects(text, offset)  # Slower, but it reads NaN and any integer, and finds the bad line.
        return pl.DataFrame({name: [_as_text(record.get(name)) for record in records] for name in columns}, schema)

    def _objects(self, text: bytes, offset: int) -> list[dict[str, object]]:
        records = []
        for row, line in enumerate(line for line in text.split(b"\n") if line.strip()):
            try:
                record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                place = self._locate(text, offset, row)
                raise InputError(f"In {place}: it is not one whole JSON object. The file is cut short, or not NDJSON.")
            records.append(record)
        return records

    def _locate(self, text: bytes, offset: int, row: int) -> str:
        filled = [number for number, line in enumerate(text.split(b"\n")) if line.strip()]
        return f"{self.label}, line {self._stream.line_at(offset) + filled[row]}"


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
