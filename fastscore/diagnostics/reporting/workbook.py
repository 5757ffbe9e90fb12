"""A result or a study as a workbook: an overview, its summary, a sheet for each table, and one of definitions."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from fastscore.core.catalogue import Catalogue, Measure, ResultTable
from fastscore.core.extras import from_extra
from fastscore.diagnostics.reporting import sheets
from fastscore.diagnostics.reporting.first_sheet import add_first_sheet
from fastscore.results.documents import atomic_file
from fastscore.results.kinds import kind_of

_WIDTHS = {"field": 44, "value": 30, "meaning": 100, "area": 20, "cell": 24, "columns": 24}


def save_workbook(result: Any, path: Path) -> None:
    """Save a workbook whole or not at all, readable by its owner only."""
    openpyxl = from_extra("openpyxl", "xlsx", "Writing a workbook")
    kind = kind_of(result.summary)
    tables = kind.tables_of(result)
    summary = list(_flattened(result.summary))
    definitions = [
        (sheet, field, measure.meaning, measure.better) for sheet, field, measure in _measures(kind.catalogue, tables)
    ]
    heights = {name: table.select(pl.len()).collect().item() for name, table in tables.items()}
    with atomic_file(path) as file:
        book = sheets.Book(openpyxl, Path(file.name).parent)  # That folder is private, and the next writer clears it.
        add_first_sheet(book, result, {"summary": len(summary), **heights, "definitions": len(definitions)})
        book.add_table("summary", _widths(["field", "value"]), summary, len(summary))
        for name, table in tables.items():
            lines = table if kind.has_tables_in_order else _sorted_by_keys(table, kind.catalogue.tables[name])
            rows = lines.head(sheets.MOST_ROWS).collect(engine="streaming").iter_rows()
            book.add_table(name, _widths(table.collect_schema()), rows, heights[name])
        book.add_table("definitions", _widths(["sheet", "field", "meaning", "better"]), definitions, len(definitions))
        book.workbook.save(file)


def _widths(headings: Iterable[str]) -> dict[str, int]:
    return {name: _WIDTHS.get(name, min(max(len(name) + 3, 14), 100)) for name in headings}


def _sorted_by_keys(table: pl.LazyFrame, declared: ResultTable) -> pl.LazyFrame:
    names = table.collect_schema().names()
    keys = [position for position, name in enumerate(names) if name in declared.labels or name not in declared.measures]
    return table.sort(pl.nth(keys)) if keys else table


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
