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

_HEAD_BYTES = 1 << 22  # How much of a sheet's text is searched for its header.


def open_workbook(file: File, label: str, open_options: OpenOptions) -> DelimitedSource:
    """Open the one sheet of a workbook that has the key columns."""
    openpyxl = from_extra("openpyxl", "xlsx", f"Reading {label}")
    open_options = replace(open_options, reading=replace(open_options.reading, separator=","))
    with file.open() as raw:
        try:
            book = openpyxl.load_workbook(raw, data_only=True)  # A read-only sheet knows no merged cells.
            sheets = {sheet.title: _as_csv(sheet, open_options.key_names) for sheet in book.worksheets}
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError):
            raise damaged(label, "a workbook") from None
    text = _text_of_table(sheets, label, open_options)
    text_file = File(name=file.name, size=len(text), open=partial(io.BytesIO, text))
    source = DelimitedSource(TextStream(text_file, label, "utf-8"), open_options)
    source.format = "xlsx"
    return source


def _text_of_table(sheets: dict[str, bytes], label: str, open_options: OpenOptions) -> bytes:
    """Choose the sheet with the key columns, or else the first that is not empty, and return its text."""
    headers = {title: find_header(text[:_HEAD_BYTES], open_options) for title, text in sheets.items()}
    filled = [title for title, header in headers.items() if header]
    with_keys = [title for title, header in headers.items() if header and header.has_keys]
    if len(with_keys) > 1:
        raise InputError(
            f"{sentence(label)} has the table on several sheets: {first_few(with_keys)}. Save one on its own."
        )
    titles = with_keys or filled
    return sheets[titles[0]] if titles else b""


def _as_csv(sheet: Any, keys: Sequence[str]) -> bytes:
    rows = [list(row) for row in sheet.iter_rows(values_only=True)]
    for merged in sheet.merged_cells.ranges:
        _fill_down(rows, merged, keys)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _fill_down(rows: list[list[Any]], merged: Any, keys: Sequence[str]) -> None:
    """Copy the value of merged cells to every row that they span, unless it is a count, which stands only once."""
    column = merged.min_col - 1  # A sheet numbers its rows and columns from 1.
    top_row, *lower_rows = rows[merged.min_row - 1 : merged.max_row]
    possible_headers = rows[: min(merged.min_row, LINES_SEARCHED)]
    is_key = any(find_column(str(row[column]), keys) for row in possible_headers)
    if is_key or not isinstance(top_row[column], int | float):
        for row in lower_rows:
            row[column] = top_row[column]
