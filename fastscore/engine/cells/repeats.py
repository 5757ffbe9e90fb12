"""Finding repeated keys among rows that lined up, and so were never all seen together."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Words
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes, only_side
from fastscore.runtime.factorizing import factorize_indices, row_hashes
from fastscore.runtime.frames import column_of
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace

PARTITION_BYTES = 4_000_000
MOST_SUSPECTS = 64  # So many cannot all be mere collisions.
_HASH = "hash"


class KeyRange(NamedTuple):
    """The first and the last key of a batch in which each key is after the one before."""

    first: tuple[object, ...]
    last: tuple[object, ...]


class RepeatFinder:
    """Keeps a hash of each row's key. If the keys are numbers or dates that only ever rise, those are never read."""

    def __init__(self, workspace: Workspace) -> None:
        sizes = Sizes(PARTITION_BYTES, workspace.resources.piece_bytes)
        # The hashes of rising batches wait unsorted, since they are seldom needed.
        self._unsorted = Exchange(workspace, workspace.for_tallies, Keys([], []), sizes)
        self._hashes = Exchange(workspace, workspace.for_tallies, Keys([_HASH], [_HASH]), sizes)

    def note(self, keys: pl.DataFrame) -> KeyRange | None:
        """Take the map and time keys of some rows. Return their range for `suspects`, or None if they do not rise."""
        key_range = _rising_range(keys)
        exchange = self._unsorted if key_range else self._hashes
        exchange.add(column_of(_HASH, row_hashes(keys)).to_frame())
        return key_range

    def suspects(self, key_ranges: Sequence[KeyRange | None], pool: Pool) -> list[Words]:
        """Return hashes that more than one row has. `key_ranges` has all that `note` has returned."""
        rising = sorted(key_range for key_range in key_ranges if key_range)
        are_apart = all(earlier.last < later.first for earlier, later in pairwise(rising))
        if are_apart and len(rising) == len(key_ranges):
            return []
        pool.reducing(partial(self._sort_the_rest, pool), self._unsorted)
        by_stage = pool.reducing(partial(self._find_repeated, pool), self._hashes)
        return [hashes for repeated in by_stage for hashes in repeated]

    def _sort_the_rest(self, pool: Pool) -> None:
        def pass_on(read: Callable[[], Partition]) -> None:
            self._hashes.add(only_side(read()))

        pool.run(partial(pass_on, read) for read in self._unsorted.partitions(pool))

    def _find_repeated(self, pool: Pool) -> list[Words]:
        by_partition = pool.stream(partial(_repeated_hashes, read) for read in self._hashes.partitions(pool))
        suspects = (hashes[:MOST_SUSPECTS] for hashes in by_partition if len(hashes))
        return list(islice(suspects, MOST_SUSPECTS))


def _rising_range(keys: pl.DataFrame) -> KeyRange | None:
    if any(key.has_nulls() or key.dtype == pl.String for key in keys):
        return None
    columns = [key.to_numpy() for key in keys]
    rises = np.zeros(keys.height - 1, np.bool_)
    for column in reversed(columns):
        rises = (column[1:] > column[:-1]) | ((column[1:] == column[:-1]) & rises)
    if not rises.all():
        return None
    return KeyRange(tuple(column[0] for column in columns), tuple(column[-1] for column in columns))


def _repeated_hashes(read: Callable[[], Partition]) -> Words:
    frame = only_side(read())
    ids, firsts = factorize_indices(frame)
    hashes = frame.to_series().to_numpy()
    if len(firsts) == len(ids):
        return hashes[:0]
    return hashes[firsts[np.bincount(ids) > 1]]
