"""The refusals and the warnings of `values`."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, flag, quoted
from fastscore.core.notices import Notice
from fastscore.engine import diagnose
from fastscore.guards.evidence import Evidence, Overlap
from fastscore.guards.reviewing import review
from fastscore.results.gates import Gate
from fastscore.tables.arranging.layout import quotable_names
from fastscore.tables.near_misses import named_by_position
from fastscore.tabulations.values.kind import KIND
from fastscore.tabulations.values.reading import KEY_ROLES, Seen
from fastscore.tabulations.values.request import ValuesRequest
from fastscore.tabulations.values.result import ValueFigures
from fastscore.tabulations.values.sides import OpenedSides
from fastscore.tabulations.values.state import ValuesState
from fastscore.tabulations.values.writing import joined_text

MOST_WITHHELD = 0.5


def check_gates(gates: Sequence[Gate], sides: OpenedSides, request: ValuesRequest) -> None:
    """Refuse a gate on a value that is not compared, or on a measure that the flags leave undefined."""
    by_name = {opened.value.name: opened for opened in sides.values}
    design = request.design
    for gate in gates:
        start, _, measure = gate.field.rpartition(".")
        tolerances = [opened.tolerance for opened in sides.values]
        if gate.table is None:
            name = start.removeprefix("values.")
            if name not in by_name:
                advice = did_you_mean(name, quotable_names(list(by_name)), cutoff=0)
                raise InputError(f"The gate {quoted(gate.text)} names {quoted(name)}, which is no value.{advice}")
            tolerances = [by_name[name].tolerance]
        needs = {
            "within": ("tolerance", any(tolerance is not None for tolerance in tolerances)),
            "r2_median": ("time_keys", request.reading.columns.time_keys),
            **dict.fromkeys(["top_overlap", "top_ndcg"], ("top", design.top)),
            **dict.fromkeys(["inconsistent_rate", "max_gap"], ("nest", design.nest)),
        }
        keyword, is_given = needs.get(measure, ("", True))
        if not is_given:
            raise InputError(
                f"The gate {quoted(gate.text)} needs {flag(keyword)}, without which its figure is undefined."
            )


def refuse_strangers(sides: OpenedSides, state: ValuesState) -> None:
    """Refuse tables that have no cell in common."""
    if not state.shared_cells:
        raise diagnose.no_common_key(sides.tables, KEY_ROLES)


def warnings_of(
    sides: OpenedSides,
    seen: Seen,
    state: ValuesState,
    by_group: Sequence[Mapping[str, ValueFigures]],
    gates: Sequence[Gate],
) -> list[Notice]:
    """Return the guards' warnings, and those about what was withheld."""
    tables = sides.tables
    overlaps = dict(_overlaps(sides, state))
    ways = [way for opened in sides.values for way in (opened.truth, opened.release, opened.margin) if way]
    evidence = Evidence(
        tables.inputs,
        tables.sides,
        KIND.keywords,
        sums_lines=False,
        keeps_unmatched=_keys_are_stored(sides),
        overlaps=list(overlaps.items()),
        extremes=sorted(seen.extremes),
        quantities=[way.column.name for way in ways],
    )
    warnings = review(evidence)
    is_explained = any(warning.code in ("keys-nearly-meet", "values-fail-to-meet") for warning in warnings)
    if "map" in overlaps and not is_explained:
        warnings.append(_renamed_segments(overlaps["map"]))
    return [*warnings, *_mostly_withheld(by_group, gates)]


def _keys_are_stored(sides: OpenedSides) -> bool:
    """Tell whether no key is looked up, so that a line which a lookup lacks stays, with a blank."""
    inputs = sides.tables.inputs
    ways = (inputs.derivations.resolve(key.name, source) for key in sides.tables.keys for source in inputs.sources)
    return not any(way.lookup for way in ways if way)


def _overlaps(sides: OpenedSides, state: ValuesState) -> Iterator[tuple[str, Overlap]]:
    """Yield the lone levels of each part in which both sides have some."""
    names = {key.column: key.name for key in sides.tables.keys}
    for part in KEY_ROLES:
        lone = [state.lone_levels.get((part, side)) for side in range(2)]
        named = [pl.DataFrame({names[key.name]: key for key in levels}) for levels in lone if levels is not None]
        if len(named) == 2:
            yield part, Overlap.of_lone_values(*named)


def _renamed_segments(overlap: Overlap) -> Notice:
    in_truth, in_release = (
        first_few(joined_text(named_by_position(levels)).fill_null("").unique().sort().to_list(), 3)
        for levels in overlap.lone_values
    )
    text = (
        f"Some map segments are not on both sides: only the truth has {in_truth}, and only the release has "
        f"{in_release}. If they were renamed or recoded, write them one way."
    )
    return Notice("values-fail-to-meet", text)


def _mostly_withheld(by_group: Sequence[Mapping[str, ValueFigures]], gates: Sequence[Gate]) -> Iterator[Notice]:
    """Warn of values of which little is published, unless a gate watches that. Gates on errors never see it."""
    if any(gate.field.endswith(".withheld_rate") for gate in gates):
        return
    names = [
        name for name in by_group[0] if any((group[name]["withheld_rate"] or 0) > MOST_WITHHELD for group in by_group)
    ]
    if names:
        text = (
            f"The release withholds over half of the cells of {first_few(names)}, and the errors say nothing of those. "
            f"Limit that with a gate such as {quoted(f'values.{names[0]}.withheld_rate<=0.3')}."
        )
        yield Notice("mostly-withheld", text)
