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
from fastscore.guards.evidence import Evidence, Largest, Overlap
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Flags, Floats
from fastscore.results.key_types import possible_types, stored
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies.inference import cautions
from fastscore.studies.inference.counting import CountedCells, check_size, count_cells, only, open_variables
from fastscore.studies.inference.design import InferenceDesign
from fastscore.studies.inference.levels import MISSING_LEVEL, declared_order, in_order, respellings
from fastscore.tables.arranging.variables import Variables
from fastscore.tables.columns.cuts import Cut
from fastscore.tables.inputs import open_sources
from fastscore.tables.source import SIDES, sentence

BYTES_PER_CELL = 120  # What a mechanism and a fit need, on each thread.
RECORDS_AT_ONCE = 500_000


class Contingency(NamedTuple):
    """An axis for each variable."""

    levels: dict[str, list[str]]  # By variable, in the order of the axes.
    truth: Floats
    release: Floats | None
    treated: dict[str, dict[str, Any]]  # For each side, what was read, left out or mended.
    warnings: list[str]

    @property
    def entropy(self) -> float:
        """The truth's, as a share of an even table's. A k-d tree with a lower threshold makes no cut."""
        return float(special.entr(self.truth / self.truth.sum()).sum() / np.log(self.truth.size))

    def typed(self, variable: str) -> pl.Series:
        """A variable's levels as numbers or dates, where they all are. The missing level is null."""
        text = pl.Series(self.levels[variable], dtype=pl.String).replace(MISSING_LEVEL, None)
        return stored(text, possible_types(text).dtype)

    def records(self, counts: Floats) -> Iterator[pl.DataFrame]:
        """A line for each record of a table of whole counts, in batches."""
        ends, levels = counts.ravel().astype(np.int64).cumsum(), list(map(self.typed, self.levels))
        for start in range(0, max(int(ends[-1]), 1), RECORDS_AT_ONCE):
            cells = np.searchsorted(ends, np.arange(start, min(start + RECORDS_AT_ONCE, ends[-1])), side="right")
            places = zip(self.levels, levels, np.unravel_index(cells, counts.shape), strict=True)
            yield pl.DataFrame({name: own.gather(place) for name, own, place in places})


def has_records(table: Floats, axis: int) -> Flags:
    """For each level of an axis."""
    return np.asarray(np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1).any(axis=1))


def _distinct(labels: pl.Series) -> list[str]:
    return labels.drop_nulls().unique().sort().to_list()


def _levels(labels: pl.Series, cut: Cut | None, declared: list[str]) -> list[str]:
    """A cut has all its levels, even those without records."""
    known = _distinct(labels)
    return in_order(list({*known, *cut.levels}), cut.levels) if cut else in_order(known, declared)


def _respelt(
    release: CountedCells, truth: CountedCells, design: InferenceDesign
) -> tuple[CountedCells, dict[str, dict[str, str]]]:
    """The release in the truth's spelling, and what was changed in each variable."""
    changes = [respellings(*map(_distinct, both)) for both in zip(release.labels, truth.labels, strict=True)]
    labels = [own.replace(change) if change else own for own, change in zip(release.labels, changes, strict=True)]
    changed = {name: change for name, change in zip(design.variables, changes, strict=True) if change}
    return release._replace(labels=pl.DataFrame(labels)), changed


def _incomplete(cells: CountedCells, design: InferenceDesign) -> list[str]:
    """The variables whose missing values cost records."""
    dropping = design.response if design.missing == "level" else design.variables
    pairs = zip(design.variables, cells.labels, strict=True)
    return [name for name, own in pairs if name in dropping and own.has_nulls()]


def _complete(cells: CountedCells, design: InferenceDesign) -> CountedCells:
    """Without the cells that lack a value. A response has two levels, so its blanks are never a third."""
    labels = cells.labels
    if design.missing == "level":
        pairs = zip(design.variables, labels, strict=True)
        labels = pl.DataFrame([own if name in design.response else own.fill_null(MISSING_LEVEL) for name, own in pairs])
    return only(cells._replace(labels=labels), labels.select(pl.all_horizontal(pl.all().is_not_null())).to_series())


