"""The cap that `--user` puts on each person's records, which is what makes a stated sensitivity true."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Settings
from fastscore.core.validation import whole_number
from fastscore.kernels.jit import Floats, Ints
from fastscore.mechanisms.common import check_room
from fastscore.results.key_types import stored
from fastscore.runtime.factorizing import factorize_indices
from fastscore.studies.domain import Block, Domain
from fastscore.studies.mechanism import Budget, Mechanism
from fastscore.tables.arranging.layout import missing_column
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.source import find_column, values_of

BYTES_PER_RECORD = 100


def without_user(settings: Settings, user: str | None) -> Settings:
    """Return settings under which the column of persons is ignored, and the lines of all persons are summed."""
    if user is None:
        return settings
    if not settings.columns.category:
        raise InputError("--user is for records, or a long table: name the column of categories with --category.")
    ignored = tuple(dict.fromkeys((*settings.columns.ignore, user)))
    return replace(settings, columns=replace(settings.columns, ignore=ignored, sum_duplicates=True))


class Cap(NamedTuple):
    """What one person may contribute."""

    records: int
    squares: float  # The most that the squares of their counts, over the cells, may add up to.

    @classmethod
    def of(cls, mechanism: Mechanism, budget: Budget) -> "Cap":
        """Return the cap that makes true every sensitivity on which a mechanism's noise relies."""
        records = whole_number("sensitivity", budget.sensitivity)
        l2_sensitivity = mechanism.l2_sensitivity(budget) or records
        if l2_sensitivity < 1:
            raise InputError("With --user, --l2-sensitivity must be at least 1, which is that of a single record.")
        return cls(records, squares=l2_sensitivity**2 * (1 + 1e-12))  # The square of √3 rounds to under 3.


class _Queue(NamedTuple):
    """The records of the persons who are over a cap, in the order in which they are kept until it is reached."""

    cells: Ints
    tiers: Ints  # They rise along the queue. Chance decides the order within a tier.
    is_dropped: NDArray[np.bool_]  # By place in the queue.


class Contributions:
    """The person and the cell of every record of a truth, held in memory."""

    def __init__(self, domain: Domain, whole: Block, user: str, piece_bytes: int, memory: int | None) -> None:
        records = _read_records(domain, user, piece_bytes, memory)
        places = _positions_among(whole.keys, records) * whole.categories + _positions_among(domain.categories, records)
        cells = whole.places.searchsorted(places)
        persons = records["user"].rank("dense").to_numpy().astype(np.int64) - 1
        order = np.lexsort((cells, persons))  # So that the order of the file changes no draw.
        self._uncapped = whole.values
        self._cells = cells[order]
        self._persons = persons[order]
        self._queues: dict[Cap, _Queue] = {}

    def dropped_share(self, cap: Cap) -> float:
        """Return the share of all the records that a cap drops."""
        return float(self._queue(cap).is_dropped.sum() / max(len(self._persons), 1))

    def capped(self, cap: Cap, seed: np.random.SeedSequence) -> Floats:
        """Return the values of the whole block when each person keeps only records within a cap, picked at random."""
        cells, tiers, is_dropped = self._queue(cap)
        # The tier is in the high bits, so sorting shuffles each tier's records and keeps them together.
        draws = np.random.default_rng(seed).integers(1 << 31, size=len(tiers))
        shuffled = (tiers << 31 | draws).argsort()
        return np.asarray(self._uncapped - np.bincount(cells[shuffled[is_dropped]], minlength=len(self._uncapped)))

    def _queue(self, cap: Cap) -> _Queue:
        """Return the queue under a cap. Only the latest is kept, since trials come cap by cap."""
        queue = self._queues.get(cap)
        if queue is None:
            queue = _line_up(self._persons, self._cells, cap)
            self._queues = {cap: queue}
        return queue


def _line_up(persons: Ints, cells: Ints, cap: Cap) -> _Queue:
    """Queue records that come sorted by person and cell.

    If the cap limits the squares, each person's first record in any cell comes before their second in any, and so on,
    which keeps the most records. Otherwise all of a person's records are one tier.
    """
    earlier_in_cell = np.zeros(len(persons), np.int64)
    if cap.squares < cap.records**2:
        earlier_in_cell = _rank_in_run(_run_numbers(persons, cells))
        order = np.lexsort((earlier_in_cell, persons))
        cells, earlier_in_cell = cells[order], earlier_in_cell[order]
    added_squares = 2 * earlier_in_cell + 1  # From n² to (n + 1)².
    squares = added_squares.cumsum()
    squares -= (squares - added_squares)[persons.searchsorted(persons)]
    is_dropped = (_rank_in_run(persons) >= cap.records) | (squares > cap.squares)
    is_over = np.isin(persons, persons[is_dropped])
    return _Queue(cells[is_over], _run_numbers(persons, earlier_in_cell)[is_over], is_dropped[is_over])


def _run_numbers(first: Ints, second: Ints) -> Ints:
    """Number the runs in which neither of two arrays changes."""
    starts_run = (np.diff(first, prepend=-1) != 0) | (np.diff(second, prepend=-1) != 0)
    return np.asarray(starts_run.cumsum())


def _rank_in_run(rising: Ints) -> Ints:
    """Return how many equal values come before each one."""
    return np.asarray(np.arange(len(rising)) - rising.searchsorted(rising))


def _read_records(domain: Domain, user: str, piece_bytes: int, memory: int | None) -> pl.DataFrame:
    """Read the truth again as one line for each record, with its person in the column `user`."""
    table, inputs = domain.table, domain.tables.inputs
    source = inputs.sources[0]
    stored_name = find_column(user, source.sample.columns)
    if stored_name is None:
        raise missing_column(user, "user", table.source, "truth")
    person_column = inputs.types.column(source, stored_name)

    frames = []
    record_count = 0
    for piece in table.raw_pieces(piece_bytes, [stored_name]):
        raw = piece.read()
        lines = table.clean(raw, piece.locate).with_columns(user=person_column.text(values_of(raw, stored_name)))
        counts = lines[COUNT].fill_null(0).to_numpy() if COUNT in lines.columns else np.ones(lines.height)
        if (counts % 1).any() or lines["user"].has_nulls():
            raise InputError(
                f"To be capped, every line needs a {quoted(user)} (--user), and a whole count if it has one."
            )
        record_count += int(counts.sum())
        check_room("--user", record_count, BYTES_PER_RECORD, memory, "The truth has too many records")
        line_of_record = np.repeat(np.arange(lines.height), counts.astype(np.int64))
        frames.append(lines.drop(COUNT, strict=False)[line_of_record])
    return pl.concat(frames)


def _positions_among(distinct_keys: pl.DataFrame, records: pl.DataFrame) -> Ints:
    """Return, for each record, the line of `distinct_keys` that holds its keys."""
    record_keys = pl.DataFrame([stored(records[key.name], key.dtype) for key in distinct_keys])
    ids = factorize_indices(pl.concat([distinct_keys, record_keys])).ids
    return ids[distinct_keys.height :].astype(np.int64)
