"""From a piece of either side to the arrays in which its records are held."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from fastscore.core.notices import Notice
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats, Ids
from fastscore.kernels.numbering import MOST_VALUES, recode
from fastscore.kernels.records import FIRST_MARK
from fastscore.runtime.factorizing import factorize, row_hashes
from fastscore.runtime.frames import indices
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.amounts import blanked
from fastscore.tables.columns.faults import placing
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tables.source import Locate, Piece
from fastscore.tabulations.marginals.held import NOBODY, HeldWrongly, Owner, Variable, comparable_bits
from fastscore.tabulations.marginals.lines import LineHolding, Lines
from fastscore.tabulations.marginals.numbering import KnownValues, number_columns
from fastscore.tabulations.marginals.scales import scale_of
from fastscore.tabulations.marginals.spreads import MOST_BINS
from fastscore.tabulations.reading import SidesReader, read_weights

MOST_CODED_AMOUNTS = 20_000  # With more different amounts than this, it pays to read a column again as amounts.
FIRST_LOOK = 1000
BLANK_PEOPLE = ["NA", "N/A", "NaN", "nan", "NULL", "null", "."]  # Na and Nan are names.


@dataclass
class LinesRead:
    """What reading some pieces has shown."""

    lines: Counter[Owner] = field(default_factory=Counter)  # How many are held under each label.
    warnings: list[Notice] = field(default_factory=list)  # Each is there once.

    def merge(self, other: Self) -> None:
        """Take in what other pieces have shown."""
        self.lines.update(other.lines)
        self.warnings += [warning for warning in other.warnings if warning not in self.warnings]


class RecordEncoder:
    """Turns each variable into a column of numbers, and adds the lines to a holding. Tasks share it.

    A line's group is the code of its `by` keys in its side's entry of `key_books`.
    """

    def __init__(
        self, variables: Sequence[Variable], reader: SidesReader, holding: LineHolding, key_books: Sequence[Codebook]
    ) -> None:
        self._variables = variables
        self._reader = reader
        self._holding = holding
        self._key_books = key_books
        self._known_values = [[KnownValues() for _ in variables] for _ in key_books]
        self._stored_names = [self._coded_stored_names(side) for side in range(len(key_books))]

    def _coded_stored_names(self, side: int) -> dict[int, str]:
        """Return, by its place, the column of each variable that is stored as it is and held as codes."""
        names: dict[int, str] = {}
        for place, variable in enumerate(self._variables):
            derived = self._reader.variables.by_side[side][variable.parts[0]]
            is_one_column = len(variable.parts) == 1 and derived.is_stored
            is_coded = not (variable.scale or variable.is_person)
            if is_one_column and is_coded and derived.needs[0] not in names.values():
                names[place] = derived.needs[0]
        return names

    def hold_piece(self, table: Table, piece: Piece) -> LinesRead:
        """Read a piece, and hold its records under the label of their side."""
        state = LinesRead()
        raw = piece.read()
        if not raw.height:
            return state
        few_codes = self._few_codes(table, raw, piece.locate)
        arrays = []
        for place, variable in enumerate(self._variables):
            if place in few_codes:
                held = few_codes[place]
            elif variable.is_person:
                held = self._people(variable, table, raw, piece.locate)
            elif variable.scale:
                held = self._amounts(place, table, raw, piece.locate)
            else:
                held = self._codes(place, table, raw, piece.locate)
                held = held.astype(np.uint8) if len(variable.book) <= MOST_VALUES else held
            arrays.append(held)
        groups = None
        if table.columns("by"):
            groups, keys = self._reader.encode_in_groups(table, raw, piece.locate, ())
            look_up(self._key_books[table.side].encode(keys, table.side), groups, groups)
        weights = read_weights(table, raw, piece.locate, state.warnings) if table.layout.counts else None
        self._holding.add(Lines.of([*arrays, groups, weights]), Owner(table.side))
        state.lines[Owner(table.side)] += raw.height
        return state

    def _few_codes(self, table: Table, raw: pl.DataFrame, locate: Locate) -> dict[int, np.ndarray]:
        """Return each line's code of each stored variable that has few values in a piece, by the variable's place."""
        names = self._stored_names[table.side]
        if not names:
            return {}
        stored = [raw.get_column(name) for name in names.values()]
        numbered = number_columns(raw, list(names.values()))
        byte_of_id = np.zeros((len(names), MOST_VALUES), np.uint8)
        held = {}
        for column, place in enumerate(names):
            if not numbered.counts[column]:
                continue
            encode = partial(self._codes_in_lines, place, table, stored[column], locate)
            codes = self._known_values[table.side][place].codes_of(stored[column], numbered, column, encode)
            if max(codes) < MOST_VALUES:
                byte_of_id[column, : len(codes)] = codes
                held[place] = numbered.ids[column]
            else:
                held[place] = np.array(codes, np.int32)[numbered.ids[column]]
        recode(byte_of_id, numbered.counts, numbered.ids)
        if all(place in held and held[place].itemsize == 1 for place in names):
            return held
        return {place: codes.copy() for place, codes in held.items()}  # A view would keep the unused rows too.

    def _codes_in_lines(self, place: int, table: Table, stored: pl.Series, locate: Locate, lines: Ids) -> Ids:
        """Return the codes of the values that a variable's stored column has in some lines."""
        return self._codes(place, table, stored.to_frame()[indices(lines)], lambda row: locate(int(lines[row])))

    def _codes(self, place: int, table: Table, raw: pl.DataFrame, locate: Locate) -> Ids:
        """Return the code of each line's value of a variable."""
        variable, variables = self._variables[place], self._reader.variables
        if variable.stated_kind == "categorical":  # Its values are keys, so `19,774` is no number.
            ids, labels = variables.encode(table, raw, locate, variable.parts)
            labels = pl.DataFrame([blanked(part, variables.inputs.reading.missing_values) for part in labels])
        else:
            ids, labels = variables.encode(table, raw, locate, variable.parts, as_levels=True)
        look_up(variable.book.encode(labels, table.side), ids, ids)
        if variable.may_be_amounts and len(variable.book) > MOST_CODED_AMOUNTS:
            _check_codes_are_best(place, variable)
        return ids

    def _people(self, variable: Variable, table: Table, raw: pl.DataFrame, locate: Locate) -> Floats:
        """Return floats with the bits of a hash of each line's person. A book of millions would not fit in memory."""
        ids, labels = self._reader.variables.encode(table, raw, locate, variable.parts)
        people = blanked(labels.to_series(), self._reader.variables.inputs.reading.missing_values)
        people = people.set(people.is_in(BLANK_PEOPLE).fill_null(False), None)
        hashes = np.where(people.is_null().to_numpy(), NOBODY, row_hashes(people.to_frame()).view(np.int64))
        return hashes[ids].view(np.float64)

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
            raise HeldWrongly(place, None)
        return held


def _check_codes_are_best(place: int, variable: Variable) -> None:
    """Have a variable with very many codes read again as amounts, if the truth's first values say that it is numeric.

    The first lines may have shown nothing but zeros, or the release may have fractions where the truth has none.
    """
    codes = np.flatnonzero(variable.is_in_truth())[:FIRST_LOOK]
    in_truth = variable.book.labels.to_series().gather(codes).drop_nulls()
    if len(in_truth) > MOST_BINS + MOST_MARKS and (scale := scale_of(in_truth)):
        raise HeldWrongly(place, scale)
