"""A result, or a study's folder, as a workbook: its summary, a sheet for each table, and one of definitions."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import printable
from fastscore.core.extras import from_extra
from fastscore.core.measures import CATALOGUES, FIGURES, TABULATED, Measure
from fastscore.core.stores import Location
from fastscore.results.documents import atomic_file
from fastscore.results.result import Result, load
from fastscore.results.schema import SUMMARY

MOST_ROWS = 1_048_576  # Of a sheet.
MOST_LETTERS = 32_767  # Of a cell.
MOST_EXACT = 10**15  # A spreadsheet keeps 15 digits, so a longer code has to be text.
Row = Iterable[object]


def save_workbook(result: Result | Location, path: Path) -> None:
    """Whole or not at all, and readable by its owner only."""
    openpyxl = from_extra("openpyxl", "xlsx", "Writing a workbook")
    summary, tables, meanings = _contents(result)
    book = openpyxl.Workbook(write_only=True)

    def add_sheet(title: str, heading: list[str], rows: Iterable[Row]) -> None:
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for at, name in enumerate(heading, 1):
            sheet.column_dimensions[openpyxl.utils.get_column_letter(at)].width = _WIDTHS.get(
                name, max(len(name) + 3, 14)
            )

        def cell(value: object, *, is_heading: bool = False) -> object:
            if not isinstance(value := _storable(value), str):
                return value
            made = openpyxl.cell.WriteOnlyCell(sheet, value)
            made.data_type = "s"  # Whatever it starts with, it is no formula.
            if is_heading:
                made.font = openpyxl.styles.Font(bold=True)
            return made

        sheet.append([cell(name, is_heading=True) for name in heading])
        for row in rows:
            sheet.append(list(map(cell, row)))

    heights = {name: table.select(pl.len()).collect().item() for name, table in tables.items()}
    cuts = {
        name: f"Cut: these are the first {MOST_ROWS - 2:,} of the {height:,} lines of {name}. Its folder has all."
        for name, height in heights.items()
        if height >= MOST_ROWS
    }
    add_sheet("summary", ["field", "value"], [*(("cut", text) for text in cuts.values()), *_flattened(summary)])
    for name, table in tables.items():
        add_sheet(name, table.collect_schema().names(), _rows(table, meanings, name, cuts.get(name)))
    definitions = ((*field.split(" "), measure.meaning, measure.better) for field, measure in meanings.items())
    add_sheet("definitions", ["sheet", "field", "meaning", "better"], definitions)
    with atomic_file(path) as file:
        book.save(file)


_WIDTHS = {"field": 44, "value": 30, "meaning": 100, "area": 20, "cell": 24, "columns": 24}


def _contents(given: Result | Location) -> tuple[Mapping[str, object], dict[str, pl.LazyFrame], dict[str, Measure]]:
    """A summary, its tables, and the measures by "sheet field"."""
    with suppress(OSError, ValueError):
        folder = Path(stores.local_path(given.path if isinstance(given, Result) else given))
        if "study" in (summary := json.loads((folder / SUMMARY).read_bytes())):
            tables = {file.stem: pl.scan_parquet(file, glob=False) for file in sorted(folder.glob("*.parquet"))}
            found = ((name, column) for name, table in tables.items() for column in table.collect_schema())
            return summary, tables, {f"{name} {column}": FIGURES[column] for name, column in found if column in FIGURES}
    result = given if isinstance(given, Result) else load(given)
    catalogue = CATALOGUES[result.command]
    tables = {name: getattr(result, name) for name in catalogue.tables if name in result.tables}
    figures = catalogue.figures | {
        f"tables.LEVEL.TABLE.{name}": own for name, own in TABULATED.items() if result.command == "tabulate"
    }
    meanings = {f"summary {name}": own for name, own in figures.items()}
    for name, table in tables.items():
        meanings |= {
            f"{name} {column}": own
            for column, own in catalogue.tables[name].items()
            if column in table.collect_schema()
        }
    return result.summary, tables, meanings


def _rows(table: pl.LazyFrame, meanings: Mapping[str, Measure], name: str, cut: str | None) -> Iterator[Row]:
    """In order of their keys, and then the word that some were cut."""
    names = table.collect_schema().names()
    labels = [at for at, own in enumerate(names) if f"{name} {own}" not in meanings or own in ("window", "size_from")]
    is_sorted = bool(labels) and any(field.startswith("summary") for field in meanings)
    first = (table.sort(pl.nth(labels)) if is_sorted else table).head(MOST_ROWS - 1 - bool(cut))
    yield from first.collect(engine="streaming").iter_rows()
    yield from [[cut]] * bool(cut)


def _flattened(document: object, field: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(document, Mapping | list):
        for name, value in document.items() if isinstance(document, Mapping) else enumerate(document, 1):
            yield from _flattened(value, f"{field}.{name}" if field else str(name))
    else:
        yield field, document


def _storable(value: object) -> object:
    is_too_long = isinstance(value, int) and abs(value) >= MOST_EXACT
    if is_too_long or isinstance(value, str | list | dict | bytes):
        return printable(value, keeps_lines=True)[:MOST_LETTERS]
    return value
