"""Writing sheets a row at a time, within Excel's limits."""

import datetime as dt
import math
import tempfile
import textwrap
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from fastscore.core.errors import printable

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384
MOST_LETTERS = 32_767  # Of a cell, in the units of UTF-16.
MOST_EXACT = 10**15  # A spreadsheet keeps 15 digits, so a longer code has to be text.
FIRST_DAY = dt.date(1900, 3, 1)  # Excel has no day before 1900, and miscounts that year's February.
LINE_HEIGHT = 1.35  # In points, for each point of a font.
MOST_HEIGHT = 409
_REDIRECTING = threading.Lock()

Row = Sequence[object]


class Styled(NamedTuple):
    """A cell's value, and how it looks."""

    value: object
    is_bold: bool = False
    size: int = 11
    colour: str | None = None
    number_format: str | None = None


class Sentence(NamedTuple):
    """A row whose one text wraps across all the sheet's columns."""

    text: Styled


def cut_note(name: str, lines: int) -> str | None:
    """Say that a table is too long for its sheet, if it is. The heading and this note take a row each."""
    if lines < MOST_ROWS:
        return None
    return f"Cut: these are the first {MOST_ROWS - 2:,} of the {lines:,} lines of {name}. Its folder has all."


class Book:
    """A workbook whose sheets wait in a `folder` until it is saved."""

    def __init__(self, openpyxl: ModuleType, folder: Path) -> None:
        self._openpyxl = openpyxl
        self._folder = folder
        self.workbook = openpyxl.Workbook(write_only=True)

    def add_table(self, title: str, widths: dict[str, int], rows: Iterable[Row], lines: int) -> None:
        """Add a sheet that has a column for each of `widths`, and so many lines."""
        sheet = self._new_sheet(title, widths.values())
        sheet.freeze_panes = "A2"
        with _temporary_files_in(self._folder):
            self._append(sheet, [Styled(name, is_bold=True) for name in widths])
        note = cut_note(title, lines)
        for row in islice(rows, MOST_ROWS - 2 if note else None):
            self._append(sheet, row)
        if note:
            self._append(sheet, [note])

    def add_text(self, title: str, widths: Sequence[int], rows: Sequence[Row | Sentence]) -> None:
        """Add a sheet to be read from top to bottom, which prints on the width of one page."""
        sheet = self._new_sheet(title, widths)
        sheet.sheet_view.showGridLines = False
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.page_setup.fitToHeight = 0
        last_column = self._openpyxl.utils.get_column_letter(len(widths))
        for number, row in enumerate(rows, 1):
            if isinstance(row, Sentence):
                sheet.merged_cells.add(f"A{number}:{last_column}{number}")
            sheet.row_dimensions[number].height = _height_of(
                row, [sum(widths)] if isinstance(row, Sentence) else widths
            )
        with _temporary_files_in(self._folder):
            self._append(sheet, rows[0])
        for row in rows[1:]:
            self._append(sheet, row)

    def _new_sheet(self, title: str, widths: Iterable[int]) -> Any:
        sheet = self.workbook.create_sheet(title)
        for number, width in enumerate(islice(widths, MOST_COLUMNS), 1):
            sheet.column_dimensions[self._openpyxl.utils.get_column_letter(number)].width = width
        return sheet

    def _append(self, sheet: Any, row: Row) -> None:
        sheet.append([self._cell(sheet, value) for value in row[:MOST_COLUMNS]])

    def _cell(self, sheet: object, value: object) -> Any:
        if isinstance(value, Styled):
            return self._styled_cell(sheet, value)
        if not _must_be_text(value):
            return value
        text = printable(value, keeps_lines=True).encode("utf-16-le")[: 2 * MOST_LETTERS]
        cell = self._openpyxl.cell.WriteOnlyCell(sheet, text.decode("utf-16-le", errors="ignore"))
        cell.data_type = "s"  # Whatever it starts with, it is no formula.
        return cell

    def _styled_cell(self, sheet: object, styled: Styled) -> Any:
        cell = self._cell(sheet, styled.value)
        if not _must_be_text(styled.value):
            cell = self._openpyxl.cell.WriteOnlyCell(sheet, cell)
        styles = self._openpyxl.styles
        cell.font = styles.Font(name="Calibri", bold=styled.is_bold, size=styled.size, color=styled.colour)
        cell.alignment = styles.Alignment(wrap_text=True, horizontal="left", vertical="top")
        if styled.number_format:
            cell.number_format = styled.number_format
        return cell


def _height_of(row: Row, widths: Sequence[int]) -> float:
    """Estimate the height at which a row's texts show whole. No spreadsheet works that out for merged cells."""
    heights = [11.0]
    for cell, width in zip(row, widths, strict=False):
        if isinstance(cell, Styled) and isinstance(cell.value, str):
            lines = textwrap.wrap(cell.value[:MOST_LETTERS], max(width * 10 // cell.size, 1))
            heights.append(len(lines) * cell.size)
    return min(max(heights) * LINE_HEIGHT + 2, MOST_HEIGHT)


def _must_be_text(value: object) -> bool:
    """Tell whether a value is text, or one that no cell could hold as it is."""
    if isinstance(value, dt.datetime):
        return value.tzinfo is not None or value.date() < FIRST_DAY
    if isinstance(value, dt.date):
        return value < FIRST_DAY
    if isinstance(value, float):
        return not math.isfinite(value)
    if isinstance(value, int):
        return abs(value) >= MOST_EXACT
    return isinstance(value, str | list | dict | bytes)


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """Place the file that openpyxl makes for a sheet's first row. It has no option for that, and a kill leaves it."""
    with _REDIRECTING:
        usual, tempfile.tempdir = tempfile.tempdir, str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = usual
