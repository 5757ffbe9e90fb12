"""Bringing together the rows that agree in some columns, in bounded memory."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from fastscore.runtime.exchange import Exchange, Keys, PartitionReader, Sizes, only_side
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import Lines

IDEAL_PARTITION_BYTES = 8_000_000


def exchange_by(keys: list[str], workspace: Workspace) -> Exchange:
    """Make an exchange whose partitions each have all the rows of some `keys`."""
    sizes = Sizes(IDEAL_PARTITION_BYTES, workspace.resources.task_bytes // 4)  # Measuring makes a few copies.
    return Exchange(workspace, workspace.for_counts.spare(), Keys(keys, keys), sizes)


def send(
    records: HeldRecords, frames_of: Callable[[int, Iterator[Lines]], Iterator[pl.DataFrame]], exchange: Exchange
) -> None:
    """Turn each side's lines into frames, and add those to an exchange."""

    def send_share(side: int, share: Iterator[Lines]) -> None:
        for frame in frames_of(side, share):
            exchange.add(frame)

    records.values(send_share)


def measure_partitions(
    exchange: Exchange, pool: Pool, start: Callable[[], State], measure: Callable[[pl.DataFrame], State]
) -> State:
    """Merge the states that `measure` makes of an exchange's partitions. `start` makes an empty one."""

    def measure_partition(read: PartitionReader) -> State:
        return measure(only_side(read()))

    def stage() -> State:
        tasks = (partial(measure_partition, read) for read in exchange.partitions(pool))
        return merge_into(start(), pool.stream(tasks))

    return merge_into(start(), pool.reducing(stage, exchange))
