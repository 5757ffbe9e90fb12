"""From the lines of both sides to the cells of the finest areas."""

import polars as pl

from fastscore.core.status import Status
from fastscore.engine.cells import listing
from fastscore.engine.cells.listing import CODE
from fastscore.engine.placement import Site
from fastscore.runtime.factorizing import Factorized
from fastscore.tables.arranging.table import COUNT, Table
from fastscore.tables.source import Piece
from fastscore.tabulations.reading import Groups, SidesReader
from fastscore.tabulations.tabulate.cascade import Cascade, with_a_key
from fastscore.tabulations.tabulate.hierarchy import Node
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.tabulate.sides import OpenedSides


def read_both_sides(sides: OpenedSides, cascade: Cascade, site: Site, status: Status) -> Groups:
    """Read both tables to their ends, into the top of a cascade, and return their groups."""
    reader = SidesReader(sides.variables)
    root = sides.hierarchy.root
    pool = site.pool
    piece_bytes = site.workspace.resources.piece_bytes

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
    codes = profiles.encode(reader.variables.encode(table, raw, piece.locate, profiles.columns), table.side)
    area_of_line, keys = reader.encode_in_groups(table, raw, piece.locate, root.all_columns)
    areas = Factorized(area_of_line, with_a_key(keys))
    if not table.layout.counts:
        return listing.list_records(areas, codes, profiles.count)
    counts = table.counts(raw, piece.locate).to_series()
    lists = listing.list_lines(areas, pl.DataFrame([pl.Series(CODE, codes), counts.alias(COUNT)]))
    return listing.add_up(lists, profiles.count, has_distinct_keys=True)
