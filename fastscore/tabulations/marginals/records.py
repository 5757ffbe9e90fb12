"""Reading every table's records, once, into the form in which they are held."""

from collections.abc import Sequence
from typing import NamedTuple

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
from fastscore.tables.deriving.one_file import has_both_counts
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import RELEASE, TRUTH, Source
from fastscore.tabulations.marginals.batches import Batch, in_batches
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.choosing import (
    choose_roles,
    choose_variables,
    is_surely_an_identifier,
    likely_scale,
)
from fastscore.tabulations.marginals.encoding import LinesRead, RecordEncoder
from fastscore.tabulations.marginals.held import HeldRecords, HeldWrongly, Owner, Variable
from fastscore.tabulations.marginals.lines import LineHolding
from fastscore.tabulations.marginals.request import MarginalsRequest
from fastscore.tabulations.marginals.settling import settle_kind
from fastscore.tabulations.opening import count_column_of
from fastscore.tabulations.reading import SidesReader


class RecordLayout(NamedTuple):
    """What the held records have at each place."""

    scored: list[BinnedColumn]
    known: list[BinnedColumn]
    secrets: list[BinnedColumn]
    order: BinnedColumn | None
    person_place: int | None


class Records:
    """Chooses the variables, reads them, and has the truth settle their kinds. It stays on the driver."""

    def __init__(self, inputs: Inputs, request: MarginalsRequest, site: Site) -> None:
        self._workspace = site.workspace
        self._pool = site.pool
        self._roles = choose_roles(inputs, request)
        chosen, self.warnings = choose_variables(inputs, request, self._roles)
        by_side = [_derivations_of(chosen, source, inputs) for source in inputs.sources]
        compared_names = [name for variable in chosen for name in variable.parts]
        self._count_columns = [count_column_of(source, request.reading, compared_names) for source in inputs.sources]
        self.reader = SidesReader(Variables(inputs, by_side, self._count_columns))
        self.survey_weights = {  # Their columns, by side.
            side: name
            for side, name in enumerate(self._count_columns)
            if name
            and not is_named_as_a_count(name)
            and not has_both_counts(inputs.sources[side], request.reading.counts)
        }

        # In a table of counts, a value may stand once by design.
        true_count = self._count_columns[TRUTH]
        lists_records = true_count is None or (len(chosen) > 1 and not is_named_as_a_count(true_count))
        self._variables: list[Variable] = []
        self._identifiers: list[str] = []
        for variable in chosen:
            variable.may_identify = lists_records and variable.is_scored and not (variable.stated_kind or variable.cut)
            self._take_on(variable, by_side[TRUTH][variable.parts[0]])

        self._holding = LineHolding(self._workspace, self._workspace.for_counts)
        self._key_books = [Codebook() for _ in inputs.sources]
        self.lines = [0 for _ in inputs.sources]  # By side.

    def _take_on(self, variable: Variable, in_truth: Derived) -> None:
        """Choose how a variable is held, or leave it out if it is plainly an identifier."""
        truth = self.reader.variables.tables[TRUTH].source
        if variable.cut:
            variable.scale = "numbers"
        elif variable.stated_kind != "categorical" and in_truth.is_stored:
            variable.may_be_amounts = True
            variable.scale = likely_scale(in_truth, truth.sample)
        may_be_left_out = variable.may_identify and variable.name not in self._roles.read_for_values
        if may_be_left_out and in_truth.is_stored and not variable.scale and is_surely_an_identifier(in_truth, truth):
            self._identifiers.append(variable.name)
        else:
            self._variables.append(variable)

    def read(self, status: Status) -> RecordLayout:
        """Read the tables to their ends, and return their columns in the truth's bins."""
        settled = self._read_and_settle(status) if self._variables else {}
        scored = [settled[variable.name] for variable in self._variables if variable.is_scored]
        names = first_few(sorted(self._identifiers))
        if not scored:
            raise InputError(f"The tables share only identifiers: {names}. Keep one with --categorical or --numeric.")
        if self._identifiers:
            text = (
                f"Nearly every record has its own {names}, so that was skipped as an identifier. "
                "If it is none, name it in --numeric or --categorical."
            )
            self.warnings.append(Notice("identifier", text))
        roles = self._roles
        return RecordLayout(
            scored=scored,
            known=[settled[name] for name in roles.known],
            secrets=[settled[name] for name in roles.secrets],
            order=settled[roles.order] if roles.order else None,
            person_place=len(self._variables) - 1 if roles.user else None,
        )

    def _read_and_settle(self, status: Status) -> dict[str, BinnedColumn]:
        """Read the tables, and again whenever a variable turns out to be held in the wrong way."""
        while True:
            try:
                read = self._read_once(status)
                self.lines = [read.lines[Owner(side)] for side in range(len(self.lines))]
                settled = [self._settle(place, variable) for place, variable in enumerate(self._variables)]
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
                return {column.name: column for column in settled if column}

    def _settle(self, place: int, variable: Variable) -> BinnedColumn | None:
        """Return a variable with its levels, unless nothing needs those. An identifier stops being scored."""
        if variable.is_person or not (variable.is_scored or variable.name in self._roles.read_for_values):
            return None
        column = settle_kind(place, variable, self._held().of_sides(TRUTH, RELEASE), self._workspace)
        if column is None:
            self._identifiers.append(variable.name)
            variable.is_scored = variable.may_identify = False
            return self._settle(place, variable)
        return column

    def _read_once(self, status: Status) -> LinesRead:
        reader, pool = self.reader, self._pool  # The stage must not refer to this object.
        encoder = RecordEncoder(self._variables, reader, self._holding, self._key_books)
        piece_bytes = self._workspace.resources.piece_bytes

        def stage() -> LinesRead:
            return merge_into(LinesRead(), pool.stream(reader.tasks(encoder.hold_piece, piece_bytes, status)))

        books = [*(variable.book for variable in self._variables), *self._key_books]
        return merge_into(LinesRead(), reader.scan(stage, books, pool))

    def _held(self) -> HeldRecords:
        labels = tuple(map(Owner, range(len(self.lines))))
        has_weights, surveyed_sides = any(self._count_columns), tuple(self.survey_weights)
        return HeldRecords(
            self._holding, labels, self.lines, self._pool, has_weights=has_weights, surveyed_sides=surveyed_sides
        )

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
