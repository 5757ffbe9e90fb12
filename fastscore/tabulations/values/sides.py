"""Opening the truth and the release, and finding which of their columns are keys, values, margins and breakdowns."""

from collections.abc import Sequence
from typing import NamedTuple

from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.validation import by_column
from fastscore.engine.placement import Site
from fastscore.tables.arranging.layout import Layout, missing_column, quotable_names
from fastscore.tables.arranging.pair import Tables, paired
from fastscore.tables.arranging.variables import unknown_column
from fastscore.tables.deriving.derived import Derived, needs_of, stored_name
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES, Source, find_column
from fastscore.tabulations.opening import count_column_of, open_sides
from fastscore.tabulations.values.choosing import Choice, has_percent_signs, values_in_both
from fastscore.tabulations.values.design import Tolerance, Value
from fastscore.tabulations.values.request import ValuesRequest


class OpenedValue(NamedTuple):
    """A value, and how the tables give it."""

    value: Value
    truth: Derived | None  # None for `count()`.
    release: Derived
    tolerance: Tolerance | None
    margin: Derived | None  # The release's column that the tolerance names.


class OpenedSides(NamedTuple):
    """Two tables that have been opened, and what their columns mean."""

    tables: Tables
    values: list[OpenedValue]
    breakdowns: dict[str, list[Derived | None]]  # By name, how each side gives it, if it does.

    @property
    def has_records(self) -> bool:
        """Whether the truth's lines are records, and not cells."""
        return self.values[0].value.function is not None

    def other_columns(self, side: int) -> list[str]:
        """List the stored columns that a side has to read beside its keys."""
        return _columns_used(side, self.values, self.breakdowns)


def _columns_used(side: int, values: list[OpenedValue], breakdowns: dict[str, list[Derived | None]]) -> list[str]:
    ways = [by_side[side] for by_side in breakdowns.values()]
    for opened in values:
        ways += [opened.release, opened.margin] if side else [opened.truth]
    return needs_of(way for way in ways if way)


def open_for_values(tables: Sequence[TableLike], request: ValuesRequest, site: Site) -> OpenedSides:
    """Open both sides, and check that they give every column that the flags name."""
    columns, design = request.reading.columns, request.design
    key_names = [*columns.map_keys, *columns.time_keys, *columns.category]
    header_names = [] if columns.lookup else list(map(stored_name, key_names))  # A lookup may add a key.
    inputs = open_sides(tables, request.reading, site, header_names=header_names)
    breakdowns = {
        name: [inputs.derivations.resolve(name, side) for side in inputs.sources] for name in design.breakdown
    }
    for name in list(inputs.derivations.cuts):
        if find_column(name, key_names) and find_column(name, design.breakdown):
            del inputs.derivations.cuts[name]  # The bands are meant for the breakdown, and the key stays whole.
    sources = inputs.selected([*columns.by, *key_names])
    layouts = [_layout_of(side, source, request) for side, source in enumerate(sources)]

    named, warnings = _chosen_values(inputs, request, layouts[1].keys)
    layouts[0].warnings += warnings
    _check_tolerances(request, named)
    values = [_opened(value, inputs, request) for value in named]
    has_records = named[0].function is not None
    _settle_breakdowns(breakdowns, inputs, layouts[0] if has_records else None)
    for side, layout in enumerate(layouts):
        used = [*layout.keys, *_columns_used(side, values, breakdowns)]
        if has_records and not side:
            weights = _weights_of(sources[side], request, named, layout.keys)
            layout.kind, layout.counts = ("long", [weights]) if weights else ("records", [])
        others = [name for name in sources[side].sample.columns if name not in (*used, *layout.counts)]
        layout.unused = [name for name in others if not find_column(name, columns.ignore)]
    return OpenedSides(paired(inputs, sources, layouts, text_roles=["map"] if design.nest else []), values, breakdowns)


def _layout_of(side: int, source: Source, request: ValuesRequest) -> Layout:
    """Find a side's keys. The truth may lack those of `by`."""
    columns, present = request.reading.columns, source.sample.columns

    def found(role: str) -> list[str]:
        stored_names = []
        for name in getattr(columns, role):
            if (stored := find_column(name, present)) is None:
                raise missing_column(stored_name(name), role, source, SIDES[side])
            stored_names.append(stored)
        return stored_names

    by = {name: stored for name in columns.by if (stored := find_column(name, present))}
    return Layout("long", by, found("map_keys"), found("time_keys"), found("category"))


