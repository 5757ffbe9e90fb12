"""Reading a table again, slowly, to say where a fault is and what would mend it."""

from collections.abc import Iterable, Iterator, Sequence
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
from fastscore.tables.arranging.table import Role, Table
from fastscore.tables.near_misses import likely_cause
from fastscore.tables.source import RELEASE, Locate, find_column, fold

PIECE_BYTES = 32_000_000
PIECES_COMPARED = 8
NEGATIVE = (
    "is negative, which a true count cannot be. Give the truth first, or name a code with --missing-values. Judge "
    "signed values with `fastscore values`"
)
TOO_LARGE = "2^53 (about 9e15), past which sums are not exact. Check the counts, or leave a column out with --ignore"


class _Reread(NamedTuple):
    """A piece, before and after cleaning."""

    raw: pl.DataFrame
    clean: pl.DataFrame
    locate: Locate


class _SuspectLine(NamedTuple):
    """A row of a piece, whose key may be repeated."""

    piece: _Reread
    row: int

    def place(self) -> str:
        """Say where it is."""
        return self.piece.locate(self.row)

    def alone(self) -> "_SuspectLine":
        """Return it without the rest of its piece, so that it can leave a task."""
        locate = partial(_fixed_place, self.place())
        return _SuspectLine(_Reread(self.piece.raw[[self.row]], self.piece.clean[[self.row]], locate), row=0)


def _fixed_place(place: str, _row: int) -> str:
    return place


def _reread(table: Table, also: Sequence[str] = ()) -> Iterator[_Reread]:
    """Yield a table's pieces. The raw ones have the columns named in `also` too."""
    for piece in table.raw_pieces(PIECE_BYTES, also):
        raw = piece.read()
        yield _Reread(raw, table.clean(raw, piece.locate), piece.locate)


def bad_counts(tables: Sequence[Table], pool: Pool) -> InputError:
    """Return the error for counts that a batch has refused."""
    for table in tables:
        for error in pool.scanning(partial(_first_bad_count, table), {table.side: table.stored_columns()}):
            if error:
                return error
    return InputError(f"A row's total reaches the limit of {TOO_LARGE}.")


def _first_bad_count(table: Table) -> InputError | None:
    """Place the first infinite count, negative truth or oversized total."""
    names = table.layout.counts
    if not names:
        return None
    for _, clean, locate in _reread(table):
        counts = pick(clean, clean.columns[-len(names) :]).cast(pl.Float64).to_numpy()
        counts = np.nan_to_num(counts, posinf=np.inf, neginf=-np.inf)
        is_too_large = abs(counts).clip(0, MAX_TOTAL).cumsum(axis=1) >= MAX_TOTAL
        faults = {"is infinite. Mend it, or leave it blank for 0": np.isinf(counts)}
        if table.side != RELEASE:
            faults[NEGATIVE] = counts < 0
        faults[f"brings the row's total to the limit of {TOO_LARGE}"] = is_too_large
        for cause, is_faulty in faults.items():
            if is_faulty.any():
                row, column = np.argwhere(is_faulty)[0]
                return InputError(f"In {locate(int(row))}, column {quoted(names[column])}: the count {cause}.")
    return None


def repeated_keys(tables: Tables, pool: Pool, hashes: Words, categories: Words | None = None) -> InputError | None:
    """Name a repeated key among the lines whose rows, and categories if they are given, have these hashes."""

    def stage(table: Table) -> InputError | list[_SuspectLine]:
        return _search(tables, table, _lines_with(tables, table, hashes, categories))

    for table in tables.sides:
        if table.layout.kind == "records":
            continue
        # On a cluster each task searches its part of the table, and then their lines are searched together.
        unrepeated: list[_SuspectLine] = []
        for answer in pool.scanning(partial(stage, table), {table.side: table.stored_columns(table.layout.unused)}):
            if isinstance(answer, InputError):
                return answer
            unrepeated += answer
        across_parts = _search(tables, table, unrepeated)
        if isinstance(across_parts, InputError):
            return across_parts
    return None


def _lines_with(tables: Tables, table: Table, hashes: Words, categories: Words | None) -> Iterator[_SuspectLine]:
    is_among = partial(np.isin, kind="sort")  # The other kind overflows on 64-bit hashes in NumPy 2.0.0.
    for piece in _reread(table, also=table.layout.unused):
        is_wanted = is_among(row_hashes(pick(piece.clean, tables.columns("map", "time"))), hashes)
        if categories is not None and not table.is_wide:
            is_wanted &= is_among(row_hashes(pick(piece.clean, table.columns("category"))), categories)
        for row in np.flatnonzero(is_wanted).tolist():
            yield _SuspectLine(piece, row)


