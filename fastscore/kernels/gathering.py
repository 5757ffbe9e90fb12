"""Copying the values at some positions of a column."""

from typing import Any

import numpy as np

from fastscore.kernels.columns import BYTES, FIRST_ROW, OFFSET, ROWS, TEXT_BUFFERS, VALUES
from fastscore.kernels.grouping import AHEAD
from fastscore.kernels.jit import Bytes, Halves, Ids, Ints, Ints3, inline, kernel
from fastscore.kernels.lanes import address_of, flat, pointer, prefetch
from fastscore.kernels.texts import INLINE_BYTES, TEXTS_AHEAD, VIEW_BYTES, copy_words, letters_of


@inline
def chunk_with(chunks: Ints3, row: int) -> int:
    """Return the chunk that holds a row, by a binary search."""
    low, high = 0, len(chunks)
    while high - low > 1:
        middle = (low + high) >> 1
        if chunks[middle, 0, FIRST_ROW] <= row:
            low = middle
        else:
            high = middle
    return low


@inline
def copy_chosen(source: Any, shift: int, rows: Any, start: int, end: int, target: Any) -> None:
    """Copy the items at some of the `rows`, each moved by `shift`. All three are pointers."""
    for i in range(start, end):
        target[i] = source[rows[i] + shift]


@kernel
def gather_column(chunks: Ints3, column: int, chosen: Ids, out: Bytes) -> int:
    """Copy the `chosen` values of a column without nulls to `out`. It is quick while they stay in one chunk.

    A boolean becomes a byte. Text becomes views, in which a long text has its address, for `compact_texts`. Return the
    total length of those.
    """
    rows, target = flat(chosen), address_of(out)
    long_bytes = end = 0
    while end < len(chosen):
        start = end
        line = chunks[chunk_with(chunks, rows[start]), column]
        end = len(chosen) if len(chunks) == 1 else start + 1
        while end < len(chosen) and line[FIRST_ROW] <= rows[end] < line[FIRST_ROW] + line[ROWS]:
            end += 1
        values, shift = line[VALUES], line[OFFSET] - line[FIRST_ROW]
        if line[BYTES] == 8:
            copy_chosen(pointer(values, np.int64), shift, rows, start, end, pointer(target, np.int64))
        elif line[BYTES] == 4:
            copy_chosen(pointer(values, np.int32), shift, rows, start, end, pointer(target, np.int32))
        elif line[BYTES] == 1:
            copy_chosen(pointer(values, np.int8), shift, rows, start, end, pointer(target, np.int8))
        elif line[BYTES] == 0:
            for i in range(start, end):
                bit = rows[i] + shift
                flat(out)[i] = (pointer(values, np.uint8)[bit >> 3] >> (bit & 7)) & 1
        else:
            views = pointer(target, np.int64)
            for i in range(start, end):
                view = values + VIEW_BYTES * (rows[i] + shift)
                views[2 * i], views[2 * i + 1] = pointer(view, np.int64)[0], pointer(view, np.int64)[1]
                length = pointer(view, np.int32)[0]
                if length > INLINE_BYTES:
                    views[2 * i + 1] = letters_of(view, line[TEXT_BUFFERS])
                    long_bytes += length
    return long_bytes


@kernel
def compact_texts(views: Ints, out: Bytes) -> None:
    """Copy the long texts of the views that `gather_column` has written end to end to `out`, and point them there."""
    words = flat(views)
    lines = len(views) // 2
    used = 0
    for line in range(lines):
        prefetch(pointer(words[2 * min(line + TEXTS_AHEAD, lines - 1) + 1], np.uint8), 0)
        length = words[2 * line] & 0xFFFFFFFF
        if length > INLINE_BYTES:
            copy_words(words[2 * line + 1], length, address_of(out) + used)
            words[2 * line + 1] = used << 32  # The upper half is the offset, and the lower is the buffer, 0.
            used += length


@kernel
def gather_items(items: Halves, size: int, chosen: Ids, out: Halves) -> None:
    """Write `items[chosen]` to `out`, for items that take `size` places each."""
    source, target, places = flat(items), flat(out), flat(chosen)
    if size == 1:
        for i in range(len(chosen)):
            target[i] = source[places[i]]
    elif size == 2:
        for i in range(len(chosen)):
            target[2 * i], target[2 * i + 1] = source[2 * places[i]], source[2 * places[i] + 1]
    else:
        for i in range(len(chosen)):
            prefetch(source, size * places[min(i + AHEAD, len(chosen) - 1)])
            first = size * places[i]
            for offset in range(size):
                target[size * i + offset] = source[first + offset]


@kernel
def measure_lists(starts: Ints, chosen: Ids, new_starts: Ints) -> None:
    """Write where each of the `chosen` lists would begin, and the last one end, if they stood end to end."""
    new_starts[0] = end = 0
    for i in range(len(chosen)):
        list_number = flat(chosen)[i]
        end += flat(starts)[list_number + 1] - flat(starts)[list_number]
        flat(new_starts)[i + 1] = end


@kernel
def copy_lists(starts: Ints, items: Halves, size: int, chosen: Ids, out: Halves) -> None:
    """Copy the `chosen` lists end to end. `starts` counts items, each of which takes `size` places."""
    list_starts, source, target, lists = flat(starts), flat(items), flat(out), flat(chosen)
    end = 0
    for i in range(len(chosen)):
        prefetch(list_starts, lists[min(i + 2 * AHEAD, len(chosen) - 1)])
        prefetch(source, size * list_starts[lists[min(i + AHEAD, len(chosen) - 1)]])
        first = size * list_starts[lists[i]]
        length = size * (list_starts[lists[i] + 1] - list_starts[lists[i]])
        for offset in range(length):
            target[end + offset] = source[first + offset]
        end += length
