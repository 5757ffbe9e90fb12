"""Both tables are read once, into the finest areas' cells. Each coarser level is then summed from a finer one.

A cell here is an area and a profile, which `profiles.py` explains. A task sums its areas into coarser ones, and sends
those on through an exchange, since other tasks have parts of them too. That is spared for the levels of a *nest*: the
finest areas are partitioned by a prefix of their code, so a task has the areas of those levels whole.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl

from fastscore.core.settings import Measures, Metric
from fastscore.core.status import Status
from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.pairing import pair_cells
from fastscore.engine.plan import GROUP, Plan
from fastscore.kernels.jit import Ids
from fastscore.kernels.profiles import AreaCells
from fastscore.runtime.exchange import Exchange, Keys, PartitionReader, Sizes
from fastscore.runtime.factorizing import factorize_indices, starts_by_id
from fastscore.runtime.frames import take
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.table import Key
from fastscore.tabulations.reading import Groups
from fastscore.tabulations.tabulate.cells import lists_by_side, sum_areas
from fastscore.tabulations.tabulate.hierarchy import Hierarchy, Node
from fastscore.tabulations.tabulate.profiles import ProfileBook

PARTITION_BYTES = 32_000_000
_NOTHING = "nothing"  # A constant key, since the level `all` has none.
_NEST = "nest"  # The column by which the finest areas are partitioned, if there is a nest.

Shown_co = TypeVar("Shown_co", covariant=True)
Nodes = frozenset[tuple[str, ...]]  # Some nodes, by their columns.


class AreaBatch(NamedTuple):
    """Every cell of some of a node's areas, which are in order of group."""

    node: Node
    cells: AreaCells
    groups: Ids  # [area]
    columns: Mapping[str, pl.Series]  # By the name of each of the node's columns, its value in each area.
    blanks: int = 0  # How many lines of these areas had a blank count. Only the finest areas tell.


class AreaVisitor(Protocol[Shown_co]):
    """What is done with the areas. Tasks share it, and each adds only to a state of its own."""

    def start(self) -> Shown_co:
        """Return the state of no areas."""

    def visit(self, batches: Iterable[AreaBatch]) -> Shown_co:
        """Return what all of one task's areas show."""


