"""The stage that walks two wide tables together. Rows that line up are scored in place, and the rest become lists."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import polars as pl

from fastscore.engine.cells import listing
from fastscore.engine.cells.align import Aligned, JoinedWindows, zip_by_key
from fastscore.engine.cells.reading import CellReader
from fastscore.engine.cells.repeats import RepeatFinder
from fastscore.engine.consumers.wide import score_aligned
from fastscore.engine.progress import Progress
from fastscore.engine.sink import Sink
from fastscore.engine.stage_runner import SinkTask, StageSetup
from fastscore.runtime.frames import footprint, pick, sliced
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import COLUMN_BYTES

BATCH_BYTES = 128_000_000  # Of one side. A larger piece is scored in several tasks.


@dataclass(frozen=True)
class SideBySide:
    """A wide truth and a wide release, and the places that their rows go to."""

    sides: Sequence[Table]
    reader: CellReader  # Its exchange takes the rows that do not line up.
    repeats: RepeatFinder
    setup: StageSetup

    def score(self) -> Progress:
        """Run the stage."""
        # Pieces of very many columns outgrow their share however few rows they have, so only one is in hand at a time.
        widest = max(len(table.layout.counts) for table in self.sides)
        if widest * COLUMN_BYTES <= 2 * self.setup.plan.batch_bytes:
            pieces_ahead, tasks_ahead = (self.setup.pool.threads + 1) // 2, self.setup.pool.threads
        else:
            pieces_ahead, tasks_ahead = 0, 0
        truths, releases = (self._clean_pieces(table, pieces_ahead) for table in self.sides)
        batches = zip_by_key(truths, releases, self.setup.plan.columns("map", "time"))
        return self.setup.run(chain.from_iterable(map(self._tasks, batches)), tasks_ahead)

    def _clean_pieces(self, table: Table, ahead: int) -> Iterator[pl.DataFrame]:
        tasks = (partial(table.read, piece) for piece in self.reader.pieces(table))
        return self.setup.pool.stream(tasks, ahead)

    def _tasks(self, batch: Aligned | JoinedWindows) -> Iterator[SinkTask]:
        if isinstance(batch, JoinedWindows):
            yield partial(self._score_joined, batch)
        elif batch.truth is None or batch.release is None:
            yield partial(self._leave_for_later, batch)
        else:
            task_count = math.ceil(footprint(batch.truth) / BATCH_BYTES)
            step = math.ceil(batch.truth.height / task_count)
            for start in range(0, batch.truth.height, step):
                yield partial(self._score_aligned, sliced(batch.truth, start, step), sliced(batch.release, start, step))

    def _score_aligned(self, truth: pl.DataFrame, release: pl.DataFrame, sink: Sink) -> None:
        keys = pick(truth, sink.plan.columns("map", "time")).rechunk()
        sink.progress.key_ranges.append(self.repeats.note(keys))
        score_aligned(keys, truth, release, sink)

    def _score_joined(self, windows: JoinedWindows, sink: Sink) -> None:
        self._score_aligned(*windows.matched(), sink)
        for batch in windows.unmatched():
            self._leave_for_later(batch, sink)

    def _leave_for_later(self, batch: Aligned, sink: Sink) -> None:
        for side, frame in enumerate(batch):
            if frame is not None and frame.height:
                self.reader.exchange.add(listing.list_rows(frame, sink.plan.headers[side]), side)
