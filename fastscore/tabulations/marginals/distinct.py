"""Counting records by keys that are too many for a grid, through an exchange."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import columns as column_types
from fastscore.kernels import records as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.allocation import copied, empty, zeros
from fastscore.runtime.buffers import frame_addresses
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import WEIGHT, HeldRecords

PARTITION_BYTES = 12_000_000
_TYPE_CODES: dict[type, int] = {
    pl.Int32: column_types.INT32,
    pl.Int64: column_types.INT64,
    pl.Float64: column_types.FLOAT64,
}


class KeyLayout(NamedTuple):
    """How a record's group and some of its variables make a key. Those that share a word are its digits, in order."""

    places: Sequence[int]  # Of the variables.
    leveling: kernels.Leveling
    word_of_column: Ints  # The group comes first.

    @property
    def width(self) -> int:
        """How many words a key has."""
        return int(self.word_of_column.max()) + 1


def count_distinct(
    records: HeldRecords,
    workspace: Workspace,
    layout: KeyLayout,
    start: Callable[[], State],
    measure: Callable[[Ints, Floats], State],
) -> State:
    """Count the records by their keys, and return the merged states that `measure` makes of those counts.

    `measure` is shown each distinct key once, some at a time: their first words, and their counts [key, side]. `start`
    makes an empty state.
    """
    width = layout.width
    names = [str(word) for word in range(width)]
    pool = records.pool
    sizes = Sizes(PARTITION_BYTES, workspace.resources.piece_bytes // 2)
    exchange = Exchange(workspace, workspace.for_counts.spare(), Keys(names, names), sizes)

    def send(side: int, frames: Iterator[pl.DataFrame]) -> None:
        for frame in frames:
            words, weights = _keys_of(frame, records, layout)
            columns = [pl.Series(name, word) for name, word in zip(names, words, strict=True)]
            exchange.add(pl.DataFrame([*columns, pl.Series(WEIGHT, weights)]), side)

    def measure_partition(read: Callable[[], Partition]) -> State:
        return measure(*_paired(read(), width))

    def stage() -> State:
        return merge_into(start(), pool.stream(partial(measure_partition, read) for read in exchange.partitions(pool)))

    records.values(send)
    return merge_into(start(), pool.reducing(stage, exchange))


def _key_space(width: int) -> kernels.KeySpace:
    return kernels.KeySpace(
        block=np.zeros((width + 1, kernels.BLOCK + kernels.AHEAD), np.int64),
        levels=np.empty(kernels.BLOCK, np.int32),
        weights=np.empty(kernels.BLOCK),
    )


def _keys_of(frame: pl.DataFrame, records: HeldRecords, layout: KeyLayout) -> tuple[Ints, np.ndarray]:
    """Return the keys [word, key] of a frame's records, and their weights. Repeats of a common key are added up."""
    width = layout.width
    keys = kernels.WeightedKeys(empty((width, frame.height), np.int64), empty(frame.height))
    recent = zeros((1 << kernels.RECENT_BITS, 2), np.int64)
    with records.addresses(frame, layout.places) as table:
        count = kernels.write_keys(table, layout.leveling, layout.word_of_column, _key_space(width), recent, keys)
    words, weights = keys.words[:, :count], keys.weights[:count]
    if 4 * count < 3 * frame.height:  # The frame may have to wait, and must not keep much more than it shows.
        words, weights = copied(words), copied(weights)
    if WEIGHT in frame.columns:
        return words, weights
    whole_weights = empty(count, np.int32)  # An exchange can pack these into the key's word.
    whole_weights[:] = weights
    return words, whole_weights


def _paired(partition: Partition, width: int) -> tuple[Ints, Floats]:
    """Return the first words of a partition's distinct keys, and their counts [key, side]."""
    frames = {side: frame for side, frame in enumerate(partition) if frame is not None}
    lines = sum(frame.height for frame in frames.values())
    slots = zeros(1 << (2 * lines).bit_length(), np.int32)
    keys = kernels.KeyCounts(empty((width, lines), np.int64), empty((lines, 2)), slots)
    space = _key_space(width)
    known = 0
    for side, frame in frames.items():
        with frame_addresses(frame, range(width + 1), _TYPE_CODES) as table:
            known = kernels.add_keys(table, frame.height, side, known, space, keys)
    return keys.words[0, :known], keys.counts[:known]
