"""The public list of areas, by which those that neither side has count too."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few
from fastscore.engine.cells import listing
from fastscore.engine.cells.listing import CODE
from fastscore.kernels.profiles import IN_DOMAIN
from fastscore.runtime.factorizing import Factorized
from fastscore.runtime.frames import pick
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.columns.faults import placing
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.deriving.lookups import open_small_table, plain_columns
from fastscore.tables.source import SEARCH_BYTES, PieceRequest
from fastscore.tabulations.reading import Groups
from fastscore.tabulations.tabulate.cascade import with_a_key
from fastscore.tabulations.tabulate.hierarchy import Node
from fastscore.tabulations.tabulate.sides import OpenedSides


class _ListedNode(NamedTuple):
    """A node whose areas the domain lists, and how the domain gives each of its columns."""

    node: Node
    columns: list[Derived]


class AreaDomain:
    """A domain that has been opened."""

    def __init__(self, table: object, sides: OpenedSides, workspace: Workspace) -> None:
        self._sides = sides
        self._source = open_small_table(table, "domain", sides.variables.inputs.reading, workspace)
        self._columns = plain_columns(self._source)
        self._finest = list(self._finest_listed(sides.hierarchy.root))
        if not self._finest:
            raise InputError(
                f"No level can be derived from the columns of {self._source.label}: {first_few(self._columns)}. It "
                "needs those of a level, or those by which a lookup gives them."
            )

    def _finest_listed(self, node: Node) -> Iterator[_ListedNode]:
        """Yield a node if the domain gives its columns, and otherwise the finest such ones below it."""
        derivations = self._sides.variables.inputs.derivations
        ways = [derivations.resolve(name, self._source) for name in node.all_columns]
        columns = [derived for derived in ways if derived]
        if node.columns and len(columns) == len(ways):
            yield _ListedNode(node, columns)
        else:
            for child in node.children:
                yield from self._finest_listed(child)

    def levels(self) -> list[str]:
        """List the levels whose areas it gives."""
        levels: list[str] = []
        for finest in self._finest:
            for node in finest.node.below():
                if node.columns:
                    levels += node.levels
        return levels

    def marks(self, groups: Groups) -> Iterator[tuple[Node, pl.DataFrame]]:
        """Yield lists of cells that mark areas of a node, and so those of the coarser ones, as public."""
        for piece in self._source.pieces(PieceRequest(self._columns, SEARCH_BYTES)):
            lines = piece.read()
            for node, columns in self._finest:
                with placing(piece.locate):
                    areas = pl.DataFrame({str(place): derived.text(lines) for place, derived in enumerate(columns)})
                yield node, _with_a_marker_each(self._in_every_group(areas.unique(), node, groups))

    def _in_every_group(self, areas: pl.DataFrame, node: Node, groups: Groups) -> pl.DataFrame:
        """Repeat some areas for each value of the `by` columns that the truth's cells have at a node."""
        if node is self._sides.hierarchy.root:
            by_columns = self._sides.variables.tables[0].columns("by")
        else:
            by_columns = groups.labels.columns
        areas = with_a_key(areas)
        if not by_columns:
            return areas
        return pick(groups.labels, by_columns).unique().join(areas, how="cross")


def _with_a_marker_each(areas: pl.DataFrame) -> pl.DataFrame:
    cells = pl.DataFrame({CODE: np.full(areas.height, IN_DOMAIN, np.int32), COUNT: np.zeros(areas.height, np.int32)})
    return listing.list_lines(Factorized(np.arange(areas.height, dtype=np.int32), areas), cells)
