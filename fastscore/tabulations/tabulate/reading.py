"""From the lines of both sides to the cells of the finest areas."""

import math

import polars as pl

from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.kernels.jit import read_only
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import Piece
from fastscore.tabulations.reading import Groups, SidesReader
from fastscore.tabulations.tabulate.cascade import Cascade, with_a_key
from fastscore.tabulations.tabulate.cells import list_lines
from fastscore.tabulations.tabulate.hierarchy import Node
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.tabulate.sides import OpenedSides

FAMILIES_AT_ONCE = 4  # A piece of the usual size has room for so many.


def read_both_sides(sides: OpenedSides, cascade: Cascade, site: Site, status: Status) -> Groups:
    """Read both tables to their ends, into the top of a cascade, and return their groups."""
    reader = SidesReader(sides.variables)
    root = sides.hierarchy.root
    pool = site.pool
    # A line takes working memory in every family, and many families may share a few columns.
    piece_bytes = site.workspace.resources.piece_bytes // math.ceil(len(cascade.profiles.families) / FAMILIES_AT_ONCE)

    def read_piece(table: Table, piece: Piece) -> None:
        cascade.add(root, list_cells(table, piece, reader, root, cascade.profiles), table.side)

    def stage() -> None:
        pool.run(reader.tasks(read_piece, piece_bytes, status))

    reader.scan(stage, [cascade.profiles.codebook], pool)
    return reader.groups()


def list_cells(table: Table, piece: Piece, reader: SidesReader, root: Node, profiles: ProfileBook) -> pl.DataFrame:
    """Read a piece, and return a line for each of its finest areas, with a list of the count of each profile."""
    raw = piece.read()
    if not raw.height:
        return pl.DataFrame()
    of_lines = profiles.encode(reader.variables, table, raw, piece.locate)
    area_of_line, keys = reader.encode_in_groups(table, raw, piece.locate, root.all_columns)
    keys = with_a_key(keys)
    counts = None
    if table.layout.counts:
        counts = read_only(table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64).to_numpy())
    return keys.hstack([list_lines(area_of_line, keys.height, of_lines, counts, profiles.count)])
