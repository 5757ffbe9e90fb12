"""From the cells of the finest areas, once both sides have been read, to a result."""

from collections.abc import Sequence

from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Site
from fastscore.results.computed import Computed, heading
from fastscore.tabulations.merging import merge_by_key
from fastscore.tabulations.reading import Groups
from fastscore.tabulations.tabulate.cascade import AreaBatch, Cascade
from fastscore.tabulations.tabulate.catalogue import CATALOGUE
from fastscore.tabulations.tabulate.finishing import FinishedSums, LevelFigures
from fastscore.tabulations.tabulate.measuring import TableMeasurer
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.tabulate.request import TabulateRequest
from fastscore.tabulations.tabulate.result import TabulationSummary
from fastscore.tabulations.tabulate.room import RoomForSums
from fastscore.tabulations.tabulate.sides import OpenedSides
from fastscore.tabulations.tabulate.state import POOLED, TabulateState
from fastscore.tabulations.tabulate.unmatched import refuse_useless_lookups, unmatched_in, unmatched_totals
from fastscore.tabulations.writing import GroupWriter


class _Visitor:
    """All that a task does with a batch of areas."""

    def __init__(
        self, sides: OpenedSides, profiles: ProfileBook, measurer: TableMeasurer, *, gathers_evidence: bool
    ) -> None:
        self._hierarchy = sides.hierarchy
        self._looked_up = list(sides.lookups)
        self._profiles = profiles.values()
        self._measurer = measurer
        self._gathers_evidence = gathers_evidence

    def start(self) -> TabulateState:
        return TabulateState()

    def visit(self, batch: AreaBatch, state: TabulateState) -> None:
        state.blanks += int(batch.cells.blanks.sum())
        if batch.node is self._hierarchy.root:
            unmatched = {name: unmatched_in(batch, name, self._profiles, self._hierarchy) for name in self._looked_up}
            merge_by_key(state.unmatched, unmatched)
        area_totals = self._measurer.measure(batch, state)
        if not self._gathers_evidence:
            return
        if batch.node.columns:
            state.sightings.see_areas(batch, area_totals)
        else:
            state.sightings.see_profiles(batch, self._profiles, self._looked_up)


class Tabulator:
    """Measures the cells in a cascade, and finishes their sums. Making one refuses tables that would not fit."""

    def __init__(
        self, request: TabulateRequest, sides: OpenedSides, cascade: Cascade, groups: Groups, site: Site
    ) -> None:
        self._request = request
        self._sides = sides
        self._cascade = cascade
        self._groups = groups
        self._pool = site.pool
        self._writer = GroupWriter(site.store, groups, CATALOGUE, request.output)
        tables = {
            table: cascade.profiles.cells_of(columns, sides.lookups) for table, columns in request.design.tables.items()
        }
        self._room = RoomForSums(
            tables,
            classes=len(request.measures.size_classes),
            levels=len(request.design.levels),
            groups=groups.labels.height,
            memory=site.workspace.resources.memory,
        )
        self._room.check(site.pool.threads)
        self._measurer = TableMeasurer(tables, set(sides.lookups), request, self._writer, site.workspace)

    def measure(self, status: Status, *, gathers_evidence: bool) -> TabulateState:
        """Visit the areas of every level, and return what they have shown."""
        visitor = _Visitor(self._sides, self._cascade.profiles, self._measurer, gathers_evidence=gathers_evidence)
        ahead = self._room.tasks_ahead(self._pool.threads)
        try:
            state = self._cascade.visit(visitor, self._groups, self._pool, status, ahead=ahead)
        except BadCounts:
            raise diagnose.bad_counts(self._sides.variables.tables, self._pool) from None
        refuse_useless_lookups(state.unmatched, self._sides.lookups)
        return state

    def finish(self, state: TabulateState, warnings: Sequence[Notice]) -> Computed:
        """Turn what the areas have shown into a summary, and write the tables that are made from sums."""
        group_count = self._groups.labels.height
        sums = FinishedSums(state.sums, self._measurer, self._node_of_level(), group_count, self._pool)
        by_group = [sums.figures(group) for group in range(group_count)]
        pooled = sums.figures(POOLED) if group_count > 1 else by_group[0]
        parts = list(state.parts)
        for group, figures in enumerate(by_group):
            parts += sums.write(group, figures, self._writer)
        summary: TabulationSummary = {
            **heading(self._request.recorded(), self._writer.by_keys, warnings),
            "command": "tabulate",
            "score": _lowest_score(pooled),
            "tables": pooled,
            "unmatched": unmatched_totals(state.unmatched),
            "groups": [
                {"by": by, "score": _lowest_score(figures), "tables": figures}
                for by, figures in zip(self._writer.group_labels(), by_group, strict=False)
            ],
        }
        return Computed(summary, parts)

    def _node_of_level(self) -> dict[str, tuple[str, ...]]:
        """Return the columns of each level's node, in the order in which the levels were asked for."""
        columns = {level: node.columns for node in self._sides.hierarchy.root.below() for level in node.levels}
        return {level: columns[level] for level in self._request.design.levels}


def _lowest_score(figures: LevelFigures) -> float | None:
    scores = [measures["score"] for tables in figures.values() for measures in tables.values()]
    return min((score for score in scores if score is not None), default=None)
