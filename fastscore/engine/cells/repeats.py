"""Finding repeated keys among rows that lined up, and so were never all seen together."""

from collections.abc import Callable
from functools import partial
from itertools import islice, pairwise

import numpy as np
import polars as pl

from fastscore.kernels.jit import Words
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes, only_side
from fastscore.runtime.factorizing import factorize_indices, row_hashes
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Notes
from fastscore.runtime.workspace import Workspace

PARTITION_BYTES = 4_000_000
MOST_SUSPECTS = 64  # So many cannot all be mere collisions.

Span = tuple[tuple[object, ...], tuple[object, ...]]


class RepeatFinder:
    """It keeps a hash of each row's key. If the keys are numbers or dates that only ever rise, those are never read."""

    def __init__(self, workspace: Workspace) -> None:
        self._spans = Notes[Span | None]()
        sizes = Sizes(PARTITION_BYTES, workspace.resources.piece_bytes)
        self._rising, self._hashes = (
            Exchange(workspace, workspace.for_tallies, Keys(key, key), sizes) for key in ([], ["hash"])
        )

    @property
    def has_rows(self) -> bool:
        """Whether it has been given any."""
        return bool(self._spans)

    def note(self, keys: pl.DataFrame) -> None:
        """Take the map and time keys of a batch."""
        if keys.height:
            self._spans.append(span := _rising_span(keys))
            (self._rising if span else self._hashes).add(pl.DataFrame({"hash": row_hashes(keys)}))

    def suspects(self, pool: Pool) -> list[Words]:
        """Hashes that more than one row has. Call it when every row has been noted."""
        spans = sorted(filter(None, self._spans))
        if len(spans) == len(self._spans) and all(one[1] < other[0] for one, other in pairwise(spans)):
            return []

        def find() -> list[Words]:
            found = filter(len, pool.stream(partial(_repeated, read) for read in self._hashes.partitions(pool)))
            return [hashes[:MOST_SUSPECTS] for hashes in islice(found, MOST_SUSPECTS)]

        rising = self._rising
        pool.reducing(lambda: pool.run(partial(self._sort, read) for read in rising.partitions(pool)), rising)
        return [hashes for found in pool.reducing(find, self._hashes) for hashes in found]

    def _sort(self, read: Callable[[], Partition]) -> None:
        self._hashes.add(only_side(read()))


def _rising_span(keys: pl.DataFrame) -> Span | None:
    """The first and last key, if each is after the one before."""
    if any(key.has_nulls() or key.dtype == pl.String for key in keys):
        return None
    columns, rises = [key.to_numpy() for key in keys], np.zeros(keys.height - 1, np.bool_)
    for column in reversed(columns):
        rises = (column[1:] > column[:-1]) | ((column[1:] == column[:-1]) & rises)
    return (tuple(column[0] for column in columns), tuple(column[-1] for column in columns)) if rises.all() else None


def _repeated(read: Callable[[], Partition]) -> Words:
    frame = only_side(read())
    (ids, firsts), hashes = factorize_indices(frame), frame.to_series().to_numpy()
    return hashes[:0] if len(firsts) == len(ids) else hashes[firsts[np.bincount(ids) > 1]]
