"""The cap that `--user` puts on each person's records, which is what makes a stated sensitivity true."""

from dataclasses import replace

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Settings
from fastscore.core.validation import whole_number
from fastscore.kernels.jit import Floats, Ints
from fastscore.mechanisms.common import check_room
from fastscore.results.key_types import stored
from fastscore.runtime.factorizing import factorize_indices
from fastscore.studies.domain import Block, Domain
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
        self._records_per_person = np.bincount(persons)

    def dropped_share(self, cap: float) -> float:
        """Return the share of all the records that a cap drops."""
        excess = (self._records_per_person - whole_number("sensitivity", cap)).clip(0)
        return float(excess.sum() / max(len(self._persons), 1))

    def capped(self, cap: float, seed: np.random.SeedSequence) -> Floats:
        """Return the values of the whole block when each person keeps at most `cap` records, picked at random."""
        is_over = self._records_per_person[self._persons] > whole_number("sensitivity", cap)
        persons, cells = self._persons[is_over], self._cells[is_over]
        # The person is in the high bits, so sorting shuffles each person's records and keeps them together.
        draws = np.random.default_rng(seed).integers(1 << 31, size=len(persons))
        shuffled = (persons << 31 | draws).argsort()
        rank_within_person = np.arange(len(persons)) - persons.searchsorted(persons)
        dropped_cells = cells[shuffled[rank_within_person >= cap]]
        return np.asarray(self._uncapped - np.bincount(dropped_cells, minlength=len(self._uncapped)))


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
