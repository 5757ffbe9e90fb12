"""An xlsx workbook, read as the text of its sheet so that one set of rules serves both."""

import csv
import io
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from typing import Any

from fastscore.core.errors import InputError, first_few
from fastscore.core.extras import from_extra
from fastscore.tables.delimited import DelimitedSource
from fastscore.tables.files import File
from fastscore.tables.header import find_header
from fastscore.tables.source import OpenOptions, damaged, sentence
from fastscore.tables.streams import TextStream


def open_workbook(file: File, label: str, open_options: OpenOptions) -> DelimitedSource:
    """The one sheet that has the key columns."""
    openpyxl = from_extra("openpyxl", "xlsx", f"Reading {label}")
    open_options = replace(open_options, reading=replace(open_options.reading, separator=","))
    with file.open() as raw:
        try:
            book = openpyxl.load_workbook(raw, read_only=True, data_only=True)
            sheets = {sheet.title: _as_csv(sheet) for sheet in book.worksheets}
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError):
            raise damaged(label, "a workbook") from None
    headers = {title: find_header(text[: 1 << 22], open_options) for title, text in sheets.items()}
    filled = [title for title, header in headers.items() if header]
    tables = [title for title, header in headers.items() if header and header.has_keys]
    if len(tables) > 1:
        raise InputError(
            f"{sentence(label)} has the table on several sheets: {first_few(tables)}. Save one on its own."
        )
    text = next((sheets[title] for title in tables or filled), b"")
    source = DelimitedSource(
        TextStream(File(file.name, len(text), partial(io.BytesIO, text)), label, "utf-8"), open_options
    )
    source.format = "xlsx"
    return source


def _as_csv(sheet: Any) -> bytes:
    sheet.reset_dimensions()  # Some writers understate them, which would drop cells.
    rows = list(sheet.iter_rows(values_only=True))
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue().encode()
