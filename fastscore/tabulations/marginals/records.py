"""Reading both sides' records, once, into the form in which they are held."""

from collections.abc import Sequence

import polars as pl

from fastscore.core.errors import InputError, first_few
from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.guards.records import is_named_as_a_count
from fastscore.runtime.partial import merge_into
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import Source
from fastscore.tabulations.marginals.batches import Batch, in_batches
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.choosing import choose_variables, is_surely_an_identifier, likely_scale
from fastscore.tabulations.marginals.encoding import LinesRead, RecordEncoder
from fastscore.tabulations.marginals.held import HeldRecords, HeldWrongly, Owner, Variable
from fastscore.tabulations.marginals.lines import LineHolding
from fastscore.tabulations.marginals.request import MarginalsRequest
from fastscore.tabulations.marginals.settling import settle_kinds
from fastscore.tabulations.opening import count_column_of
from fastscore.tabulations.reading import SidesReader


class Records:
    """Chooses the variables, reads them, and has the truth settle their kinds. It stays on the driver."""

    def __init__(self, inputs: Inputs, request: MarginalsRequest, site: Site) -> None:
        self._workspace = site.workspace
        self._pool = site.pool
        chosen, self.warnings = choose_variables(inputs, request.design, request.reading)
        by_side = [_derivations_of(chosen, source, inputs) for source in inputs.sources]
        compared_names = [name for variable in chosen for name in variable.parts]
        count_columns = [count_column_of(source, request.reading, compared_names) for source in inputs.sources]
        self.reader = SidesReader(Variables(inputs, by_side, count_columns))

        # In a table of counts, a value may stand once by design.
        true_count = count_columns[0]
        self._has_true_weights = true_count is not None
        lists_records = true_count is None or (len(chosen) > 1 and not is_named_as_a_count(true_count))
        self._variables: list[Variable] = []
        self._identifiers: list[str] = []
        for variable in chosen:
            variable.may_identify = lists_records and not (variable.stated_kind or variable.cut)
            self._take_on(variable, by_side[0][variable.parts[0]])

        self._holding = LineHolding(self._workspace, self._workspace.for_counts)
        self._key_books = [Codebook() for _ in inputs.sources]
        self.lines = [0, 0]  # By side.

    def _take_on(self, variable: Variable, in_truth: Derived) -> None:
        """Choose how a variable is held, or leave it out if it is plainly an identifier."""
        truth = self.reader.variables.tables[0].source
        if variable.cut:
            variable.scale = "numbers"
        elif variable.stated_kind != "categorical" and in_truth.is_stored:
            variable.may_be_amounts = True
            variable.scale = likely_scale(in_truth, truth.sample)
        is_stored_text = in_truth.is_stored and not variable.scale
        if variable.may_identify and is_stored_text and is_surely_an_identifier(in_truth, truth):
            self._identifiers.append(variable.name)
        else:
            self._variables.append(variable)

    def read(self, status: Status) -> list[BinnedColumn]:
        """Read both tables to their ends, and return the columns that are to be compared, in the truth's bins."""
        settled = self._read_and_settle(status) if self._variables else []
        columns = []
        for variable, column in zip(self._variables, settled, strict=True):
            if column is None:
                self._identifiers.append(variable.name)
            else:
                columns.append(column)

        names = first_few(sorted(self._identifiers))
        if not columns:
            raise InputError(f"The tables share only identifiers: {names}. Keep one with --categorical or --numeric.")
        if self._identifiers:
            text = (
                f"Nearly every record has its own {names}, so that was skipped as an identifier. "
                "If it is none, name it in --numeric or --categorical."
            )
            self.warnings.append(Notice("identifier", text))
        return columns

    def _read_and_settle(self, status: Status) -> list[BinnedColumn | None]:
        """Read the tables, and again whenever a variable turns out to be held in the wrong way."""
        while True:
            try:
                read = self._read_once(status)
                self.lines = [read.lines[Owner(side)] for side in range(2)]
                settled = settle_kinds(
                    self._variables, self._held(), self._workspace, has_weights=self._has_true_weights
                )
            except HeldWrongly as signal:
                self._pool.settle()
                place, scale = signal.args
                variable = self._variables[place]
                variable.scale = scale
                variable.may_be_amounts = False  # Whichever way it goes, it can then go only to codes.
                variable.book = Codebook()
                self._holding = LineHolding(self._workspace, self._workspace.for_counts)
            else:
                self.warnings += read.warnings
                return settled

    def _read_once(self, status: Status) -> LinesRead:
        reader, pool = self.reader, self._pool  # The stage must not refer to this object.
        encoder = RecordEncoder(self._variables, reader, self._holding, self._key_books)
        piece_bytes = self._workspace.resources.piece_bytes

        def stage() -> LinesRead:
            return merge_into(LinesRead(), pool.stream(reader.tasks(encoder.hold_piece, piece_bytes, status)))

        books = [*(variable.book for variable in self._variables), *self._key_books]
        return merge_into(LinesRead(), reader.scan(stage, books, pool))

    def _held(self) -> HeldRecords:
        return HeldRecords(self._holding, (Owner(0), Owner(1)), self.lines, self._pool)

    def hand_over(self, groups: pl.DataFrame, most_groups: int) -> list[Batch]:
        """Give up the records, in batches of at most so many of the groups."""
        records = self._held()
        del self._holding  # If the batches hold them again, these lines can go.
        return in_batches(records, groups, self._key_books, most_groups, self._workspace)


def _derivations_of(variables: Sequence[Variable], source: Source, inputs: Inputs) -> dict[str, Derived]:
    """Return how a source gives each part of some variables.

    A variable of one column is cut later, so that its values can be compared too.
    """
    ways = {}
    for variable in variables:
        resolve = inputs.derivations.uncut if variable.cut else inputs.derivations.resolve
        for name in variable.parts:
            if derived := resolve(name, source):
                ways[name] = derived
    return ways
