"""The files of Stata, SPSS and SAS, which pyreadstat reads in chunks. Their declared missing values are nulls."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.extras import from_extra
from fastscore.tables.formats.statistical_times import conversion_for
from fastscore.tables.locating.files import File
from fastscore.tables.source import SAMPLE_ROWS, Piece, PieceRequest, Source, damaged, row_of, sentence

BYTES_PER_PARSED_VALUE = 64  # Each is a Python object on its way.
TRANSPORT_CARD = 80  # A SAS transport file is made of cards of so many bytes.


class Package(NamedTuple):
    """One of the formats."""

    name: str
    signature: bytes
    reader: str  # The name of pyreadstat's function.


PACKAGES = (
    Package("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0", "read_dta"),
    Package("SPSS", rb"\$FL[23]@", "read_sav"),
    Package("SAS", rb"\0{12}\xc2\xea\x81\x60", "read_sas7bdat"),
    Package("SAS transport", rb"HEADER RECORD\*", "read_xport"),
)


def package_of(file: File) -> Package | None:
    """Tell a file's format by its first bytes."""
    with file.open() as raw:
        start = raw.read(16)
    return next((package for package in PACKAGES if re.match(package.signature, start)), None)


class StatisticsSource(Source):
    """One such file. A labelled value is read as its code."""

    def __init__(self, file: File, package: Package, label: str, encoding: str | None) -> None:
        self.label = label
        self.format = package.name
        self._file = file
        self._reader = package.reader
        self._options: dict[str, Any] = {"encoding": encoding, "output_format": "polars"}
        self._options["disable_datetime_conversion"] = True  # It knows few formats, and cuts a duration to a day.
        _, described = self._read(metadataonly=True)
        self._rows: int | None = described.number_rows
        self._stored_types: dict[str, str] = described.readstat_variable_types
        self._formats: dict[str, str] = {name: shown or "" for name, shown in described.original_variable_types.items()}
        if package.reader == "read_xport":
            _check_transport_file(file, label, row_bytes=sum(described.variable_storage_width.values()))
        self.sample = self._rows_from(0, SAMPLE_ROWS, described.column_names)

    def pieces(self, request: PieceRequest) -> Iterator[Piece]:
        """Yield the rows in chunks. The library holds Python's lock, so no other thread could share the work."""
        columns = list(request.columns) or self.sample.columns[:1]
        step = max(request.piece_bytes // (BYTES_PER_PARSED_VALUE * len(columns)), SAMPLE_ROWS)
        first_row = 0
        while (frame := self._rows_from(first_row, step, columns)).height:
            share = frame.height / self._rows if self._rows else 0.0
            yield Piece(frame.clone, partial(row_of, self.label, first_row), share)
            first_row += frame.height
        if self._rows and first_row != self._rows:
            raise damaged(self.label, f"a {self.format} file")

    def _rows_from(self, first_row: int, rows: int, columns: Sequence[str]) -> pl.DataFrame:
        frame, _ = self._read(row_offset=first_row, row_limit=rows, usecols=list(columns))
        return pl.DataFrame([self._as_declared(frame[name].alias(""), name).alias(name) for name in columns])

    def _read(self, **options: object) -> tuple[pl.DataFrame, Any]:
        library = from_extra("pyreadstat", "statistics", f"Reading {self.label}, a {self.format} file,")
        with self._file.open() as raw:
            try:
                frame, described = getattr(library, self._reader)(raw, **self._options, **options)
            except UnicodeError:
                raise InputError(f"{sentence(self.label)} has text that is not UTF-8. Name its --encoding.") from None
            except (library.ReadstatError, library.PyreadstatError) as error:
                if "encoding" in str(error):
                    raise InputError(f"The text of {self.label} cannot be decoded. Name its --encoding.") from None
                raise damaged(self.label, f"a {self.format} file") from None
        return frame, described

    def _as_declared(self, values: pl.Series, name: str) -> pl.Series:
        """Give a column the type that the file declares, where the library has lost that."""
        stored_type = self._stored_types[name]
        if stored_type == "string":
            return values.cast(pl.String)
        if convert := conversion_for(self.format, self._formats[name]):
            try:
                return pl.select(convert(pl.lit(values.cast(pl.Float64)))).to_series()
            except pl.exceptions.PolarsError:
                message = f"In {self.label}, column {quoted(name)} is shown as dates, but has a number that is none."
                raise InputError(message) from None
        if stored_type == "float":  # Its 0.1 is then 0.1.
            return values.cast(pl.Float32)
        return values.cast(pl.Float64) if values.dtype == pl.Null else values


def _check_transport_file(file: File, label: str, row_bytes: int) -> None:
    """Refuse a file with several tables, or that ends inside a row. It states no length, so the library cannot tell."""
    row_starts = []
    with file.open() as raw:
        offset = 0
        while cards := raw.read(TRANSPORT_CARD << 16):
            headers = re.finditer(rb"HEADER RECORD\*{7}OBS", cards)
            row_starts += [offset + header.start() + TRANSPORT_CARD for header in headers]
            offset += len(cards)
        if len(row_starts) > 1:
            raise InputError(f"{sentence(label)} holds several tables. Export the one that you mean by itself.")
        raw.seek(file.size - (file.size - sum(row_starts)) % max(row_bytes, 1))
        if file.size % TRANSPORT_CARD or raw.read().strip(b" \0"):
            raise damaged(label, "a SAS transport file")
