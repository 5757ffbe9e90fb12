"""From a piece of either side to the frames in which its records are held."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from fastscore.core.notices import Notice
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize, sort_by_id
from fastscore.runtime.frames import take
from fastscore.runtime.holding import Holding
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.amounts import blanked
from fastscore.tables.columns.faults import placing
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tables.source import Locate, Piece
from fastscore.tabulations.marginals.held import FIRST_MARK, WEIGHT, FrameLabel, NeedsCodes, Variable, comparable_bits
from fastscore.tabulations.reading import SidesReader, read_weights


@dataclass
class LinesRead:
    """What reading some pieces has shown."""

    lines: Counter[FrameLabel] = field(default_factory=Counter)  # How many are held under each label.
    warnings: list[Notice] = field(default_factory=list)  # Each is there once.

    def merge(self, other: Self) -> None:
        """Take in what other pieces have shown."""
        self.lines.update(other.lines)
        self.warnings += [warning for warning in other.warnings if warning not in self.warnings]


class RecordEncoder:
    """Turns each variable into a column of numbers, and adds the frames to a holding. Tasks share it."""

    def __init__(self, variables: Sequence[Variable], reader: SidesReader, holding: Holding) -> None:
        self._variables = variables
        self._reader = reader
        self._holding = holding

    def hold_piece(self, table: Table, piece: Piece) -> LinesRead:
        """Read a piece, and hold its records under the label of their group."""
        state = LinesRead()
        raw = piece.read()
        if not raw.height:
            return state
        columns = {}
        for place, variable in enumerate(self._variables):
            encode = self._amounts if variable.scale else self._codes
            columns[str(place)] = pl.Series(encode(place, table, raw, piece.locate))
        if table.layout.counts:
            columns[WEIGHT] = pl.Series(read_weights(table, raw, piece.locate, state.warnings))
        for label, records in self._in_groups(pl.DataFrame(columns), table, raw, piece.locate):
            self._holding.add(records, label)
            state.lines[label] += records.height
        return state

    def _in_groups(
        self, records: pl.DataFrame, table: Table, raw: pl.DataFrame, locate: Locate
    ) -> Iterator[tuple[FrameLabel, pl.DataFrame]]:
        """Split a piece's records by their `by` keys."""
        ids, groups = self._reader.encode_in_groups(table, raw, locate, ())
        if groups.height == 1:
            yield FrameLabel(table.side, groups.row(0) if groups.width else ()), records
            return
        starts, order = sort_by_id(ids, groups.height)
        for group, keys in enumerate(groups.rows()):
            yield FrameLabel(table.side, keys), take(records, order[starts[group] : starts[group + 1]])

    def _codes(self, place: int, table: Table, raw: pl.DataFrame, locate: Locate) -> np.ndarray:
        """Return the code of each line's value of a variable, in one byte if that is enough."""
        variable, variables = self._variables[place], self._reader.variables
        if variable.stated_kind == "categorical":  # Its values are keys, so `19,774` is no number.
            ids, labels = variables.encode(table, raw, locate, variable.parts)
            labels = pl.DataFrame([blanked(part, variables.inputs.reading.missing_values) for part in labels])
        else:
            ids, labels = variables.encode(table, raw, locate, variable.parts, as_levels=True)
        code_of_id = variable.book.encode(labels, table.side)
        look_up(code_of_id, ids, ids)
        return ids.astype(np.uint8) if code_of_id.max() < 256 else ids

    def _amounts(self, place: int, table: Table, raw: pl.DataFrame, locate: Locate) -> Floats:
        """Return each line's amount of a variable, with its marks as the NaNs from FIRST_MARK on."""
        variable = self._variables[place]
        derived = self._reader.variables.by_side[table.side][variable.name]
        assert variable.scale
        with placing(locate):
            values = derived.values_once_each(raw)
            if variable.cut:
                numbers, marks = variable.cut.read(values, derived.column)
            else:
                numbers, marks = derived.column.amounts(values, variable.scale)
        held = comparable_bits(numbers)
        if marks is None:
            return held
        ids, distinct = factorize(marks.drop_nulls().alias("0").to_frame())
        table.note_totals(derived.column.name, distinct.to_series())
        codes = variable.book.encode(distinct, table.side)
        held.view(np.int64)[marks.is_not_null().to_numpy()] = FIRST_MARK + codes[ids].astype(np.int64)
        if not variable.cut and np.count_nonzero(variable.is_in_truth()) > MOST_MARKS:
            raise NeedsCodes(place)
        return held
