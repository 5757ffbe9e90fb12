"""Opening the truth and the release, and finding which of their columns are keys, values, margins and breakdowns."""

from collections.abc import Sequence
from typing import NamedTuple

from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.validation import by_column
from fastscore.engine.placement import Site
from fastscore.tables.arranging.layout import Layout, missing_column, numeric_columns, quotable_names
from fastscore.tables.arranging.pair import Tables, paired
from fastscore.tables.arranging.row_numbers import reset_indexes
from fastscore.tables.arranging.variables import unknown_column
from fastscore.tables.deriving.derived import Derived, needs_of, stored_name
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES, Source, find_column
from fastscore.tabulations.opening import count_column_of, open_sides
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

    named = design.values or _values_in_both(inputs, request, layouts, breakdowns)
    _check_tolerances(request, named)
    values = [_opened(value, inputs, request) for value in named]
    has_records = named[0].function is not None
    _settle_breakdowns(breakdowns, inputs, layouts[0] if has_records else None)
    for side, layout in enumerate(layouts):
        used = [*layout.keys, *_columns_used(side, values, breakdowns)]
        if has_records and not side:
            weights = count_column_of(sources[side], request.reading, used)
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


def _values_in_both(
    inputs: Inputs, request: ValuesRequest, layouts: list[Layout], breakdowns: dict[str, list[Derived | None]]
) -> list[Value]:
    """Return the columns that --count names or else every numeric one that both sides have, and that has no role."""
    truth, release = inputs.sources
    if request.reading.counts:
        in_truth, in_release = (count_column_of(source, request.reading) for source in inputs.sources)
        if in_truth and in_release:
            return [Value(in_release, in_truth)]
    columns = inputs.columns
    margins = [tolerance.column for tolerance in request.design.tolerances.values() if tolerance.column]
    keys = [inputs.derivations.uncut(name, release) for name in layouts[1].keys]
    taken = [*margins, *columns.ignore, *by_column((*columns.where, *columns.exclude)), *release.descriptive]
    taken += [
        *reset_indexes(release),
        *needs_of(way for way in (*keys, *(ways[1] for ways in breakdowns.values())) if way),
    ]
    partners = {
        name: partner
        for name in release.sample.columns
        if not find_column(name, taken) and (partner := find_column(name, truth.sample.columns))
    }
    truth_shares = numeric_columns(truth.sample, list(partners.values()))
    release_shares = numeric_columns(release.sample, list(partners))
    # A column that starts with blanks alone is taken too: any text further down is then refused.
    values = [
        Value(name, partner)
        for name, partner in partners.items()
        if truth_shares.get(partner, 0) != 0 or release_shares.get(name)
    ]
    if not values:
        raise InputError(
            "The tables have no column of numbers in common, beside their keys. Say what to compare with "
            "--value NAME=COLUMN or, if the truth is records, as in --value 'NAME=mean(COLUMN)'."
        )
    return values


def _check_tolerances(request: ValuesRequest, values: list[Value]) -> None:
    names = [value.name for value in values]
    for name in request.design.tolerances:
        if name and name.casefold() not in map(str.casefold, names):
            advice = did_you_mean(name, quotable_names(names), cutoff=0)
            raise InputError(f"--tolerance names {quoted(name)}, which is none of the values.{advice}")


def _opened(value: Value, inputs: Inputs, request: ValuesRequest) -> OpenedValue:
    def column(name: str, keyword: str, side: int) -> Derived:
        source = inputs.sources[side]
        if (way := inputs.derivations.uncut(name, source)) is None:
            raise unknown_column(name, flag(keyword), source, inputs.derivations.added_columns)
        return way

    columns = inputs.columns
    if find_column(value.name, [*columns.by, *columns.map_keys, *columns.time_keys, *columns.category]):
        raise InputError(f"Column {quoted(value.name)} is named twice: as a key, and in --value.")
    tolerance = request.design.tolerance_of(value.name)
    return OpenedValue(
        value=value,
        truth=column(value.column, "value", 0) if value.column else None,
        release=column(value.name, "value", 1),
        tolerance=tolerance,
        margin=column(tolerance.column, "tolerance", 1) if tolerance is not None and tolerance.column else None,
    )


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
