"""Bringing together the records that agree in some columns, in bounded memory."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from fastscore.runtime.exchange import Exchange, Keys, PartitionReader, Sizes, only_side
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import Lines

IDEAL_PARTITION_BYTES = 8_000_000


def measure_together(
    records: HeldRecords,
    workspace: Workspace,
    keys: list[str],
    frames_of: Callable[[int, Iterator[Lines]], Iterator[pl.DataFrame]],
    start: Callable[[], State],
    measure: Callable[[pl.DataFrame], State],
) -> State:
    """Turn each side's lines into frames, and merge the states that `measure` makes of their rows.

    It is shown all the rows that have the same `keys` at one time. `start` makes an empty state.
    """
    pool = records.pool
    sizes = Sizes(IDEAL_PARTITION_BYTES, workspace.resources.task_bytes // 4)  # Measuring makes a few copies.
    exchange = Exchange(workspace, workspace.for_counts.spare(), Keys(keys, keys), sizes)

    def send(side: int, share: Iterator[Lines]) -> None:
        for frame in frames_of(side, share):
            exchange.add(frame)

    def measure_partition(read: PartitionReader) -> State:
        return measure(only_side(read()))

    def stage() -> State:
        tasks = (partial(measure_partition, read) for read in exchange.partitions(pool))
        return merge_into(start(), pool.stream(tasks))

    records.values(send)
    return merge_into(start(), pool.reducing(stage, exchange))
