"""`user`: each person's records are capped at random, which is what makes a sensitivity true."""

from dataclasses import replace

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.settings import Settings
from fastscore.core.validation import whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import check_room
from fastscore.results.key_types import stored
from fastscore.runtime.factorizing import factorize_indices
from fastscore.studies.domain import Block, Domain
from fastscore.tables.arranging.layout import missing_column
from fastscore.tables.arranging.table import COUNT
from fastscore.tables.source import find_column, values_of

BYTES_PER_RECORD = 100


def without_user(settings: Settings, user: str | None) -> Settings:
    """The settings under which the column of persons is no count, and their lines add up."""
    if user is None:
        return settings
    if not settings.columns.category:
        raise InputError("--user is for records, or a long table: name the column of categories with --category.")
    ignored = tuple(dict.fromkeys((*settings.columns.ignore, user)))
    return replace(settings, columns=replace(settings.columns, ignore=ignored, sum_duplicates=True))


class Contributions:
    """Each record's person and cell, in memory."""

    def __init__(self, domain: Domain, whole: Block, user: str, piece_bytes: int, memory: int | None) -> None:
        table, self._whole = domain.table, whole
        inputs = domain.tables.inputs
        if (own := find_column(user, inputs.sources[0].sample.columns)) is None:
            raise missing_column(user, "user", table.source, "truth")
        frames, records, persons = [], 0, inputs.types.column(inputs.sources[0], own)
        for piece in table.raw_pieces(piece_bytes, [own]):
            lines = table.clean(raw := piece.read(), piece.locate).with_columns(user=persons.text(values_of(raw, own)))
            times = lines[COUNT].fill_null(0).to_numpy() if COUNT in lines.columns else np.ones(lines.height)
            if (times % 1).any() or lines["user"].has_nulls():
                raise InputError(
                    f"To be capped, every line needs a {quoted(user)} (--user), and a whole count if it has one."
                )
            check_room(
                "--user",
                records := records + int(times.sum()),
                BYTES_PER_RECORD,
                memory,
                "The truth has too many records",
            )
            frames.append(lines.drop(COUNT, strict=False)[np.repeat(np.arange(lines.height), times.astype(np.int64))])
        lines = pl.concat(frames)

        def places_among(known: pl.DataFrame) -> np.ndarray:
            typed = pl.DataFrame([stored(lines[key.name], key.dtype) for key in known])
            return factorize_indices(pl.concat([known, typed])).ids[known.height :].astype(np.int64)

        cells = whole.places.searchsorted(places_among(whole.keys) * whole.categories + places_among(domain.categories))
        users = lines["user"].rank("dense").to_numpy().astype(np.int64) - 1
        order = np.lexsort((cells, users))  # So that the order of the file changes no draw.
        self._cells, self._users, self._sizes = cells[order], users[order], np.bincount(users)

    def dropped_share(self, cap: float) -> float:
        """Of all the records."""
        return float((self._sizes - whole_number("sensitivity", cap)).clip(0).sum() / max(len(self._users), 1))

    def capped(self, cap: float, seed: np.random.SeedSequence) -> Floats:
        """The values of the whole block, if each person keeps so many of their records."""
        is_over = self._sizes[self._users] > whole_number("sensitivity", cap)
        users, cells = self._users[is_over], self._cells[is_over]
        shuffled = (users << 31 | np.random.default_rng(seed).integers(1 << 31, size=len(users))).argsort()
        is_dropped = np.arange(len(users)) - users.searchsorted(users) >= cap
        return np.asarray(
            self._whole.values - np.bincount(cells[shuffled[is_dropped]], minlength=len(self._whole.values))
        )
