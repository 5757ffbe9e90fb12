"""Reading a table again, slowly, to say where a fault is and what would mend it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, RepeatedKeyError, first_few, quoted
from fastscore.engine.cells.groups import describe
from fastscore.kernels.jit import Words
from fastscore.kernels.metric import MAX_TOTAL
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.frames import pick
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.layout import quotable_names
from fastscore.tables.arranging.pair import Tables
from fastscore.tables.arranging.table import Table
from fastscore.tables.near_misses import likely_cause
from fastscore.tables.source import find_column, fold

PIECE_BYTES = 32_000_000
PIECES_COMPARED = 8
NEGATIVE = "is negative, which a true count cannot be. Give the truth first, or name a code with --missing-values"
TOO_LARGE = "2^53 (about 9e15), past which sums are not exact. Check the counts, or leave a column out with --ignore"


class Reread(NamedTuple):
    """A piece, before and after cleaning."""

    raw: pl.DataFrame
    clean: pl.DataFrame
    locate: Callable[[int], str]


Line = tuple[Reread, int]  # One row of it.


def reread(table: Table, also: list[str] | None = None) -> Iterator[Reread]:
    """A table's pieces."""
    for piece in table.raw_pieces(PIECE_BYTES, also or []):
        raw = piece.read()
        yield Reread(raw, table.clean(raw, piece.locate), piece.locate)


def bad_counts(tables: Sequence[Table], pool: Pool) -> InputError:
    """The error for counts that a batch has refused."""
    for table in tables:
        for error in filter(
            None, pool.scanning(partial(_first_bad_count, table), {table.side: table.stored_columns()})
        ):
            return error
    return InputError(f"A row's total reaches the limit of {TOO_LARGE}.")


def _first_bad_count(table: Table) -> InputError | None:
    """Place the first infinite count, negative truth or oversized total."""
    names = table.layout.counts
    for _, clean, locate in reread(table) if names else ():
        counts = pick(clean, clean.columns[-len(names) :]).cast(pl.Float64).to_numpy()
        counts = np.nan_to_num(counts, posinf=np.inf, neginf=-np.inf)
        is_too_large = abs(counts).clip(0, MAX_TOTAL).cumsum(axis=1) >= MAX_TOTAL
        faults = {
            "is infinite. Mend it, or leave it blank for 0": np.isinf(counts),
            NEGATIVE: (counts < 0) & (table.side == 0),
            f"brings the row's total to the limit of {TOO_LARGE}": is_too_large,
        }
        for cause, is_faulty in faults.items():
            if is_faulty.any():
                row, column = np.argwhere(is_faulty)[0]
                return InputError(f"In {locate(int(row))}, column {quoted(names[column])}: the count {cause}.")
    return None


def repeated_keys(tables: Tables, pool: Pool, hashes: Words, categories: Words | None = None) -> InputError | None:
    """Name a repeated key among the lines whose rows, and categories if they are given, have these hashes."""

    def lines_of(table: Table) -> Iterator[Line]:
        for piece in reread(table, table.layout.unused):
            is_wanted = np.isin(row_hashes(pick(piece.clean, tables.columns("map", "time"))), hashes)
            if categories is not None and not table.is_wide:
                is_wanted &= np.isin(row_hashes(pick(piece.clean, table.columns("category"))), categories)
            yield from ((piece, row) for row in np.flatnonzero(is_wanted).tolist())

    def search(table: Table, lines: Iterable[Line]) -> InputError | list[Line]:
        """Without a repeat here, the lines that another part of the table may repeat."""
        names, seen = [key.column for key, _, _ in table.keys], dict[tuple[object, ...], Line]()
        for piece, row in lines:
            if (key := pick(piece.clean, names).row(row)) in seen:
                other = tables.sides[table.side - 1]
                return _repeat_error(tables, table, other, dict(zip(names, key, strict=True)), seen[key], (piece, row))
            seen[key] = piece, row
        return [
            (Reread(own.raw[[row]], own.clean[[row]], [own.locate(row)].__getitem__), 0) for own, row in seen.values()
        ]

    def stage(table: Table) -> InputError | list[Line]:
        return search(table, lines_of(table))

    for table in (table for table in tables.sides if table.layout.kind != "records"):
        parts = pool.scanning(partial(stage, table), {table.side: table.stored_columns(table.layout.unused)})
        across = search(table, (line for part in parts if isinstance(part, list) for line in part))
        if error := next((own for own in (*parts, across) if isinstance(own, InputError)), None):
            return error
    return None


def _repeat_error(
    tables: Tables,
    table: Table,
    other: Table,
    key: dict[str, object],
    first: Line,
    second: Line,
) -> InputError:
    earlier, later = (piece.locate(row) for piece, row in (first, second))
    earlier = earlier.removeprefix(later.rpartition(", ")[0] + ", ")
    message = f"In {later}: the key {describe(tables.keys, key)} is repeated from {earlier}."
    if telling := _telling_columns(table, other, first, second):
        category = ", or to --category if it names categories" if table.is_wide else ""
        message += (
            f" Column {first_few(telling, 3)} tells them apart: give it to --by if it splits the release{category}."
        )
    if any(key.unit for key in tables.keys):
        message += " --time-unit can make keys equal."
    splitting = tuple(name for name in telling if table.side and not find_column(name, other.source.sample.columns))
    remedy = {"by": splitting} if splitting else {"sum_duplicates": True}
    return RepeatedKeyError(f"{message} To add repeated keys up, use --sum-duplicates.", remedy)


def _telling_columns(table: Table, other: Table, first: Line, second: Line) -> list[str]:
    """Columns that differ between two lines with one key, and that are no ordinary counts."""
    layout, shared = table.layout, set(map(fold, other.source.sample.columns))
    candidates = quotable_names([*layout.unused, *(layout.counts if table.is_wide else [])])
    lines = [piece.raw.row(row, named=True) for piece, row in (first, second)]
    differing = [name for name in candidates if name in lines[0] and lines[0][name] != lines[1][name]]
    if plain := [name for name in differing if name in layout.unused or (other.is_wide and fold(name) not in shared)]:
        return plain
    # A column of groups takes no more values than one key has lines, and counts take many.
    piece = second[0]
    keys = table.columns("by", "map", "time")
    most = max(pick(piece.clean, keys).group_by(keys).len().get_column("len").to_list())
    return [name for name in differing if piece.raw.get_column(name).n_unique() <= most and piece.raw.height > 2 * most]


def no_common_key(tables: Tables) -> InputError:
    """Name the column in which the tables disagree, and its likely cause."""
    names = tables.columns("map", "time")
    truth, release = (
        pl.concat(
            [pick(piece.clean, names).unique(maintain_order=True) for piece in islice(reread(table), PIECES_COMPARED)]
        )
        for table in tables.sides
    )
    start = "The truth and the release have no key in common"
    for key in tables.keys:
        if key.column not in names:
            continue
        ours, theirs = (
            frame.get_column(key.column).cast(pl.String).fill_null("").unique(maintain_order=True)
            for frame in (truth, release)
        )
        if set(ours) & set(theirs):
            continue
        examples = f"the truth has {quoted(ours[0])} and the release {quoted(theirs[0])}"
        likely = likely_cause(ours.to_frame(), theirs.to_frame(), of_dates=key.role == "time")
        cause = likely.reason if likely else "Check that the files belong together"
        return InputError(f"{start} in column {quoted(key.name)}: {examples}. {cause}.")
    keys = [key.name for key in tables.keys if key.role != "category"]
    return InputError(f"{start}: no row has the same {first_few(keys)} in both. Check that the files belong together.")
