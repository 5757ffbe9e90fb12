"""The contingency tables of a truth and a release, over the same levels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading, Resources, keywords
from fastscore.core.status import Status
from fastscore.core.validation import names
from fastscore.guards.evidence import Evidence, Largest, Overlap
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Flags, Floats
from fastscore.results.key_types import possible_types, stored
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies.inference import cautions
from fastscore.studies.inference.counting import CountedCells, check_size, count_cells, open_variables
from fastscore.studies.inference.design import InferenceDesign
from fastscore.studies.inference.levels import MISSING_LEVEL, declared_order, in_order, respellings
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.deriving.one_file import with_a_count_each
from fastscore.tables.inputs import open_sources
from fastscore.tables.source import SIDES, sentence

BYTES_PER_CELL = 120  # What a mechanism and a fit need, on each thread.
RECORDS_AT_ONCE = 500_000


class Contingency(NamedTuple):
    """The counts of the truth, and of a release if one was brought, as arrays with an axis for each variable."""

    levels: dict[str, list[str]]  # By variable, in the order of the axes.
    truth: Floats
    release: Floats | None
    treated: dict[str, dict[str, Any]]  # For each side, what was read, left out or mended.
    warnings: list[str]

    @property
    def entropy(self) -> float:
        """The truth's entropy, as a share of an even table's. A k-d tree with a lower threshold makes no cut."""
        return float(special.entr(self.truth / self.truth.sum()).sum() / np.log(self.truth.size))

    def typed(self, variable: str) -> pl.Series:
        """Return a variable's levels as numbers or dates if they all are, or as text. The missing level is null."""
        text = pl.Series(self.levels[variable], dtype=pl.String).replace(MISSING_LEVEL, None)
        return stored(text, possible_types(text).dtype)

    def records(self, counts: Floats) -> Iterator[pl.DataFrame]:
        """Expand a table of whole counts into a line for each record, in batches. An empty table gives one batch."""
        cell_ends = counts.ravel().astype(np.int64).cumsum()
        total = int(cell_ends[-1])
        typed_levels = {variable: self.typed(variable) for variable in self.levels}
        for start in range(0, max(total, 1), RECORDS_AT_ONCE):
            record_numbers = np.arange(start, min(start + RECORDS_AT_ONCE, total))
            cells = np.searchsorted(cell_ends, record_numbers, side="right")
            places = dict(zip(self.levels, np.unravel_index(cells, counts.shape), strict=True))
            yield pl.DataFrame({variable: levels.gather(places[variable]) for variable, levels in typed_levels.items()})


def has_records(table: Floats, axis: int) -> Flags:
    """Mark each level of an axis that has any record."""
    by_level = np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1)
    return np.asarray(by_level.any(axis=1))


