"""Counting records by keys that are too many for a grid."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastscore.kernels import record_keys as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.records import Leveling
from fastscore.runtime.allocation import copied, empty, scratch
from fastscore.runtime.partial import State, merge_into
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.held import LEAST_LINES, TASKS_PER_THREAD, HeldRecords
from fastscore.tabulations.marginals.key_runs import Buckets, KeyRuns, bucket_bits_for
from fastscore.tabulations.marginals.lines import Lines

MOST_PARTITION_BYTES = 32_000_000


class KeyLayout(NamedTuple):
    """How a record's group and some of its variables make a key. Those that share a word are its digits, in order."""

    places: Sequence[int]  # Of the variables.
    leveling: Leveling
    word_of_column: Ints  # The group comes first.

    @property
    def width(self) -> int:
        """How many words a key has."""
        return int(self.word_of_column[-1]) + 1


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
    pool = records.pool
    lines = sum(records.lines)
    runs = KeyRuns(workspace, workspace.for_counts.spare(), bucket_bits_for(lines))
    places = records.places_for_kernels(layout.places)
    most_words = min(workspace.resources.piece_bytes // 2, MOST_PARTITION_BYTES) // 8
    words_each = min(max(lines // (TASKS_PER_THREAD * pool.threads), LEAST_LINES) * (layout.width + 1), most_words)

    def send(side: int, share: Iterator[Lines]) -> None:
        for some_lines in share:
            runs.add(*_run_of(some_lines, places, layout, runs.bits), side)

    def measure_partition(read: Callable[[], Buckets]) -> State:
        return measure(*_counted(read(), layout.width, runs.bits))

    def stage() -> State:
        tasks = [partial(measure_partition, read) for read in runs.partitions(words_each)]
        return merge_into(start(), pool.stream(tasks, ahead=None if len(tasks) > 1 else 0))

    records.values(send)
    return merge_into(start(), pool.reducing(stage, runs))


def _run_of(lines: Lines, places: Ints, layout: KeyLayout, bits: int) -> kernels.Run:
    """Write the keys of some lines into buckets."""
    most_words = lines.length * (layout.width + 1)
    space = scratch(
        (layout.width * kernels.BLOCK, np.int64),
        (kernels.BLOCK, np.int32),
        (kernels.BLOCK, np.float64),
        (2 << kernels.RECENT_BITS, np.int64),
        (most_words, np.int64),
        (lines.length, np.int32),
    )
    run = kernels.Run(empty(most_words, np.int64), np.empty((1 << bits) + 1, np.int64))
    table = lines.addresses(places)
    kernels.write_keys(table, layout.leveling, layout.word_of_column, bits, kernels.KeySpace(*space), run)
    words = run.words[: run.starts[-1]]
    # A run has to wait, and must not keep much more memory than it shows.
    return kernels.Run(words if 4 * len(words) > 3 * most_words else copied(words), run.starts)


def _counted(buckets: Buckets, width: int, bits: int) -> tuple[Ints, Floats]:
    """Return the first words of some buckets' distinct keys, and their counts [key, side], in scratch space."""
    entries = sum(map(len, buckets.words)) // (width + 1)
    first_words, counts, slots, addresses_of_keys = scratch(
        (entries, np.int64), (2 * entries, np.float64), (4 * entries + 2, np.int32), (entries, np.int64)
    )
    keys = kernels.KeyCounts(first_words, counts.reshape(-1, 2), slots, addresses_of_keys)
    addresses = np.array([words.ctypes.data for words in buckets.words])
    known = kernels.count_keys(addresses, buckets.starts, buckets.sides, width, bits, keys)
    return first_words[:known], keys.counts[:known]
