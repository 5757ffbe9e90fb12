"""Runs of packed lines: sorting a frame of numbers into the buckets of its key's hash, and reading buckets back.

A run has each bucket in turn. A bucket has the first word of all its lines, then the second, and so on.
"""

from typing import NamedTuple

import numpy as np

from fastscore.kernels.columns import BYTES, FIRST_ROW, ROWS, VALUES
from fastscore.kernels.hashing import hash_to_buckets
from fastscore.kernels.jit import Bytes, Halves, Ints, Ints2, Ints3, kernel
from fastscore.kernels.lanes import flat, pointer, prefetch
from fastscore.kernels.packing import BLOCK, WORD, pack_block, unpack_into

BUCKET_BITS = 8  # A partition touches every run, so past 256 of them, a second level of splitting is cheaper.
BUCKETS = 1 << BUCKET_BITS


class RunSpace(NamedTuple):
    """The working space of `pack_run`."""

    buckets: Bytes  # [line]
    hashes: Halves  # [BLOCK]
    block: Ints2  # [2, BLOCK]
    cursors: Ints  # [bucket]


@kernel
def pack_run(chunks: Ints3, keys: Ints3, seed: int, layout: Ints2, space: RunSpace, starts: Ints, out: Ints) -> None:
    """Write the lines of `chunks` to `out`, by the bucket of their `keys`, which are some of the same columns.

    `starts` [bucket] comes zeroed, and gets how many lines come before each bucket and before the end.
    """
    for chunk in range(len(keys)):
        first = keys[chunk, 0, FIRST_ROW]
        hash_to_buckets(keys[chunk], seed, space.hashes, space.buckets[first : first + keys[chunk, 0, ROWS]])
    counts = flat(starts[1:])
    for line in range(len(space.buckets)):
        counts[flat(space.buckets)[line]] += 1
    for bucket in range(BUCKETS):
        starts[bucket + 1] += starts[bucket]

    line_words = layout[0, WORD] + 1
    cursors, words, packed = flat(space.cursors), flat(space.block), flat(out)
    for word in range(line_words):
        for bucket in range(BUCKETS):
            cursors[bucket] = line_words * starts[bucket] + word * (starts[bucket + 1] - starts[bucket])
        for chunk in range(len(chunks)):
            rows = chunks[chunk, 0, ROWS]
            for start in range(0, rows, BLOCK):
                lines = min(BLOCK, rows - start)
                pack_block(chunks[chunk], layout, word, start, lines, space.block)
                buckets = flat(space.buckets[chunks[chunk, 0, FIRST_ROW] + start :])
                for i in range(lines):
                    bucket, packed_word = buckets[i], words[i]
                    place = cursors[bucket]
                    cursors[bucket] = place + 1
                    packed[place] = packed_word
                    prefetch(packed, place + 8)


@kernel
def unpack_runs(addresses: Ints, starts: Ints2, layouts: Ints3, table: Ints2) -> None:
    """Write the same buckets of several runs to a table of columns of 4 or 8 bytes.

    `addresses` [run] is where each run's first wanted bucket lies, and `starts` [run, bucket] has those buckets' part
    of what `pack_run` wrote. The lines come out bucket by bucket, so that later work on their keys stays in the cache.
    """
    row = 0
    for bucket in range(starts.shape[1] - 1):
        for run in range(len(addresses)):
            layout = layouts[run]
            lines = starts[run, bucket + 1] - starts[run, bucket]
            words_before = (layout[0, WORD] + 1) * (starts[run, bucket] - starts[run, 0])
            for column in range(len(table)):
                words = pointer(addresses[run] + 8 * (words_before + layout[column, WORD] * lines), np.uint64)
                target = table[column, VALUES] + table[column, BYTES] * row
                if table[column, BYTES] == 4:
                    unpack_into(pointer(target, np.int32), words, lines, layout[column])
                else:
                    unpack_into(pointer(target, np.int64), words, lines, layout[column])
            row += lines
