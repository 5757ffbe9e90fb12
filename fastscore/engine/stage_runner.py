"""How a stage of `score` is run: each task fills a sink of its own, and what the tasks return is merged.

On a cluster a stage runs as copies of itself. So it changes nothing that it did not make, except to add frames to an
exchange. All else that it has to tell is in the `Progress` that it returns.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import polars as pl

from fastscore.core.status import Status
from fastscore.engine.plan import CATEGORY, GROUP, Plan
from fastscore.engine.progress import Progress, SeenTypes
from fastscore.engine.sink import Sink, TableWriter
from fastscore.results.parts import PartStore
from fastscore.runtime.exchange import Exchange, Keys, Partition, only_side
from fastscore.runtime.partial import merge_into
from fastscore.runtime.pool import Pool

Item = TypeVar("Item")
Value = TypeVar("Value")
SinkTask = Callable[[Sink], None]
ReadPartition = Callable[[], Partition]

MANY_CATEGORIES = 10_000


def exchange_keys(plan: Plan) -> dict[str, Keys]:
    """Return the name and the keys of each exchange that consumers may send to."""
    maps = plan.columns("map")
    times = plan.columns("time") or [GROUP]
    point = sorted({GROUP, CATEGORY, *times})
    return {
        "row_parts": Keys(maps, sorted({GROUP, *maps, *times})),
        "maps": Keys(maps, [GROUP, *maps]),
        "map_points": Keys(maps, [GROUP, *maps]),
        "times": Keys(times, times),
        # A category whose points stay together sends on one tally, but a few long ones would make uneven partitions.
        "points": Keys([CATEGORY] if plan.categories > MANY_CATEGORIES else point, point),
        "categories": Keys([CATEGORY], [GROUP, CATEGORY]),
        "category_windows": Keys([CATEGORY], [GROUP, CATEGORY]),
        "map_r2": Keys([], []),
        "category_r2": Keys([], []),
    }


@dataclass(frozen=True)
class StageSetup:
    """All that a stage needs in order to run tasks. On a cluster, it travels with the stage."""

    plan: Plan
    part_store: PartStore
    categories: pl.DataFrame  # The labels that CATEGORY stands for.
    key_types: SeenTypes  # What earlier stages have seen.
    exchanges: Mapping[str, Exchange]
    pool: Pool

    def run(self, tasks: Iterable[SinkTask], ahead: int | None = None) -> Progress:
        """Run a stage's tasks, and return their merged progress. `ahead` is as in `Pool.stream`."""
        writer = TableWriter(self.plan, self.part_store, self.categories, self.key_types)
        merged = Progress(key_types=self.key_types.copy())

        def run_task(task: SinkTask) -> Progress:
            progress = Progress(key_types=merged.key_types.copy())
            task(Sink(self.plan, writer, self._send, progress, merged_so_far=merged))
            return progress

        def with_sink(task: SinkTask) -> Callable[[], Progress]:
            return partial(run_task, task)

        # The variable of a loop would keep the last task, and its batch, alive while the next is being read.
        merge_into(merged, self.pool.stream(map(with_sink, tasks), ahead))
        merged.parts += writer.finish()
        return merged

    def _send(self, exchange: str, frame: pl.DataFrame) -> None:
        self.exchanges[exchange].add(frame)


def tracked_partitions(exchange: Exchange, pool: Pool, status: Status) -> Iterator[ReadPartition]:
    """Yield a reader for each partition of an exchange, and show in the status how far they have got."""
    for read in exchange.partitions(pool):
        yield read
        status.done = exchange.handed_out


@dataclass
class StageRunner:
    """Runs the stages of one job in turn, and merges what they return. No stage refers to it."""

    plan: Plan
    part_store: PartStore
    categories: pl.DataFrame
    exchanges: Mapping[str, Exchange]  # One for each of `exchange_keys`.
    pool: Pool
    status: Status
    progress: Progress = field(default_factory=Progress)

    def setup(self) -> StageSetup:
        """Return what the next stage needs."""
        key_types = self.progress.key_types.copy()
        return StageSetup(self.plan, self.part_store, self.categories, key_types, self.exchanges, self.pool)

    def run_here(self, task: SinkTask) -> None:
        """Run one small task in this thread."""
        self.progress.merge(self.setup().run([task], ahead=0))

    def reduce(self, name: str, step: Callable[[pl.DataFrame, Sink], None]) -> None:
        """Apply a step to each partition of an exchange."""
        setup, exchange, status = self.setup(), self.exchanges[name], self.status

        def task(read: ReadPartition, sink: Sink) -> None:
            step(only_side(read()), sink)

        def stage() -> Progress:
            return setup.run(partial(task, read) for read in tracked_partitions(exchange, setup.pool, status))

        merge_into(self.progress, self.pool.reducing(stage, exchange))

    def for_each(self, items: Sequence[Item], step: Callable[[Item, Sink], None]) -> None:
        """Apply a step to each of some items."""
        setup = self.setup()

        def stage(share: Sequence[Item]) -> Progress:
            return setup.run(partial(step, item) for item in share)

        merge_into(self.progress, self.pool.sharing(stage, items))

    def scan(self, name: str, function: Callable[[pl.DataFrame], Value]) -> list[Value]:
        """Return a function's value for each partition of an exchange."""
        exchange, pool, status = self.exchanges[name], self.pool, self.status

        def task(read: ReadPartition) -> Value:
            return function(only_side(read()))

        def stage() -> list[Value]:
            return list(pool.stream(partial(task, read) for read in tracked_partitions(exchange, pool, status)))

        return [value for values in pool.reducing(stage, exchange) for value in values]

    def gather(self, name: str, function: Callable[[pl.DataFrame], Value]) -> Value:
        """Return a function's value for the whole of a small exchange."""
        exchange, pool = self.exchanges[name], self.pool

        def stage() -> Value:
            partitions = pool.stream(exchange.partitions(pool))
            return function(pl.concat(map(only_side, partitions)))

        return pool.reducing(stage, exchange, whole=True)[0]