def _search(tables: Tables, table: Table, lines: Iterable[_SuspectLine]) -> InputError | list[_SuspectLine]:
    """Return the error for the first repeat among some lines. Without one, return the lines: others may repeat them."""
    names = [table_key.key.column for table_key in table.keys]
    seen: dict[tuple[object, ...], _SuspectLine] = {}
    for line in lines:
        key = pick(line.piece.clean, names).row(line.row)
        if key in seen:
            return _repeat_error(tables, table, dict(zip(names, key, strict=True)), seen[key], line)
        seen[key] = line
    return [line.alone() for line in seen.values()]


def _repeat_error(
    tables: Tables, table: Table, key: dict[str, object], first: _SuspectLine, second: _SuspectLine
) -> InputError:
    other = tables.sides[table.side - 1]
    later = second.place()
    file = later.rpartition(", ")[0]
    earlier = first.place().removeprefix(f"{file}, ")
    message = f"In {later}: the key {describe(tables.keys, key)} is repeated from {earlier}."
    telling = _telling_columns(table, other, first, second)
    if telling:
        category = ", or to --category if it names categories" if table.is_wide else ""
        message += (
            f" Column {first_few(telling, 3)} tells them apart: give it to --by if it splits the release{category}."
        )
    if any(job_key.unit for job_key in tables.keys):
        message += " --time-unit can make keys equal."
    message += " To add repeated keys up, use --sum-duplicates."
    splitting = tuple(name for name in telling if not find_column(name, other.source.sample.columns))
    if table.side == 1 and splitting:
        return RepeatedKeyError(message, {"by": splitting})
    return RepeatedKeyError(message, {"sum_duplicates": True})


def _telling_columns(table: Table, other: Table, first: _SuspectLine, second: _SuspectLine) -> list[str]:
    """Return the columns that differ between two lines with one key, and that are no ordinary counts."""
    layout = table.layout
    candidates = quotable_names([*layout.unused, *layout.counts] if table.is_wide else layout.unused)
    earlier, later = (line.piece.raw.row(line.row, named=True) for line in (first, second))
    differing = [name for name in candidates if name in earlier and earlier[name] != later[name]]
    in_other = set(map(fold, other.source.sample.columns))
    uncounted = [name for name in differing if name in layout.unused or (other.is_wide and fold(name) not in in_other)]
    if uncounted:
        return uncounted
    # A column of groups takes no more values than one key has lines, and counts take many.
    piece = second.piece
    keys = table.columns("by", "map", "time")
    most_lines = max(pick(piece.clean, keys).group_by(keys).len().get_column("len").to_list())
    if piece.raw.height <= 2 * most_lines:  # There are too few keys to tell the two apart.
        return []
    return [name for name in differing if piece.raw.get_column(name).n_unique() <= most_lines]


def no_common_key(tables: Tables, roles: Sequence[Role] = ("map", "time")) -> InputError:
    """Name the column in which the tables disagree, and its likely cause."""
    names = tables.columns(*roles)
    truth, release = (_first_keys(table, names) for table in tables.sides)
    start = "The truth and the release have no key in common"
    for key in tables.keys:
        if key.column not in names:
            continue
        in_truth, in_release = _distinct_text(truth, key.column), _distinct_text(release, key.column)
        if set(in_truth) & set(in_release):
            continue
        examples = f"the truth has {quoted(in_truth[0])} and the release {quoted(in_release[0])}"
        likely = likely_cause(in_truth.to_frame(), in_release.to_frame(), of_dates=key.role == "time")
        cause = likely.reason if likely else "Check that the files belong together"
        return InputError(f"{start} in column {quoted(key.name)}: {examples}. {cause}.")
    keys = [key.name for key in tables.keys if key.role in ("by", *roles)]
    return InputError(f"{start}: no row has the same {first_few(keys)} in both. Check that the files belong together.")


def _first_keys(table: Table, names: list[str]) -> pl.DataFrame:
    pieces = islice(_reread(table), PIECES_COMPARED)
    return pl.concat([pick(piece.clean, names).unique(maintain_order=True) for piece in pieces])


def _distinct_text(keys: pl.DataFrame, column: str) -> pl.Series:
    return keys.get_column(column).cast(pl.String).fill_null("").unique(maintain_order=True)
