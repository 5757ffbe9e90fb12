"""A whole small command, which compares each value's share of the two sides. docs/architecture.md walks through it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.catalogue import Catalogue, Measure, Movement, ResultTable, by_name
from fastscore.core.errors import InputError
from fastscore.core.flags import DELIVERING, READING_VARIABLES, flags_of
from fastscore.core.settings import Output, Section, option
from fastscore.guards.evidence import Evidence
from fastscore.guards.reviewing import review
from fastscore.report.terminal import figure, gates_table, spaced, table_of
from fastscore.results.computed import Computed, heading
from fastscore.results.kinds import ReleaseKind
from fastscore.runtime.partial import merge_into
from fastscore.tables.arranging.variables import Variables, unknown_column
from fastscore.tabulations.opening import ReadingRequest, count_column_of, open_sides
from fastscore.tabulations.reading import SidesReader, read_weights
from fastscore.tabulations.writing import GroupWriter

BY_VALUE = by_name(
    Measure("truth_share", "The value's share of the truth.", "sum", "neither", reveals=True),
    Measure("release_share", "The value's share of the release.", "sum", "neither"),
    Measure("gap", "How far apart the two shares are.", "derived", "lower"),
)
CATALOGUE = Catalogue(
    figures=by_name(Measure("largest_gap", "The largest gap of any value.", "derived", "lower")),
    tables={"by_value": ResultTable(BY_VALUE, ("value",), movement=Movement("Values, by their gap", "gap"))},
)


@dataclass(frozen=True)
class SharesDesign(Section):
    column: str = option("", str, "COL", "The column to compare. It should have few values.")

    def __post_init__(self):
        if not self.column:
            raise InputError("Name the column to compare with --column.")


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)  # By side, `by` keys and value.
    warnings: list = field(default_factory=list)

    def merge(self, other):
        self.counts.update(other.counts)
        self.warnings += [warning for warning in other.warnings if warning not in self.warnings]

    def shares(self, table, keys):
        label = (table.side, *(keys[column] for column in table.columns("by")))
        counts = Counter({key[-1]: count for key, count in self.counts.items() if key[:-1] == label})
        total = counts.total() or 1
        return Counter({value: count / total for value, count in counts.items()})


def compute(column, reading, output, settings, tables, site, status):
    inputs = open_sides(tables, reading, site)
    by_side = []
    for source in inputs.sources:
        if not (derived := inputs.derivations.resolve(column, source)):
            raise unknown_column(column, "--column", source)
        by_side.append({column: derived})
    variables = Variables(inputs, by_side, [count_column_of(source, reading, [column]) for source in inputs.sources])
    reader, pool, piece_bytes = SidesReader(variables), site.pool, site.workspace.resources.piece_bytes

    def read_piece(table, piece):
        raw, state = piece.read(), Tally()
        if raw.height:
            ids, distinct = reader.encode_in_groups(table, raw, piece.locate, [column])
            weights = read_weights(table, raw, piece.locate, state.warnings) if table.layout.counts else None
            for labels, count in zip(distinct.rows(), np.bincount(ids, weights).tolist(), strict=True):
                state.counts[table.side, *labels] += count
        return state

    def stage():
        return merge_into(Tally(), pool.stream(reader.tasks(read_piece, piece_bytes, status)))

    tally = merge_into(Tally(), reader.scan(stage, [], pool))
    groups = reader.groups()
    writer = GroupWriter(site.store, groups, CATALOGUE, output)
    parts, gaps = [], []
    for number, keys in enumerate(groups.labels.to_dicts() if groups.keys else [{}]):
        p, q = (tally.shares(table, keys) for table in variables.tables)
        lines = [(value, p[value], q[value], abs(p[value] - q[value])) for value in {**p, **q}]
        schema = {"value": pl.String} | dict.fromkeys(BY_VALUE, pl.Float64)
        parts += writer.write("by_value", number, partial(pl.DataFrame, lines, schema, orient="row"))
        gaps.append(max(gap for *_, gap in lines))

    warnings = [*tally.warnings, *review(Evidence(inputs, variables.tables, KIND.keywords))]
    summary = {
        **heading(settings, writer.by_keys, warnings),
        "command": KIND.command,
        "largest_gap": max(gaps),
        "groups": [{"by": by, "largest_gap": gap} for by, gap in zip(writer.group_labels(), gaps, strict=False)],
    }
    return Computed(summary, parts)


class SharesKind(ReleaseKind):
    command = "shares"
    help = "Compare each value's share of the two sides."
    flags = {"Shares": flags_of(SharesDesign)} | READING_VARIABLES | DELIVERING
    catalogue = CATALOGUE
    headline = "largest_gap"

    def prepare(self, options, gates):
        column = SharesDesign.pick(options).column
        return partial(compute, column, ReadingRequest.pick(options), Output.pick(options), self.recorded(options))

    def recorded(self, options):
        return SharesDesign.pick(options).deciding() | ReadingRequest.pick(options).recorded()

    def view(self, result):
        return spaced([table_of(["Largest gap"], [[figure(result.score)]]), *gates_table(result.gates)])


KIND = SharesKind()
