"""An xlsx workbook, read as the text of its sheet so that one set of rules serves both."""

import csv
import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fastscore.core.errors import InputError, first_few
from fastscore.core.extras import from_extra
from fastscore.tables.formats.delimited import DelimitedSource
from fastscore.tables.formats.header import LINES_SEARCHED, find_header
from fastscore.tables.locating.files import File
from fastscore.tables.locating.streams import TextStream
from fastscore.tables.source import OpenOptions, damaged, find_column, sentence


def open_workbook(file: File, label: str, open_options: OpenOptions) -> DelimitedSource:
    """The one sheet that has the key columns."""
    openpyxl = from_extra("openpyxl", "xlsx", f"Reading {label}")
    open_options = replace(open_options, reading=replace(open_options.reading, separator=","))
    with file.open() as raw:
        try:
            book = openpyxl.load_workbook(raw, data_only=True)  # A read-only sheet knows no merged cells.
            sheets = {sheet.title: _as_csv(sheet, open_options.key_names) for sheet in book.worksheets}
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


def _as_csv(sheet: Any, keys: Sequence[str]) -> bytes:
    rows = [list(row) for row in sheet.iter_rows(values_only=True)]
    for merged in sheet.merged_cells.ranges:  # A label stands for every row that it spans, but a count only once.
        column, (first, *rest) = merged.min_col - 1, rows[merged.min_row - 1 : merged.max_row]
        is_key = any(find_column(str(row[column]), keys) for row in rows[: min(merged.min_row, LINES_SEARCHED)])
        for row in rest if is_key or not isinstance(first[column], int | float) else ():
            row[column] = first[column]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
