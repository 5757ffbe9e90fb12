"""A result or a study as a workbook: its summary, a sheet for each table, and one of definitions."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from fastscore.core.catalogue import Catalogue, Measure, ResultTable
from fastscore.core.errors import printable
from fastscore.core.extras import from_extra
from fastscore.results.documents import atomic_file
from fastscore.results.kinds import kind_of

MOST_ROWS = 1_048_576  # Of a sheet.
MOST_LETTERS = 32_767  # Of a cell.
MOST_EXACT = 10**15  # A spreadsheet keeps 15 digits, so a longer code has to be text.
_WIDTHS = {"field": 44, "value": 30, "meaning": 100, "area": 20, "cell": 24, "columns": 24}

Row = Iterable[object]


class _Book:
    """A workbook that is written a row at a time."""

    def __init__(self, openpyxl: ModuleType) -> None:
        self._openpyxl = openpyxl
        self.workbook = openpyxl.Workbook(write_only=True)

    def add_sheet(self, title: str, heading: list[str], rows: Iterable[Row]) -> None:
        sheet = self.workbook.create_sheet(title)
        sheet.freeze_panes = "A2"
        for number, name in enumerate(heading, 1):
            letter = self._openpyxl.utils.get_column_letter(number)
            sheet.column_dimensions[letter].width = _WIDTHS.get(name, max(len(name) + 3, 14))
        heading_cells = [self._cell(sheet, name) for name in heading]
        for cell in heading_cells:
            cell.font = self._openpyxl.styles.Font(bold=True)
        sheet.append(heading_cells)
        for row in rows:
            sheet.append([self._cell(sheet, value) for value in row])

    def _cell(self, sheet: object, value: object) -> Any:
        is_too_long = isinstance(value, int) and abs(value) >= MOST_EXACT
        if not (is_too_long or isinstance(value, str | list | dict | bytes)):
            return value
        cell = self._openpyxl.cell.WriteOnlyCell(sheet, printable(value, keeps_lines=True)[:MOST_LETTERS])
        cell.data_type = "s"  # Whatever it starts with, it is no formula.
        return cell


def save_workbook(result: Any, path: Path) -> None:
    """Save a workbook whole or not at all, readable by its owner only."""
    book = _Book(from_extra("openpyxl", "xlsx", "Writing a workbook"))
    kind = kind_of(result.summary)
    tables = kind.tables_of(result)
    cut_notes = {name: note for name, table in tables.items() if (note := _cut_note(name, table))}
    cut_rows = [("cut", note) for note in cut_notes.values()]
    book.add_sheet("summary", ["field", "value"], [*cut_rows, *_flattened(result.summary)])
    for name, table in tables.items():
        lines = table if kind.has_tables_in_order else _sorted_by_keys(table, kind.catalogue.tables[name])
        book.add_sheet(name, table.collect_schema().names(), _rows(lines, cut_notes.get(name)))
    definitions = [
        (sheet, field, measure.meaning, measure.better) for sheet, field, measure in _measures(kind.catalogue, tables)
    ]
    book.add_sheet("definitions", ["sheet", "field", "meaning", "better"], definitions)
    with atomic_file(path) as file:
        book.workbook.save(file)


def _cut_note(name: str, table: pl.LazyFrame) -> str | None:
    height = table.select(pl.len()).collect().item()
    if height < MOST_ROWS:
        return None
    return f"Cut: these are the first {MOST_ROWS - 2:,} of the {height:,} lines of {name}. Its folder has all."


def _sorted_by_keys(table: pl.LazyFrame, declared: ResultTable) -> pl.LazyFrame:
    names = table.collect_schema().names()
    keys = [position for position, name in enumerate(names) if name in declared.labels or name not in declared.measures]
    return table.sort(pl.nth(keys)) if keys else table


def _rows(table: pl.LazyFrame, cut_note: str | None) -> Iterator[Row]:
    if cut_note is None:
        yield from table.collect(engine="streaming").iter_rows()
    else:  # The heading and the note take a row each.
        yield from table.head(MOST_ROWS - 2).collect(engine="streaming").iter_rows()
        yield [cut_note]


def _measures(catalogue: Catalogue, tables: Mapping[str, pl.LazyFrame]) -> Iterator[tuple[str, str, Measure]]:
    """Yield the sheet, the field and the measure of everything that is to be defined."""
    figures = dict(catalogue.figures)
    for nested in catalogue.nested:
        figures |= nested.under(*nested.depths)
    for field, measure in figures.items():
        yield "summary", field, measure
    for name, table in tables.items():
        columns = table.collect_schema()
        for column, measure in catalogue.tables[name].measures.items():
            if column in columns:
                yield name, column, measure


def _flattened(document: object, field: str = "") -> Iterator[tuple[str, object]]:
    """Yield each value of a summary under its dotted field. The items of a list are numbered from 1."""
    if not isinstance(document, Mapping | list):
        yield field, document
        return
    items = document.items() if isinstance(document, Mapping) else enumerate(document, 1)
    for name, value in items:
        yield from _flattened(value, f"{field}.{name}" if field else str(name))
