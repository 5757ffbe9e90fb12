"""Counting records by keys that are too many for a grid, through an exchange."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints, read_only
from fastscore.runtime.allocation import zeros
from fastscore.runtime.exchange import Exchange, Keys, Partition, Sizes
from fastscore.runtime.factorizing import factorize, factorize_indices
from fastscore.runtime.frames import pick
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import LINES_AT_ONCE, WEIGHT, HeldRecords, weights_of

PARTITION_BYTES = 4_000_000


def count_distinct(
    records: HeldRecords,
    workspace: Workspace,
    *,
    width: int,
    words_of: Callable[[pl.DataFrame], list[Ints]],
    start: Callable[[], State],
    measure: Callable[[pl.DataFrame, Floats], State],
) -> State:
    """Count the records by their keys, and return the merged states that `measure` makes of those counts.

    `words_of` gives the keys of a frame's records, as `width` columns of integers. `measure` is shown each distinct key
    once, some at a time, with their counts [side, key]. `start` makes an empty state.
    """
    names = [str(place) for place in range(width)]
    pool = records.pool
    sizes = Sizes(PARTITION_BYTES, workspace.resources.piece_bytes // 3)
    exchange = Exchange(workspace, workspace.for_counts.spare(), Keys(names, names), sizes)

    def send(side: int, frame: pl.DataFrame) -> None:
        keys = pl.DataFrame(dict(zip(names, words_of(frame), strict=True)))
        exchange.add(_with_weights(keys, weights_of(frame)), side)

    def measure_partition(read: Callable[[], Partition]) -> State:
        return measure(*_paired(read(), names))

    def stage() -> State:
        return merge_into(start(), pool.stream(partial(measure_partition, read) for read in exchange.partitions(pool)))

    records.values(send)
    return merge_into(start(), pool.reducing(stage, exchange))


def _with_weights(keys: pl.DataFrame, weights: Floats | None) -> pl.DataFrame:
    """Add WEIGHT to some keys. If the first ones repeat, equal keys are added up, so that less need be sent."""
    first_keys = keys.head(LINES_AT_ONCE)
    if 2 * len(factorize_indices(first_keys).firsts) < first_keys.height:
        ids, keys = factorize(keys)
        weights = np.bincount(ids, weights).astype(np.float64)
    return keys.hstack([pl.Series(WEIGHT, np.ones(keys.height, np.int32) if weights is None else weights)])


def _paired(partition: Partition, names: list[str]) -> tuple[pl.DataFrame, Floats]:
    """Return the distinct keys of a partition, and their counts [side, key]."""
    frames = {side: frame for side, frame in enumerate(partition) if frame is not None}
    ids, keys = factorize(pl.concat([pick(frame, names) for frame in frames.values()], rechunk=True))
    counts = zeros((2, keys.height))
    first = 0
    for side, frame in frames.items():
        weights = read_only(frame[WEIGHT].cast(pl.Float64).to_numpy())
        kernels.add_weights(ids[first : first + frame.height], weights, counts[side])
        first += frame.height
    return keys, counts
