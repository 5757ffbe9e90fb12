"""From the cells of the finest areas, once both sides have been read, to a result."""

from collections.abc import Iterable, Sequence

from fastscore.core.notices import Notice
from fastscore.core.status import Status
from fastscore.engine import diagnose
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Site
from fastscore.results.computed import Computed, heading
from fastscore.tabulations.merging import merge_by_key
from fastscore.tabulations.reading import Groups
from fastscore.tabulations.tabulate.by_area import AreaLines
from fastscore.tabulations.tabulate.cascade import AreaBatch, Cascade
from fastscore.tabulations.tabulate.catalogue import CATALOGUE
from fastscore.tabulations.tabulate.finishing import FinishedSums, LevelFigures
from fastscore.tabulations.tabulate.layout import CellLayout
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
    """All that a task does with its areas."""

    def __init__(
        self,
        sides: OpenedSides,
        profiles: ProfileBook,
        measurer: TableMeasurer,
        writer: GroupWriter,
        *,
        gathers_evidence: bool,
    ) -> None:
        self._hierarchy = sides.hierarchy
        self._looked_up = list(sides.lookups)
        self._profiles = profiles
        self._measurer = measurer
        self._writer = writer
        self._gathers_evidence = gathers_evidence

    def start(self) -> TabulateState:
        return TabulateState()

    def visit(self, batches: Iterable[AreaBatch]) -> TabulateState:
        state = TabulateState()
        lines = AreaLines(self._measurer.layout.tables, self._writer)
        for batch in batches:
            state.blanks += batch.blanks
            if batch.node is self._hierarchy.root:
                for name in self._looked_up:
                    merge_by_key(state.unmatched, {name: unmatched_in(batch, name, self._profiles, self._hierarchy)})
            if not batch.node.levels:
                continue
            measured = self._measurer.measure(batch, state)
            lines.add(measured)
            if self._gathers_evidence and batch.node.columns:
                state.sightings.see_areas(batch, measured.totals())
            elif self._gathers_evidence:
                state.sightings.see_profiles(batch, self._profiles.values(), self._looked_up)
        state.parts = lines.finish()
        return state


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
        design = request.design
        tables = {table: cascade.profiles.cells_of(columns, sides.lookups) for table, columns in design.tables.items()}
        layout = CellLayout(tables, request.measures, is_sized_by_cell=design.size_by == "cell")
        memory = site.workspace.resources.memory
        self._room = RoomForSums(layout, levels=len(design.levels), groups=groups.labels.height, memory=memory)
        self._measurer = TableMeasurer(layout, set(sides.lookups), request.metric, request.measures, site.workspace)

    def measure(self, status: Status, *, gathers_evidence: bool) -> TabulateState:
        """Visit the areas of every level, and return what they have shown."""
        cascade, pool = self._cascade, self._pool
        visitor = _Visitor(
            self._sides, cascade.profiles, self._measurer, self._writer, gathers_evidence=gathers_evidence
        )
        if self._room.tasks(levels_each=1 + len(cascade.nested)) <= pool.threads:
            cascade.nested = frozenset()  # A task for each thread gains more than the exchanges that a nest spares.
        ahead = min(self._room.tasks(levels_each=1) - 1, pool.threads)
        try:
            state = cascade.visit(visitor, self._groups, pool, status, ahead=ahead)
        except BadCounts:
            raise diagnose.bad_counts(self._sides.variables.tables, pool) from None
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
            parts += sums.write(group, figures, self._writer, self._request.measures.size_classes)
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
