"""Two wide tables, whose headers become the values of a variable that neither has."""

import difflib
from collections.abc import Sequence

from fastscore.core.notices import Notice
from fastscore.core.settings import Columns
from fastscore.core.validation import by_column
from fastscore.guards.evidence import Evidence
from fastscore.guards.records import is_named_as_a_code
from fastscore.guards.totals import totals_among_the_counts
from fastscore.guards.unjudged import identical_columns
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import numeric_columns
from fastscore.tables.arranging.pair import pair_inputs
from fastscore.tables.deriving.derived import needs_of
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import Source, find_column, fold
from fastscore.tabulations.opening import ReadingRequest, count_column_of
from fastscore.tabulations.tabulate.unpivoting import Unpivoted

NEARLY_THE_SAME = 0.8  # How alike a name is to the one that it misspells.
_UNUSED_VARIABLE = "category of the header"


def unpivot_both_if_wide(
    inputs: Inputs, level_columns: Sequence[str], table_columns: Sequence[str], request: ReadingRequest
) -> list[Notice]:
    """Replace both sources with long ones, if they are wide. Return the warnings that `score` has for their columns."""
    sources, columns = inputs.sources, request.columns
    ways = {
        name: [inputs.derivations.resolve(name, source) for source in sources]
        for name in (*level_columns, *table_columns)
    }
    lacking = [name for name, by_side in ways.items() if not all(by_side)]
    new_variables = [name for name in table_columns if not any(ways[name])]
    wanted_count = 1 if table_columns else 0
    if (
        lacking != new_variables
        or len(lacking) != wanted_count
        or any(count_column_of(side, request) for side in sources)
    ):
        return []
    keys = needs_of(by_side[0] for by_side in ways.values() if by_side[0])
    others = [*columns.ignore, *by_column((*columns.where, *columns.exclude))]
    ignored = [name for name in others if not find_column(name, [*keys, *columns.by]) and _any_has(sources, name)]
    if not keys or not _look_wide(sources, keys, [*columns.by, *others], lacking[0] if lacking else None):
        return []

    as_for_score = Columns(map_keys=tuple(keys), by=columns.by, ignore=tuple(dict.fromkeys(ignored)))
    wide = pair_inputs(Inputs(sources, as_for_score, request.reading))
    evidence = Evidence(wide.inputs, wide.sides, keywords=["ignore", "exclude"], sums_lines=False)
    variable = lacking[0] if lacking else _UNUSED_VARIABLE
    for table in wide.sides:
        inputs.sources[table.side] = Unpivoted(sources[table.side], variable, "count", table.layout.counts)
    layout_warnings = [warning for table in wide.sides for warning in table.layout.warnings]
    return [*layout_warnings, *identical_columns(evidence), *totals_among_the_counts(evidence)]


def _any_has(sources: Sequence[Source], name: str) -> bool:
    return any(find_column(name, source.sample.columns) for source in sources)


def _look_wide(sources: Sequence[Source], keys: list[str], others: list[str], variable: str | None) -> bool:
    """Tell whether two sources share several numeric columns, and have one line for each of their keys and `others`.

    Records can be like that too. They show by a `variable` that is a misspelt column or, without one, by their codes.
    """
    numeric = []
    for source in sources:
        present = source.sample.columns
        stored_keys = sorted({stored for name in (*keys, *others) if (stored := find_column(name, present))})
        has_each_once = factorize(pick(source.sample, stored_keys)).distinct.height == source.sample.height
        if not has_each_once or not all(find_column(key, present) for key in keys):
            return False
        candidates = [name for name in present if name not in (*stored_keys, *source.descriptive)]
        numeric.append({fold(name) for name, share in numeric_columns(source.sample, candidates).items() if share != 0})
    shared = numeric[0] & numeric[1]
    if variable is None:
        return len(shared) > 1 and not any(map(is_named_as_a_code, shared))
    # Headers are often the variable's name with an ending, as in race1 and race2.
    names = [fold(name) for name in sources[0].sample.columns if not fold(name).startswith(fold(variable))]
    return len(shared) > 1 and not difflib.get_close_matches(fold(variable), names, cutoff=NEARLY_THE_SAME)
