"""Reading both sides' records, once, into the form in which they are held."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Site
from fastscore.guards.records import is_named_as_a_count
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.runtime.factorizing import factorize, sort_by_id
from fastscore.runtime.frames import take
from fastscore.runtime.holding import Holding
from fastscore.runtime.sharing import Notes
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Table
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.columns.amounts import blanked
from fastscore.tables.columns.faults import placing
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import Locate, Piece, Source
from fastscore.tabulations.marginals.binning import Binned
from fastscore.tabulations.marginals.choosing import choose_variables, is_surely_an_identifier, likely_scale
from fastscore.tabulations.marginals.design import MarginalsDesign
from fastscore.tabulations.marginals.held import FIRST_MARK, WEIGHT, Group, NeedsCodes, Variable, comparable_bits
from fastscore.tabulations.marginals.kinds import settle_kinds
from fastscore.tabulations.reading import Reader, ReadingRequest, count_of


class Records:
    """Chooses the variables, reads them, and has the truth settle their kinds."""

    def __init__(self, inputs: Inputs, design: MarginalsDesign, request: ReadingRequest, site: Site) -> None:
        self.inputs, self._workspace, self._pool = inputs, site.workspace, site.pool
        chosen, warnings = choose_variables(inputs, design, request)
        self.warnings = Notes[Notice](warnings)
        by_side = [self._derivations_of(source, chosen) for source in inputs.sources]
        counts = [
            count_of(source, request, [name for variable in chosen for name in variable.parts])
            for source in inputs.sources
        ]
        self.reader = Reader(Variables(inputs, by_side, counts))
        truth, self._identifiers = self.reader.variables.tables[0].source, list[str]()
        self._variables: list[Variable] = []
        # In a table of counts, a value may stand once by design.
        lists_records = counts[0] is None or (len(chosen) > 1 and not is_named_as_a_count(counts[0]))
        for variable in chosen:
            in_truth = by_side[0][variable.parts[0]]
            variable.may_identify = lists_records and not (variable.stated_kind or variable.cut)
            if variable.cut:
                variable.scale = "numbers"
            elif variable.stated_kind != "categorical" and in_truth.is_stored:
                variable.scale = likely_scale(in_truth, truth.sample)
            is_stored_text = in_truth.is_stored and not variable.scale
            if variable.may_identify and is_stored_text and is_surely_an_identifier(in_truth, truth):
                self._identifiers.append(variable.name)
            else:
                self._variables.append(variable)

    def _derivations_of(self, source: Source, variables: list[Variable]) -> dict[str, Derived]:
        """A variable of one column is cut later, so that its values can be compared too."""
        derivations = self.inputs.derivations
        found = {
            name: derivations.uncut(name, source) if variable.cut else derivations.resolve(name, source)
            for variable in variables
            for name in variable.parts
        }
        return {name: derived for name, derived in found.items() if derived}

    def read(self, status: Status) -> list[Binned]:
        """Read both tables to their ends. Returns the columns that are to be compared, in the truth's bins."""
        settled: list[Binned | None] = []
        while self._variables and not settled:
            try:
                self._read_once(status)
                settled = settle_kinds(self._variables, self.group(None), self._workspace)
            except NeedsCodes as signal:
                self._pool.settle()
                variable = self._variables[signal.args[0]]
                variable.scale, variable.book = None, Codebook()
        self._identifiers += [
            variable.name for variable, found in zip(self._variables, settled, strict=True) if not found
        ]
        names = first_few(sorted(self._identifiers))
        if not any(settled):
            raise InputError(f"The tables share only identifiers: {names}. Keep one with --categorical or --numeric.")
        if self._identifiers:
            text = (
                f"Nearly every record has its own {names}, so that was skipped as an identifier. "
                "If it is none, name it in --numeric or --categorical."
            )
            self.warnings.append(Notice("identifier", text))
        return [column for column in settled if column]

    def _read_once(self, status: Status) -> None:
        self._held = Holding(self._workspace, self._workspace.for_counts)  # By side and its own `by` keys.
        self._sizes = Notes[tuple[tuple[Hashable, ...], int]]()
        books = [variable.book for variable in self._variables]
        self.reader.read(self._read_piece, books, self._pool, self._workspace.resources.piece_bytes // 2, status)
        self._lines = Counter[tuple[Hashable, ...]]()
        for label, lines in self._sizes:
            self._lines[label] += lines

    def _read_piece(self, table: Table, piece: Piece) -> None:
        raw = piece.read()
        if not raw.height:
            return
        columns = {
            str(place): pl.Series((self._amounts if variable.scale else self._codes)(place, table, raw, piece.locate))
            for place, variable in enumerate(self._variables)
        }
        if table.layout.counts:
            columns[WEIGHT] = pl.Series(self._weights(table, raw, piece.locate))
        frame = pl.DataFrame(columns)
        ids, groups = self.reader.encode_in_groups(table, raw, piece.locate, ())
        if groups.height > 1:
            starts, order = sort_by_id(ids, groups.height)
            frames = [take(frame, order[starts[number] : starts[number + 1]]) for number in range(groups.height)]
        else:
            frames = [frame]
        for keys, lines in zip(groups.rows() if groups.width else [()], frames, strict=True):
            self._held.add(lines, label := (table.side, *keys))
            self._sizes.append((label, lines.height))

    def _codes(self, place: int, table: Table, raw: pl.DataFrame, locate: Locate) -> np.ndarray:
        variable = self._variables[place]
        is_of_codes = variable.stated_kind == "categorical"
        ids, labels = self.reader.variables.encode(table, raw, locate, variable.parts, as_levels=not is_of_codes)
        if is_of_codes:
            labels = pl.DataFrame([blanked(part, self.inputs.reading.missing_values) for part in labels])
        look_up(codes := variable.book.encode(labels, table.side), ids, ids)
        return ids.astype(np.uint8) if codes.max() < 256 else ids

    def _amounts(self, place: int, table: Table, raw: pl.DataFrame, locate: Locate) -> Floats:
        variable = self._variables[place]
        derived = self.reader.variables.by_side[table.side][variable.name]
        assert variable.scale
        with placing(locate):
            values, column = derived.of_many(raw), derived.column
            numbers, marks = (
                variable.cut.read(values, column) if variable.cut else column.amounts(values, variable.scale)
            )
        held = comparable_bits(numbers)
        if marks is not None:
            ids, distinct = factorize(marks.drop_nulls().alias("0").to_frame())
            table.note_totals(column.name, distinct.to_series())
            codes = variable.book.encode(distinct, table.side)
            held.view(np.int64)[marks.is_not_null().to_numpy()] = FIRST_MARK + codes[ids].astype(np.int64)
            if not variable.cut and np.count_nonzero(variable.book.sides & 1) > MOST_MARKS:
                raise NeedsCodes(place)
        return held

    def _weights(self, table: Table, raw: pl.DataFrame, locate: Locate) -> Floats:
        given = table.counts(raw, locate).to_series().alias("").cast(pl.Float64).to_numpy()
        weights = np.nan_to_num(given, posinf=np.inf)
        if abs(weights).max() >= MAX_TOTAL or (weights.min() < 0 and not table.side):
            raise BadCounts
        if weights.min() < 0:
            text = f"In {table.source.label}, negative counts of {quoted(table.layout.counts[0])} were taken as 0."
            self.warnings.append(Notice("clipped-cells", text))
        return np.asarray(weights.clip(0))

    def group(self, keys: dict[str, object] | None) -> Group:
        """The records with these `by` keys or, without any, all of them."""
        tables = self.reader.variables.tables
        if keys is None:
            labels = [tuple(label for label in self._lines if label[0] == table.side) for table in tables]
        else:
            labels = [((table.side, *map(keys.get, table.columns("by"))),) for table in tables]
        lines = [sum(self._lines[label] for label in of_side) for of_side in labels]
        return Group(self._held, list(labels), lines, self._pool)
