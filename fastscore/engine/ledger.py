"""Finding repeated keys among rows that lined up, and so were never all seen together."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from fastscore.engine.exchange import Exchange, Partition
from fastscore.engine.outlet import Outlet
from fastscore.engine.pool import Pool
from fastscore.frames import number_distinct, row_hashes
from fastscore.kernels.jit import Words
from fastscore.results.parts import Part
from fastscore.workspace import Workspace

PARTITION_BYTES = 4_000_000


class Ledger:
    """It keeps 8 bytes for each row, unless the keys are numbers or dates that only ever rise.

    Those need just each batch's first and last key. If they turn out not to rise, they are read back from `rows`.
    """

    def __init__(self, outlet: Outlet, workspace: Workspace) -> None:
        self._outlet = outlet
        self._types = {key.column: key.spelling.dtype for key in outlet.plan.keys if key.role in ("map", "time")}
        self._is_text = pl.String in self._types.values()
        self._spans: list[tuple[tuple[int, ...], tuple[int, ...]] | None] = []
        size = min(workspace.resources.piece_bytes // 2, PARTITION_BYTES)
        self._hashes = Exchange(workspace, workspace.for_tallies, ["hash"], ["hash"], size)

    def note(self, keys: pl.DataFrame) -> None:
        """Take the map and time keys of a batch."""
        if self._is_text:
            self._add(keys)
        elif keys.height:
            self._spans.append(_rising_span(keys))

    def _add(self, keys: pl.DataFrame) -> None:
        self._hashes.add(pl.DataFrame({"hash": row_hashes(keys)}))

    def _read_back(self, part: Part) -> None:
        rows = self._outlet.shelf.scan([part], "rows")
        self._add(
            rows.select(
                pl.nth(at).cast(dtype).alias(name) for at, (name, dtype) in enumerate(self._types.items())
            ).collect()
        )

    def suspects(self, pool: Pool) -> Iterator[Words]:
        """Hashes that more than one row has. Call it when every row has been written."""
        if not self._is_text:
            spans = sorted(filter(None, self._spans))
            if len(spans) == len(self._spans) and all(one[1] < other[0] for one, other in pairwise(spans)):
                return
            pool.run(partial(self._read_back, part) for part in self._outlet.progress.parts)
        yield from filter(len, pool.stream(partial(_repeated, read) for read in self._hashes.partitions(pool)))


def _rising_span(keys: pl.DataFrame) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The first and last key, if each is after the one before."""
    if any(key.has_nulls() for key in keys):
        return None
    columns, rises = [key.to_numpy() for key in keys], np.zeros(keys.height - 1, np.bool_)
    for column in reversed(columns):
        rises = (column[1:] > column[:-1]) | ((column[1:] == column[:-1]) & rises)
    return (tuple(column[0] for column in columns), tuple(column[-1] for column in columns)) if rises.all() else None


def _repeated(read: Callable[[], Partition]) -> Words:
    frame = read()[0]
    assert frame is not None
    hashes = frame.to_series().to_numpy()
    ids, firsts = number_distinct(hashes)
    return hashes[:0] if len(firsts) == len(ids) else hashes[firsts[np.bincount(ids) > 1]]