def _dense(cells: CountedCells, levels: list[list[str]]) -> Floats:
    places = [
        own.cast(pl.Enum(known)).to_physical().to_numpy() for own, known in zip(cells.labels, levels, strict=True)
    ]
    table = np.zeros(tuple(map(len, levels)))
    np.add.at(table, tuple(places), cells.counts)
    return table


def _one_sided(levels: dict[str, list[str]], tables: list[Floats], side: int) -> dict[str, list[str]]:
    found = {}
    for axis, (variable, own) in enumerate(levels.items()):
        here, there = (has_records(tables[at], axis) for at in (side, 1 - side))
        if alone := [own[place] for place in np.flatnonzero(here & ~there)]:
            found[variable] = alone
    return found


def _evidence(variables: Variables, listed: list[CountedCells], design: InferenceDesign) -> Evidence:
    evidence = Evidence(variables.inputs, variables.tables, keywords(InferenceDesign, Reading))
    for place, name in enumerate(design.variables):
        values = pl.concat([cells.labels.to_series(place) for cells in listed])
        ids, levels = factorize(values.alias(name).to_frame())
        of_sides = np.split(ids, [listed[0].labels.height])
        counts = [
            np.bincount(of_side, cells.counts, levels.height).astype(np.float64)
            for of_side, cells in zip(of_sides, listed, strict=False)
        ]
        if levels.height:
            evidence.largest += [
                Largest.among(side, name, levels.to_series(), found) for side, found in enumerate(counts)
            ]
        if len(counts) == 2:
            has_value = levels.to_series().alias("").is_not_null().to_numpy()  # The study itself tells of blanks.
            evidence.overlaps.append((name, Overlap.of(levels, counts[0] * has_value, counts[1] * has_value)))
            evidence.totals = counts[0].sum(), counts[1].sum()
    return evidence


def read_contingency(
    data: TableLike, release: Any, design: InferenceDesign, reading: Reading, resources: Resources, status: Status
) -> Contingency:
    """Count the truth, and the release if there is one."""
    most_cells = min(resources.memory // (BYTES_PER_CELL * resources.threads), 2**31 - 1)
    with Workspace(resources) as workspace, Pool(resources.threads) as pool:
        given = [data] if release is None else [data, release]
        sources = open_sources(given, Columns(), reading, workspace, header_names=design.variables)
        variables = open_variables(sources, design, reading)
        listed = [count_cells(variables, side, design, most_cells, pool, status) for side in range(len(sources))]
        respelt: dict[str, dict[str, str]] = {}
        if release is not None:
            listed[1], respelt = _respelt(listed[1], listed[0], design)
        warnings: list[str] = [*review(_evidence(variables, listed, design))]
    sides = variables.tables
    kept = [_complete(cells, design) for cells in listed]
    if not kept[0].counts.any():
        raise InputError(f"{sentence(sources[0].label)} has no record with a value for every variable.")
    labels = pl.concat([cells.labels for cells in kept])
    orders = [declared_order(data, sources[0].sample, own) for own in sides[0].layout.category]
    levels = {
        name: _levels(own, design.cut.get(name), order)
        for name, own, order in zip(design.variables, labels, orders, strict=True)
    }
    check_size(list(map(len, levels.values())), design, most_cells)
    tables = [_dense(cells, list(levels.values())) for cells in kept]
    treated: dict[str, dict[str, Any]] = {
        SIDES[side]: {
            "count_column": next(iter(sides[side].layout.counts), None),
            "records": int(table.sum()),
            "dropped_records": int(listed[side].counts.sum() - table.sum()),
            "mended_lines": listed[side].mended_lines,
            "respelt": respelt if side else {},
            "only_here": _one_sided(levels, tables, side) if release is not None else {},
        }
        for side, table in enumerate(tables)
    }
    for side, (name, own) in enumerate(treated.items()):
        warnings += cautions.of_side(name, own, _incomplete(listed[side], design))
    warnings += cautions.of_both(levels, [own["records"] for own in treated.values()])
    return Contingency(levels, tables[0], None if release is None else tables[1], treated, warnings)