class Cascade:
    """Holds the cells of each node until they have been visited and passed on."""

    def __init__(self, hierarchy: Hierarchy, profiles: ProfileBook, workspace: Workspace) -> None:
        self.profiles = profiles
        self._hierarchy = hierarchy
        self._workspace = workspace
        self._nest = hierarchy.nest()
        self.nested: Nodes = self._nest.nodes if self._nest else frozenset()  # Those that the root's tasks can finish.
        self._exchanges = {node.columns: self._new_exchange(node) for node in hierarchy.root.below()}

    def _new_exchange(self, node: Node) -> Exchange:
        keys = _key_names(len(node.columns))
        usual_keys = [_NEST] if self._nest and node is self._hierarchy.root else keys
        # A task takes several times its partition, and an area's figures in each table add to that.
        most_bytes = self._workspace.resources.piece_bytes // (2 + len(self.profiles.tables) // 4)
        sizes = Sizes(PARTITION_BYTES, most_bytes)
        return Exchange(self._workspace, self._workspace.for_counts, Keys(usual_keys, keys), sizes)

    def add(self, node: Node, lists: pl.DataFrame, side: int = 0) -> None:
        """Hold one side's cells of some of a node's areas, before any are visited."""
        if node.columns in self.nested:  # The root's tasks would not see these cells.
            self.nested -= {node.columns}
        if self._nest and node is self._hierarchy.root and lists.height:
            lists = lists.get_column("0").str.head(self._nest.length).alias(_NEST).to_frame().hstack(lists)
        self._exchanges[node.columns].add(lists, side)

    def visit(self, visitor: AreaVisitor[State], groups: Groups, pool: Pool, status: Status, *, ahead: int) -> State:
        """Show a visitor every node's areas, from the finest down, and return the merged states of all the tasks.

        While the state of one task is merged, `ahead` more are under way.
        """

        def tasks(node: Node) -> Iterator[Callable[[], State]]:
            exchange = self._exchanges[node.columns]
            for readers in exchange.ranges(pool):
                if callable(readers):
                    nested = self.nested if node is self._hierarchy.root else frozenset()
                    yield partial(visitor.visit, self._batches(node, readers, groups, nested))
                else:  # A range that was too large has been split by the whole key, which parts a nest's areas.
                    for read in readers:
                        yield partial(visitor.visit, self._batches(node, read, groups, frozenset()))
                status.done = exchange.handed_out

        def stage(node: Node) -> State:
            return merge_into(visitor.start(), pool.stream(tasks(node), ahead))

        whole = visitor.start()
        # The level `all` comes last, so that the tasks of the others can use the room for its sums.
        for node in sorted(self._hierarchy.root.below(), key=lambda node: not node.columns):
            merge_into(whole, pool.reducing(partial(stage, node), self._exchanges[node.columns]))
            del self._exchanges[node.columns]
        return whole

    def _batches(self, node: Node, read: PartitionReader, groups: Groups, nested: Nodes) -> Iterator[AreaBatch]:
        """Read a partition, and yield its areas and those of the `nested` nodes. Pass on the sums of the rest."""
        encoder = Encoder(self.profiles.codebook)
        for paired in pair_cells(read(), encoder, self._pairing_plan(node, groups), at_once=True):
            counts, rows = paired.counts, paired.rows
            batch = AreaBatch(
                node=node,
                cells=AreaCells(starts_by_id(counts.row, rows.height), counts.category, counts.truth, counts.release),
                groups=rows.get_column(GROUP).to_numpy(),
                columns={name: rows.get_column(str(place)) for place, name in enumerate(node.all_columns)},
                blanks=int(paired.blanks.sum()) // len(self.profiles.families),
            )
            if rows.height:
                yield from self._with_coarser_ones(batch, groups, nested)

    def _with_coarser_ones(self, batch: AreaBatch, groups: Groups, nested: Nodes) -> Iterator[AreaBatch]:
        yield batch
        for child in batch.node.children:
            coarser = self._summed(batch, child)
            if child.columns in nested:
                yield from self._with_coarser_ones(coarser, groups, nested)
            else:
                self._pass_on(coarser, groups)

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

    def _summed(self, batch: AreaBatch, child: Node) -> AreaBatch:
        """Sum some areas' cells into those of a coarser node."""
        columns = [
            self._hierarchy.column(name, batch.columns).alias(str(place)) for place, name in enumerate(child.columns)
        ]
        keys = pl.DataFrame(columns) if columns else pl.DataFrame(height=len(batch.groups))
        has_one_group = batch.groups[0] == batch.groups[-1]
        keys_in_groups = keys if has_one_group else pl.DataFrame([pl.Series(GROUP, batch.groups), *columns])
        coarse_of_fine, firsts = factorize_indices(keys_in_groups)
        return AreaBatch(
            node=child,
            cells=sum_areas(batch.cells, coarse_of_fine, len(firsts), self.profiles.count),
            groups=batch.groups[firsts],
            columns=dict(zip(child.columns, take(keys, firsts, compacts_text=True), strict=True)),
        )

    def _pass_on(self, batch: AreaBatch, groups: Groups) -> None:
        """Hold some areas' cells until the other tasks have added theirs."""
        columns = [batch.columns[name].alias(str(place)) for place, name in enumerate(batch.node.columns)]
        keys = with_a_key(pl.DataFrame([*take(groups.labels, batch.groups), *columns]), len(batch.groups))
        for side, lists in enumerate(lists_by_side(batch.cells)):
            self._exchanges[batch.node.columns].add(keys.hstack([lists]), side)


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