def _chosen_values(inputs: Inputs, request: ValuesRequest, release_keys: list[str]) -> Choice:
    """Return the values that --value or --count names, or else the numeric columns that have no other use."""
    design, columns = request.design, inputs.columns
    if design.values:
        return Choice(design.values, [])
    truth, release = inputs.sources
    if request.reading.counts:
        in_truth, in_release = (count_column_of(source, request.reading) for source in inputs.sources)
        if in_truth and in_release:
            return Choice([Value(in_release, in_truth)], [])
    ways = [
        inputs.derivations.uncut(name, side) for name in (*release_keys, *design.breakdown) for side in inputs.sources
    ]
    margins = [tolerance.column for tolerance in design.tolerances.values() if tolerance.column]
    selected = by_column((*columns.where, *columns.exclude))
    return values_in_both(truth, release, [*needs_of(filter(None, ways)), *margins, *columns.ignore, *selected])


def _weights_of(truth: Source, request: ValuesRequest, values: list[Value], keys: list[str]) -> str | None:
    """Return the column that says how many records each true line stands for. Refuse one that is a value too."""
    weights = count_column_of(truth, request.reading, keys)
    reading_it = [value for value in values if weights and find_column(value.column, [weights])]
    if not reading_it:
        return weights
    if len(reading_it) == len(values) and not request.reading.counts:  # Only its name said that it counts records.
        return None
    raise InputError(
        f"In {truth.label}, {quoted(weights)} says how many records each line stands for, so "
        f"{quoted(reading_it[0].name)} cannot be a function of it. For its sum, write count(). If the lines are single "
        "records, name it in --ignore too."
    )


def _check_tolerances(request: ValuesRequest, values: list[Value]) -> None:
    names = [value.name for value in values]
    for name in request.design.tolerances:
        if name and name.casefold() not in map(str.casefold, names):
            advice = did_you_mean(name, quotable_names(names), cutoff=0)
            raise InputError(f"--tolerance names {quoted(name)}, which is none of the values.{advice}")


def _opened(value: Value, inputs: Inputs, request: ValuesRequest) -> OpenedValue:
    def way_to(name: str, keyword: str, side: int) -> Derived:
        source = inputs.sources[side]
        if (way := inputs.derivations.uncut(name, source)) is None:
            raise unknown_column(name, flag(keyword), source, inputs.derivations.added_columns)
        return way

    columns = inputs.columns
    if find_column(value.name, [*columns.by, *columns.map_keys, *columns.time_keys, *columns.category]):
        raise InputError(f"Column {quoted(value.name)} is named twice: as a key, and in --value.")
    tolerance = request.design.tolerance_of(value.name)
    opened = OpenedValue(
        value=value,
        truth=way_to(value.column, "value", 0) if value.column else None,
        release=way_to(value.name, "value", 1),
        tolerance=tolerance,
        margin=way_to(tolerance.column, "tolerance", 1) if tolerance is not None and tolerance.column else None,
    )
    stored = [way.column for way in (opened.truth, opened.release) if way and way.is_stored]
    if {has_percent_signs(column.source, column.name) for column in stored} == {True, False}:
        raise InputError(
            f"Only one side writes {quoted(value.name)} with percent signs, so the other's 0.5 could be a half or half "
            "a percent. Write both in one way."
        )
    return opened


def _settle_breakdowns(breakdowns: dict[str, list[Derived | None]], inputs: Inputs, records: Layout | None) -> None:
    """Keep the ways that give one level for a whole cell. For `records`, those are the ways that need only keys."""
    for name, ways in breakdowns.items():
        if not any(ways):
            raise unknown_column(stored_name(name), "--breakdown", inputs.sources[1], inputs.derivations.added_columns)
        if records and ways[0] and not set(ways[0].needs) <= set(records.keys):
            ways[0] = None
        if not any(ways):
            raise InputError(
                f"--breakdown {quoted(name)} may differ among the records of one cell. It has to follow from the keys, "
                "as a prefix, a cut or a lookup of them does, or be a column of the release."
            )
