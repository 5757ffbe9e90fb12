"""From the lines of both sides to the cells of the finest areas."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.kernels.jit import Floats, Ids
from fastscore.runtime.factorizing import factorize_indices, looked_up, starts_by_id
from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.text import is_opaque
from fastscore.tables.deriving.derived import needs_of
from fastscore.tables.near_misses import named_by_position
from fastscore.tables.source import Locate, Piece
from fastscore.tabulations.reading import Groups, SidesReader
from fastscore.tabulations.tabulate.cascade import Cascade, with_a_key
from fastscore.tabulations.tabulate.cells import list_lines
from fastscore.tabulations.tabulate.hierarchy import Node
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.tabulate.sides import OpenedSides

FEW_FAMILIES = 4  # Each line takes time and memory in every family. A piece of the usual size has room for so many.
MANY_RECORDS = 256  # In an area of so many, enough are alike that it pays to count them first if families are many.


class _Lines(NamedTuple):
    """Some lines of a piece."""

    stored: pl.DataFrame
    locate: Locate
    areas: Ids
    counts: Floats | None = None  # Without them, each line is a record.


def read_both_sides(sides: OpenedSides, cascade: Cascade, site: Site, status: Status) -> Groups:
    """Read both tables to their ends, into the top of a cascade, and return their groups."""
    reader = SidesReader(sides.variables)
    root = sides.hierarchy.root
    pool = site.pool
    piece_bytes = site.workspace.resources.task_bytes // math.ceil(len(cascade.profiles.families) / FEW_FAMILIES)

    def read_piece(table: Table, piece: Piece) -> None:
        cascade.add(root, list_cells(table, piece, reader, root, cascade.profiles), table.side)

    def stage() -> None:
        pool.run(reader.tasks(read_piece, piece_bytes, status, pool.threads))

    reader.scan(stage, [cascade.profiles.codebook], pool)
    return reader.groups()


def list_cells(table: Table, piece: Piece, reader: SidesReader, root: Node, profiles: ProfileBook) -> pl.DataFrame:
    """Read a piece, and return a line for each of its finest areas, with a list of the count of each profile."""
    raw = piece.read()
    if not raw.height:
        return pl.DataFrame()
    area_of_line, keys = reader.encode_in_groups(table, raw, piece.locate, root.all_columns)
    keys = with_a_key(keys)
    lines = _Lines(raw, piece.locate, area_of_line)
    if table.layout.counts:
        counts = table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64)
        lines = lines._replace(counts=np.ascontiguousarray(counts.to_numpy()))
    elif len(profiles.families) > FEW_FAMILIES and raw.height > MANY_RECORDS * keys.height:
        ways = reader.variables.by_side[table.side]
        lines = _counted(lines, needs_of(ways[name] for name in profiles.columns))
    of_lines = profiles.encode(reader.variables, table, lines.stored, lines.locate)
    return keys.hstack([list_lines(lines.areas, keys.height, of_lines, lines.counts, profiles.count)])


def _counted(records: _Lines, names: list[str]) -> _Lines:
    """Make one line of the records that have the same area, and the same values of some stored columns."""
    stored = pick(records.stored, names)
    if any(map(is_opaque, stored.dtypes)):  # Converting them says which column cannot be used.
        return records
    ids, firsts = factorize_indices(named_by_position([pl.Series(records.areas), *stored]))
    return _Lines(
        stored=take(stored, firsts),
        locate=lambda line: records.locate(int(firsts[line])),
        areas=looked_up(records.areas, firsts),
        counts=np.diff(starts_by_id(ids, len(firsts))).astype(np.float64),
    )
