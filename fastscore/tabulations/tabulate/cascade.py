"""Both tables are read once, into the finest areas' cells. Each coarser level is then summed from a finer one.

A cell here is an area and a profile, which `profiles.py` explains.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from fastscore.core.settings import Measures, Metric
from fastscore.core.status import Status
from fastscore.engine.cells import listing
from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.listing import CELLS
from fastscore.engine.cells.pairing import Cells, pair_cells
from fastscore.engine.plan import GROUP, Plan
from fastscore.engine.stage_runner import tracked_partitions
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import take
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.table import Key
from fastscore.tabulations.reading import Groups
from fastscore.tabulations.tabulate.hierarchy import Hierarchy, Node
from fastscore.tabulations.tabulate.profiles import ProfileBook

PARTITION_BYTES = 8_000_000
_NOTHING = "nothing"  # A constant key, since the level `all` has none.


class AreaBatch(NamedTuple):
    """Every cell of some of a node's areas."""

    node: Node
    cells: Cells  # Its rows are the areas, and its categories the profiles.
    columns: Mapping[str, pl.Series]  # By the name of each of the node's columns, its value in each area.


class AreaVisitor(Protocol[State]):
    """What is done with the areas. Tasks share it, and each adds only to a state of its own."""

    def start(self) -> State:
        """Return the state of no areas."""

    def visit(self, batch: AreaBatch, state: State) -> None:
        """Add what some areas show to a task's state."""


class Cascade:
    """Holds the cells of each node until they have been visited and passed on."""

    def __init__(self, hierarchy: Hierarchy, profiles: ProfileBook, workspace: Workspace) -> None:
        self.profiles = profiles
        self._hierarchy = hierarchy
        self._workspace = workspace
        self._exchanges = {node.columns: self._new_exchange(node) for node in hierarchy.root.below()}

    def _new_exchange(self, node: Node) -> Exchange:
        keys = _key_names(len(node.columns))
        sizes = Sizes(PARTITION_BYTES, self._workspace.resources.piece_bytes // 6)
        return Exchange(self._workspace, self._workspace.for_counts, Keys(keys, keys), sizes)

    def add(self, node: Node, lists: pl.DataFrame, side: int = 0) -> None:
        """Hold one side's cells of some of a node's areas."""
        self._exchanges[node.columns].add(lists, side)

    def visit(self, visitor: AreaVisitor[State], groups: Groups, pool: Pool, status: Status, *, ahead: int) -> State:
        """Show a visitor every node's areas, from the finest down, and return the merged states of all the tasks.

        While the state of one task is merged, `ahead` more are under way.
        """

        def stage(node: Node) -> State:
            reads = tracked_partitions(self._exchanges[node.columns], pool, status)
            tasks = (partial(self._visit_partition, node, read, groups, visitor) for read in reads)
            return merge_into(visitor.start(), pool.stream(tasks, ahead))

        whole = visitor.start()
        # The level `all` comes last, so that the tasks of the others can use the room for its sums.
        for node in sorted(self._hierarchy.root.below(), key=lambda node: not node.columns):
            merge_into(whole, pool.reducing(partial(stage, node), self._exchanges[node.columns]))
            del self._exchanges[node.columns]
        return whole

    def _visit_partition(
        self, node: Node, read: Callable[[], Partition], groups: Groups, visitor: AreaVisitor[State]
    ) -> State:
        state = visitor.start()
        for cells in pair_cells(read(), Encoder(self.profiles.codebook), self._pairing_plan(node, groups)):
            columns = {name: cells.rows.get_column(str(place)) for place, name in enumerate(node.all_columns)}
            batch = AreaBatch(node, cells, columns)
            visitor.visit(batch, state)
            for child in node.children:
                self._pass_on(batch, child, groups)
        return state

    def _pairing_plan(self, node: Node, groups: Groups) -> Plan:
        """Describe a node's cells as the engine would a long table's. Pairing reads no metric and no measure."""
        return Plan(
            metric=Metric(),
            measures=Measures(),
            summed=[True, True],
            kept=frozenset(),
            keys=[Key("map", name, name, pl.String()) for name in _key_names(len(node.all_columns))],
            categories=self.profiles.count,
            groups=groups.labels,
            headers=[],
            batch_bytes=self._workspace.resources.piece_bytes,
        )

    def _pass_on(self, batch: AreaBatch, child: Node, groups: Groups) -> None:
        """Sum some areas' cells into those of a coarser node."""
        columns = {GROUP: batch.cells.rows.get_column(GROUP)}
        for place, name in enumerate(child.columns):
            columns[str(place)] = self._hierarchy.column(name, batch.columns)
        coarse_of_fine, areas = factorize(pl.DataFrame(columns))
        by_keys = take(groups.labels, areas.get_column(GROUP).to_numpy())
        keys = with_a_key(pl.DataFrame([*by_keys, *areas.drop(GROUP)]), areas.height)
        summed = listing.sum_cells(batch.cells.counts, coarse_of_fine, areas.height, self.profiles.count)
        for side, lists in enumerate(summed):
            self.add(child, keys.hstack([lists.alias(CELLS)]), side)


def _key_names(columns: int) -> list[str]:
    """Return the names that so many columns of an area have in an exchange."""
    if not columns:
        return [_NOTHING]
    return [str(place) for place in range(columns)]


def with_a_key(keys: pl.DataFrame, height: int = 1) -> pl.DataFrame:
    """Add the constant key to areas that have no column of their own. `height` counts them if they have no `by`."""
    if "0" in keys.columns:
        return keys
    if keys.width:
        height = keys.height
    return pl.DataFrame([*keys, pl.Series(_NOTHING, np.zeros(height, np.int32))])
