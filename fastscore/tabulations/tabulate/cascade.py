"""Both tables are read once, into the finest areas' cells. Each coarser level is then summed from a finer one.

A cell here is an area and a *profile*: one combination of the variables of all the tables.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.settings import Measures, Metric
from fastscore.core.status import Status
from fastscore.engine.cells import listing
from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.listing import CELLS, CODE
from fastscore.engine.cells.pairing import Cells, pair_cells
from fastscore.engine.plan import GROUP, Plan
from fastscore.kernels.grouping import look_up
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes
from fastscore.runtime.factorizing import Factorized, factorize, looked_up
from fastscore.runtime.frames import pick, take
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import COUNT, Key, Table
from fastscore.tables.source import Piece
from fastscore.tabulations.reading import Groups, Reader
from fastscore.tabulations.tabulate.hierarchy import Hierarchy, Node

PARTITION_BYTES = 8_000_000
IN_DOMAIN = 0  # The profile of an empty cell that marks an area as one of the public domain.
_NOTHING = "nothing"  # A constant key, since the level `all` has none.
Visit = Callable[[Node, Cells, Mapping[str, pl.Series]], None]  # Some of a node's areas, with their columns by name.


class Cascade:
    """Holds the cells of each node until they have been visited and passed on."""

    def __init__(self, reader: Reader, hierarchy: Hierarchy, profiled: Sequence[str], workspace: Workspace) -> None:
        self._reader, self._hierarchy, self._profiled, self._workspace = reader, hierarchy, profiled, workspace
        marker = pl.DataFrame(
            {str(at): [None] for at in range(len(profiled))}, {str(at): pl.String for at in range(len(profiled))}
        )
        self._profiles = Codebook(
            marker.hstack([pl.Series("is_real", [False])]) if profiled else pl.DataFrame({"is_real": [False]})
        )
        self._exchanges = {node.columns: self._new_exchange(node) for node in hierarchy.root.below()}

    def _new_exchange(self, node: Node) -> Exchange:
        keys = [*map(str, range(len(node.columns)))] or [_NOTHING]
        sizes = Sizes(PARTITION_BYTES, self._workspace.resources.piece_bytes // 6)
        return Exchange(self._workspace, self._workspace.for_counts, Keys(keys, keys), sizes)

    @property
    def profiles(self) -> dict[str, pl.Series]:
        """Each variable's value in each profile."""
        return dict(zip(self._profiled, self._profiles.labels, strict=False))

    @property
    def profile_count(self) -> int:
        """With the marker."""
        return self._profiles.labels.height

    def read(self, pool: Pool, status: Status) -> None:
        """Read both tables to their ends."""
        self._reader.read(self._read_piece, [self._profiles], pool, self._workspace.resources.piece_bytes, status)

    def _read_piece(self, table: Table, piece: Piece) -> None:
        raw, root = piece.read(), self._hierarchy.root
        if not raw.height:
            return
        codes, profiles = self._reader.variables.encode(table, raw, piece.locate, self._profiled)
        same = factorize(
            pl.DataFrame(
                [
                    *pick(profiles, profiles.columns[: len(self._profiled)]),
                    pl.repeat(True, profiles.height, eager=True).alias("is_real"),
                ]
            )
        )
        look_up(looked_up(self._profiles.encode(same.distinct, table.side), same.ids), codes, codes)
        ids, keys = self._reader.encode_in_groups(table, raw, piece.locate, (*root.columns, *root.carried))
        areas = Factorized(ids, _keyed(keys))
        if table.layout.counts:
            cells = pl.DataFrame([pl.Series(CODE, codes), table.counts(raw, piece.locate).to_series().alias(COUNT)])
            lists = listing.add_up(listing.list_lines(areas, cells), self.profile_count, has_distinct_keys=True)
        else:
            lists = listing.list_records(areas, codes, self.profile_count)
        self._exchanges[root.columns].add(lists, table.side)

    def add_domain(self, node: Node, columns: Sequence[pl.Series], groups: Groups) -> None:
        """Mark some areas of a node, and so those of the coarser ones, as public."""
        areas = _keyed(pl.DataFrame({str(at): own for at, own in enumerate(columns)}).unique())
        by = self._reader.variables.tables[0].columns("by") if node is self._hierarchy.root else groups.labels.columns
        areas = pick(groups.labels, by).unique().join(areas, how="cross") if by else areas
        cells = pl.DataFrame(
            {CODE: np.full(areas.height, IN_DOMAIN, np.int32), COUNT: np.zeros(areas.height, np.int32)}
        )
        self._exchanges[node.columns].add(
            listing.list_lines(Factorized(np.arange(areas.height, dtype=np.int32), areas), cells)
        )

    def visit(self, groups: Groups, visit: Visit, pool: Pool, status: Status) -> None:
        """Show every node's areas to a function, from the finest down."""

        def stage(node: Node) -> None:
            reads = _tracked(self._exchanges[node.columns], pool, status)
            pool.run(partial(self._visit_partition, node, read, groups, visit) for read in reads)

        for node in self._hierarchy.root.below():
            pool.reducing(partial(stage, node), self._exchanges[node.columns])
            del self._exchanges[node.columns]

    def _visit_partition(self, node: Node, read: Callable[[], Partition], groups: Groups, visit: Visit) -> None:
        names = (*node.columns, *node.carried)
        keys = [Key("map", name, name, pl.String()) for name in [*map(str, range(len(names)))] or [_NOTHING]]
        batch_bytes = self._workspace.resources.piece_bytes
        plan = Plan(
            Metric(), Measures(), [True, True], frozenset(), keys, self.profile_count, groups.labels, [], batch_bytes
        )
        for cells in pair_cells(read(), Encoder(self._profiles), plan):
            known = {name: cells.rows.get_column(str(at)) for at, name in enumerate(names)}
            visit(node, cells, known)
            for child in node.children:
                self._pass_on(child, cells, known, groups)

    def _pass_on(self, child: Node, cells: Cells, known: Mapping[str, pl.Series], groups: Groups) -> None:
        own = {str(at): self._hierarchy.column(name, known) for at, name in enumerate(child.columns)}
        ids, areas = factorize(pl.DataFrame({GROUP: cells.rows.get_column(GROUP)} | own))
        keys = _keyed(
            pl.DataFrame([*take(groups.labels, areas.to_series().to_numpy()), *areas.drop(GROUP)]), areas.height
        )
        for side, lists in enumerate(listing.sum_cells(cells.counts, ids, areas.height, self.profile_count)):
            self._exchanges[child.columns].add(keys.hstack([lists.alias(CELLS)]), side)


def _keyed(keys: pl.DataFrame, height: int = 1) -> pl.DataFrame:
    if "0" in keys.columns:
        return keys
    return pl.DataFrame([*keys, pl.Series(_NOTHING, np.zeros(keys.height if keys.width else height, np.int32))])


def _tracked(exchange: Exchange, pool: Pool, status: Status) -> Iterator[Callable[[], Partition]]:
    for read in exchange.partitions(pool):
        yield read
        status.done = exchange.handed_out
