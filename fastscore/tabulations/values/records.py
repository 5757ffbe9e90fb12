"""A truth of records: bringing each cell's records together, and working out its true values.

A piece sends a line for each of its cells, with a list of each column's amounts. Values that are to be counted by
`distinct` may be of any type, so they travel beside those, as lines of text on the exchange's second side.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.engine.cells.labels import LabelBooks
from fastscore.kernels.jit import Floats, Ids, Ints
from fastscore.runtime.exchange import Partition
from fastscore.runtime.factorizing import factorize, factorize_indices, sort_by_id
from fastscore.runtime.frames import column_of, concat, frame_of, gathered, list_column, list_parts, pick, take
from fastscore.tables.columns.faults import placing
from fastscore.tables.deriving.derived import Derived
from fastscore.tabulations.reading import read_weights
from fastscore.tabulations.values.functions import CellAmounts
from fastscore.tabulations.values.reading import KEY_ROLES, SIZE, PieceReader, breakdown_column, value_column
from fastscore.tabulations.values.sides import OpenedSides

_WEIGHTS = "weights"  # Lists of how many records each amount stands for, if the truth has a column of counts.
_VALUE, _TEXT = "value", "text"  # Which of the values counts a text, and that text.


@dataclass(frozen=True)
class RecordReducer:
    """Turns the truth's records into frames for an exchange, and a partition of those into cells."""

    sides: OpenedSides
    books: LabelBooks
    nest: tuple[int, ...]

    @cached_property
    def key_columns(self) -> list[str]:
        """The columns that tell the truth's cells apart."""
        return self.sides.tables.sides[0].columns("by", *KEY_ROLES)

    @cached_property
    def _amount_columns(self) -> dict[str, Derived]:
        """How to read each column of amounts, by the name of its lists. Several values may share one."""
        ways = (opened.truth for opened in self.sides.values if opened.value.function != "distinct")
        return {_lists_of(way): way for way in ways if way}

    def frames_of(self, piece: PieceReader) -> Iterator[tuple[pl.DataFrame, int]]:
        """Yield what a piece sends, each frame with the side of the exchange that it goes to."""
        cell_of_line, keys = self.books.numbered_keys(piece.table, piece.raw, piece.locate, self.key_columns)
        starts, order = sort_by_id(cell_of_line, keys.height)
        amounts = {name: piece.numbers(way) for name, way in self._amount_columns.items()}
        weights = self._weights(piece)
        if weights is None:
            sizes = np.diff(starts).astype(np.float64)
        else:
            sizes = np.bincount(cell_of_line, weights).astype(np.float64, copy=False)
            amounts[_WEIGHTS] = weights
        lists = [list_column(name, starts, gathered(floats, order)) for name, floats in amounts.items()]
        texts = list(self._texts(piece, cell_of_line, weights))
        first_lines = order[starts[:-1]]
        if self.nest:
            lengths = keys.get_column(piece.table.columns("map")[0]).str.len_chars()
            piece.check_codes((lengths >= self.nest[-1]).gather(cell_of_line), self.nest)

        for level_keys, levels in self._at_each_level(piece, keys, first_lines):
            piece.note_types(level_keys, self.books)
            yield frame_of([*level_keys, *levels, column_of(SIZE, sizes), *lists]), 0
            for cells, lines in texts:
                yield take(level_keys, cells).hstack(lines), 1

    def _weights(self, piece: PieceReader) -> Floats | None:
        if not piece.table.layout.counts:
            return None
        weights = read_weights(piece.table, piece.raw, piece.locate, warnings=[])
        has_percentiles = any(opened.value.function == "percentile" for opened in self.sides.values)
        if has_percentiles and (weights % 1).any():
            place, column = piece.locate(int((weights % 1 > 0).argmax())), piece.table.layout.counts[0]
            raise InputError(
                f"In {place}, column {quoted(column)} has a fraction. A median or a percentile needs whole counts: "
                "round them, or leave them out with --ignore."
            )
        return weights

    def _texts(
        self, piece: PieceReader, cell_of_line: Ids, weights: Floats | None
    ) -> Iterator[tuple[Ids, pl.DataFrame]]:
        """Yield some cells and their texts, each pair once, for each value that counts distinct texts."""
        for position, opened in enumerate(self.sides.values):
            if opened.value.function == "distinct" and opened.truth:
                with placing(piece.locate):
                    text = opened.truth.column.levels(opened.truth.values_once_each(piece.raw))
                lines = frame_of([column_of("cell", cell_of_line), text.alias(_TEXT)])
                is_counted = text.is_not_null() if weights is None else text.is_not_null() & pl.Series(weights > 0)
                distinct = factorize(lines.filter(is_counted)).distinct
                counted = distinct.select(pl.lit(position, pl.Int32).alias(_VALUE), _TEXT)
                yield distinct.get_column("cell").to_numpy(), counted

    def _at_each_level(
        self, piece: PieceReader, keys: pl.DataFrame, first_lines: Ids
    ) -> Iterator[tuple[pl.DataFrame, list[pl.Series]]]:
        """Yield some cells' keys and their levels of the breakdowns: once, or for each of their ancestors in a nest."""
        if self.sides.breakdowns:
            locate = piece.locate
            piece = replace(piece, raw=take(piece.raw, first_lines), locate=lambda row: locate(int(first_lines[row])))
        if not self.nest:
            yield keys, list(piece.breakdowns(self.sides))
        for length in self.nest:
            (code,), (stored_code,) = piece.table.columns("map"), piece.table.layout.map
            codes = keys.get_column(code).str.head(length)
            if self.sides.breakdowns:
                piece = replace(piece, raw=pl.DataFrame(piece.raw.to_dict() | {stored_code: codes}))
            yield keys.with_columns(codes), list(piece.breakdowns(self.sides))

    def cells_in(self, partition: Partition) -> pl.DataFrame:
        """Return the cells whose records a partition has, each with its size and its true values."""
        lists, texts = partition
        assert lists is not None
        cell_of_line, firsts = factorize_indices(
            concat([pick(frame, self.key_columns) for frame in partition if frame is not None])
        )
        cell_of_list, cell_of_text = cell_of_line[: lists.height], cell_of_line[lists.height :]
        first_lists, order = sort_by_id(cell_of_list, len(firsts))

        def joined(name: str) -> tuple[Ints, Floats]:
            """Return where each cell's items start, and all the items."""
            starts, items = list_parts(take(pick(lists, [name]), order).to_series())
            return starts[first_lists], items

        has_weights = self._amount_columns and _WEIGHTS in lists.columns
        weights = joined(_WEIGHTS)[1] if has_weights else None
        amounts = {name: CellAmounts.sorted(*joined(name), weights) for name in self._amount_columns}
        sizes = np.bincount(cell_of_list, lists.get_column(SIZE).to_numpy()).astype(np.float64, copy=False)
        levels = [breakdown_column(position) for position, ways in enumerate(self.sides.breakdowns.values()) if ways[0]]
        columns = [*take(pick(lists, [*self.key_columns, *levels]), firsts, compacts_text=True), column_of(SIZE, sizes)]
        for position, opened in enumerate(self.sides.values):
            if opened.truth is None:
                true_values = sizes
            elif opened.value.function == "distinct":
                true_values = _count_texts(texts, cell_of_text, position, len(firsts))
            else:
                true_values = amounts[_lists_of(opened.truth)].apply(opened.value)
            columns.append(column_of(value_column(position), true_values))
        cells = frame_of(columns)
        return cells if sizes.all() else cells.filter(sizes > 0)  # A line with a count of 0 stands for no record.


def _lists_of(way: Derived) -> str:
    return f"amounts of {way.column.name.encode().hex()}"


def _count_texts(texts: pl.DataFrame | None, cell_of_text: Ids, position: int, cell_count: int) -> Floats:
    """Count each cell's distinct texts for one value."""
    if texts is None:
        return np.zeros(cell_count)
    lines = frame_of([column_of("cell", cell_of_text), texts.get_column(_TEXT)]).filter(texts[_VALUE] == position)
    cells = factorize(lines).distinct.get_column("cell").to_numpy()
    return np.bincount(cells, minlength=cell_count).astype(np.float64)
