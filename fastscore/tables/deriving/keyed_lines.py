"""Lines of any number, brought together by their key and found by it, in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from fastscore.core.settings import Resources
from fastscore.runtime.exchange import Exchange, Keys, Sizes, only_side
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.frames import indices, pick
from fastscore.runtime.pool import InlinePool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.deriving.mapped import empty_words, kept_frames

PARTITION_SIZES = Sizes(ideal=8_000_000, most=16_000_000)
FEW_LINES = 20_000  # A join with so many is faster than the use of an index.
_HALF_WORD = np.uint64(32)


def partitioned(frames: Iterable[pl.DataFrame], keys: list[str], resources: Resources) -> Iterator[pl.DataFrame]:
    """Yield the lines of some frames again, with all those of a key in one frame."""
    with Workspace(resources) as workspace:
        exchange = Exchange(workspace, workspace.for_counts, Keys(keys, keys), PARTITION_SIZES)
        for frame in frames:
            exchange.add(frame)
        for read in exchange.partitions(InlinePool()):
            yield only_side(read())


class KeyedLines:
    """Some lines with an index. Finding some costs by how many are wanted, and not by how many there are."""

    def __init__(self, frames: Iterable[pl.DataFrame], keys: list[str], resources: Resources) -> None:
        self._frames = kept_frames(frames, resources)
        self._starts = [0, *accumulate(frame.height for frame in self._frames)]
        # In order: for each line, a word with half of its key's hash above its number.
        self._index = empty_words(self._starts[-1], resources)
        for frame, (start, end) in zip(self._frames, pairwise(self._starts), strict=True):
            hashes = row_hashes(pick(frame, keys)) >> _HALF_WORD
            self._index[start:end] = hashes << _HALF_WORD | np.arange(start, end, dtype=np.uint64)
        self._index.sort()

    def candidates(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Return the lines that have any of some keys, each once, and perhaps some others."""
        if len(self._index) <= FEW_LINES:
            return pl.concat(self._frames)
        hashes = np.unique(row_hashes(keys) >> _HALF_WORD)
        lowest_words = hashes << _HALF_WORD
        firsts = self._index.searchsorted(lowest_words)
        counts = self._index.searchsorted(lowest_words | np.uint64(0xFFFFFFFF), side="right") - firsts
        places = np.arange(counts.sum()) + np.repeat(firsts - (counts.cumsum() - counts), counts)
        lines = np.sort(self._index[places].astype(np.uint32))

        edges = lines.searchsorted(self._starts)
        found = [self._frames[0].clear()]
        for frame, start, (first, end) in zip(self._frames, self._starts, pairwise(edges), strict=False):
            if end > first:
                found.append(frame[indices(lines[first:end] - start)])
        return pl.concat(found)
