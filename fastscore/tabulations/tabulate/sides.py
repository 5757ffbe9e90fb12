"""Opening the truth and the release, and finding how each gives the columns of the levels and the tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastscore.core.keywords import TableLike
from fastscore.core.validation import by_column
from fastscore.engine.placement import Site
from fastscore.guards.records import refuse_counting_a_table
from fastscore.tables.arranging.variables import Variables, unknown_column
from fastscore.tables.deriving.derived import Derived, stored_name
from fastscore.tables.deriving.lookups import Lookup
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import Source
from fastscore.tabulations.opening import ReadingRequest, count_column_of, open_sides
from fastscore.tabulations.tabulate.hierarchy import Hierarchy
from fastscore.tabulations.tabulate.request import TabulateRequest
from fastscore.tabulations.tabulate.unpivoting import unpivoted
from fastscore.tabulations.tabulate.wide_pair import unpivot_both_if_wide


class OpenedSides(NamedTuple):
    """Two tables that have been opened, and what their columns mean."""

    variables: Variables
    hierarchy: Hierarchy
    lookups: dict[str, Lookup]  # By each column that a side has to look up.


def open_for_tabulation(tables: Sequence[TableLike], request: TabulateRequest, site: Site) -> OpenedSides:
    """Open both sides, and check that each gives every column of the levels and the tables."""
    design = request.design
    aliases = {level: columns[0] for level, columns in design.levels.items() if len(columns) == 1}
    inputs = open_sides(tables, request.reading, site, aliases)

    table_columns = list(dict.fromkeys(name for columns in design.tables.values() for name in columns))
    level_columns = [name for columns in design.levels.values() for name in columns]
    flags = dict.fromkeys(table_columns, "--table") | dict.fromkeys(level_columns, "--level")
    warnings = unpivot_both_if_wide(inputs, level_columns, table_columns, request.reading)
    for side in range(2):
        inputs.sources[side] = _with_every_column(inputs, side, flags, request.reading)

    by_side = [_derivable(inputs, source, list(flags)) for source in inputs.sources]
    count_columns = [
        count_column_of(source, request.reading, _needs_of(derivable))
        for source, derivable in zip(inputs.sources, by_side, strict=True)
    ]
    variables = Variables(inputs, by_side, count_columns)
    variables.tables[0].layout.warnings += warnings
    hierarchy = Hierarchy(design.levels, by_side, inputs.derivations)
    refuse_counting_a_table(variables.tables)

    lookups = {}
    for name in flags:
        for derivable in by_side:
            if lookup := derivable[name].lookup:
                lookups[name] = lookup
    return OpenedSides(variables, hierarchy, lookups)


def _derivable(inputs: Inputs, source: Source, names: Sequence[str]) -> dict[str, Derived]:
    """Return how a source gives each of some columns, without those that it cannot give."""
    ways = {name: inputs.derivations.resolve(name, source) for name in names}
    return {name: derived for name, derived in ways.items() if derived}


def _needs_of(derivable: Mapping[str, Derived]) -> list[str]:
    """List the stored columns that some derived ones need."""
    return [need for derived in derivable.values() for need in derived.needs]


def _with_every_column(inputs: Inputs, side: int, flags: Mapping[str, str], request: ReadingRequest) -> Source:
    """Return a side that gives every column, if need be by being unpivoted. `flags` has the flag that names each."""
    source = inputs.sources[side]
    while True:
        derivable = _derivable(inputs, source, list(flags))
        lacking = [name for name in flags if name not in derivable]
        if not lacking:
            return source
        name = lacking[0]
        long_source = None
        if flags[name] == "--table":  # It is then given a column of counts, and so is not unpivoted twice.
            long_source = _as_long(inputs, source, inputs.sources[1 - side], lacking, _needs_of(derivable), request)
        if long_source is None:
            raise unknown_column(stored_name(name), flags[name], source, inputs.derivations.added_columns)
        source = long_source


def _as_long(
    inputs: Inputs, source: Source, other: Source, lacking: list[str], needed: list[str], request: ReadingRequest
) -> Source | None:
    """Unpivot a source by the first of the columns it is `lacking` that the other side gives, if that can be done."""
    in_other = _needs_of(_derivable(inputs, other, lacking))
    variable = in_other[0] if in_other else ""
    count = request.counts[0] if request.counts else "count"
    columns = request.columns
    taken = {*needed, *columns.by, *columns.ignore, *by_column((*columns.where, *columns.exclude))}
    return unpivoted(source, other, variable, count, taken)