def read_contingency(
    data: TableLike, release: Any, design: InferenceDesign, reading: Reading, resources: Resources, status: Status
) -> Contingency:
    """Count the truth, and the release if there is one."""
    most_cells = min(resources.memory // (BYTES_PER_CELL * resources.threads), 2**31 - 1)
    has_release = release is not None
    with Workspace(resources) as workspace, Pool(resources.threads) as pool:
        given = [data, release] if has_release else [data]
        sources = open_sources(given, Columns(), reading, workspace, header_names=design.variables)
        sources = with_a_count_each(sources, names(design.count))
        variables = open_variables(sources, design, reading)
        counted = [count_cells(variables, side, design, most_cells, pool, status) for side in range(len(sources))]
        respelt: dict[str, dict[str, str]] = {}
        if has_release:
            counted[1], respelt = _respell(release=counted[1], truth=counted[0], design=design)
        warnings: list[str] = [*review(_evidence(variables, counted, design))]

    complete = [_complete_cells(cells, design) for cells in counted]
    if not complete[0].counts.any():
        raise InputError(f"{sentence(sources[0].label)} has no record with a value for every variable.")
    truth_columns = variables.tables[0].layout.category
    declared_orders = [declared_order(data, sources[0].sample, column) for column in truth_columns]
    levels = _ordered_levels(complete, declared_orders, design)
    check_size([len(labels) for labels in levels.values()], design, most_cells)
    tables = [_dense_table(cells, levels) for cells in complete]

    treated: dict[str, dict[str, Any]] = {}
    for side, table in enumerate(tables):
        side_name = SIDES[side]
        count_columns = variables.tables[side].layout.counts
        treated[side_name] = {
            "count_column": count_columns[0] if count_columns else None,
            "records": int(table.sum()),
            "dropped_records": int(counted[side].counts.sum() - table.sum()),
            "mended_lines": counted[side].mended_lines,
            "respelt": respelt if side_name == "release" else {},
            "only_here": _levels_only_in(table, tables[1 - side], levels) if has_release else {},
        }
        warnings += cautions.about_side(side_name, treated[side_name], _incomplete_variables(counted[side], design))
    warnings += cautions.about_both_sides(levels, [treatment["records"] for treatment in treated.values()])
    return Contingency(
        levels=levels, truth=tables[0], release=tables[1] if has_release else None, treated=treated, warnings=warnings
    )


def _distinct(labels: pl.Series) -> list[str]:
    return labels.drop_nulls().unique().sort().to_list()


def _respell(
    release: CountedCells, truth: CountedCells, design: InferenceDesign
) -> tuple[CountedCells, dict[str, dict[str, str]]]:
    """Return the release in the truth's spelling, and what was changed in each variable."""
    columns = []
    changes_by_variable = {}
    for variable, labels, truth_labels in zip(design.variables, release.labels, truth.labels, strict=True):
        if changes := respellings(_distinct(labels), known=_distinct(truth_labels)):
            changes_by_variable[variable] = changes
            columns.append(labels.replace(changes))
        else:
            columns.append(labels)
    return release._replace(labels=pl.DataFrame(columns)), changes_by_variable


def _evidence(variables: Variables, counted: list[CountedCells], design: InferenceDesign) -> Evidence:
    """Gather what the guards need, which follows from the count of each level on each side."""
    evidence = Evidence(variables.inputs, variables.tables, keywords(InferenceDesign, Reading))
    for place, variable in enumerate(design.variables):
        labels = pl.concat([cells.labels.to_series(place) for cells in counted])
        ids, levels = factorize(labels.alias(variable).to_frame())
        ids_by_side = np.split(ids, [counted[0].labels.height])  # Without a release, the second part is empty.
        counts_by_side = [
            np.bincount(ids_by_side[side], weights=cells.counts, minlength=levels.height).astype(np.float64)
            for side, cells in enumerate(counted)
        ]
        if levels.height:
            for side, counts in enumerate(counts_by_side):
                evidence.largest.append(Largest.among(side, variable, levels.to_series(), counts))
        if len(counts_by_side) == 2:
            in_truth, in_release = counts_by_side
            has_value = levels.to_series().alias("").is_not_null().to_numpy()  # The study itself tells of blanks.
            evidence.overlaps.append((variable, Overlap.of(levels, in_truth * has_value, in_release * has_value)))
            evidence.totals = in_truth.sum(), in_release.sum()
    return evidence


def _incomplete_variables(cells: CountedCells, design: InferenceDesign) -> list[str]:
    """Return the variables whose missing values cost records."""
    required = design.response if design.missing == "level" else design.variables
    columns = zip(design.variables, cells.labels, strict=True)
    return [variable for variable, labels in columns if variable in required and labels.has_nulls()]


def _complete_cells(cells: CountedCells, design: InferenceDesign) -> CountedCells:
    """Drop the cells that lack a value, unless the design makes a level of that.

    A response has two levels, so its blanks are never a third.
    """
    if design.missing == "level":
        filled = [
            labels if variable in design.response else labels.fill_null(MISSING_LEVEL)
            for variable, labels in zip(design.variables, cells.labels, strict=True)
        ]
        cells = cells._replace(labels=pl.DataFrame(filled))
    is_complete = cells.labels.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    return cells.where(is_complete)


def _ordered_levels(
    sides: list[CountedCells], declared_orders: list[list[str]], design: InferenceDesign
) -> dict[str, list[str]]:
    """Return each variable's levels on any side, in order. A cut has all its levels, even those without records."""
    all_labels = pl.concat([cells.labels for cells in sides])
    levels = {}
    for variable, labels, declared in zip(design.variables, all_labels, declared_orders, strict=True):
        occurring = _distinct(labels)
        if cut := design.cut.get(variable):
            levels[variable] = in_order(list({*occurring, *cut.levels}), cut.levels)
        else:
            levels[variable] = in_order(occurring, declared)
    return levels


def _dense_table(cells: CountedCells, levels: dict[str, list[str]]) -> Floats:
    """Put the counts of the cells into an array with an axis for each variable."""
    places = [
        labels.cast(pl.Enum(axis_levels)).to_physical().to_numpy()
        for labels, axis_levels in zip(cells.labels, levels.values(), strict=True)
    ]
    table = np.zeros([len(axis_levels) for axis_levels in levels.values()])
    np.add.at(table, tuple(places), cells.counts)
    return table


def _levels_only_in(table: Floats, other: Floats, levels: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return, by variable, the levels that have records in `table` and none in `other`."""
    one_sided = {}
    for axis, (variable, axis_levels) in enumerate(levels.items()):
        is_only_here = has_records(table, axis) & ~has_records(other, axis)
        if is_only_here.any():
            one_sided[variable] = [axis_levels[place] for place in np.flatnonzero(is_only_here)]
    return one_sided
