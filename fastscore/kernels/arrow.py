"""Finding a frame's buffers, through Arrow's C stream interface. PyArrow would cost a Python call for each of them."""

from typing import Any

import numpy as np

from fastscore.kernels.columns import (
    ABSENT,
    BYTES,
    FIRST_ROW,
    OFFSET,
    ROWS,
    STRIDE,
    TEXT,
    TEXT_BUFFERS,
    TYPE,
    VALIDITY,
    VALUES,
)
from fastscore.kernels.jit import Ints, Ints2, Ints3, brief_kernel, inline
from fastscore.kernels.lanes import address_of, call, pointer

# Where the fields are in an ArrowArrayStream and in an ArrowArray, in words.
_GET_NEXT = 1
_LENGTH, _NULL_COUNT, _OFFSET, _BUFFER_COUNT, _CHILD_COUNT, _BUFFERS, _CHILDREN, _DICTIONARY, _RELEASE = range(9)
ARRAY_WORDS = 10  # The size of an ArrowArray.


@inline
def is_plain(array: Any, kind: int) -> bool:
    """Tell whether an ArrowArray has an item for each row, and not runs or the codes of a dictionary."""
    has_its_buffers: bool = array[_BUFFER_COUNT] > 2 if kind == TEXT else array[_BUFFER_COUNT] == 2
    return has_its_buffers and not array[_DICTIONARY] and not array[_CHILD_COUNT]


@brief_kernel
def describe_chunks(
    stream: int, is_frame: bool, types: Ints, sizes: Ints, arrays: Ints2, out: Ints3
) -> tuple[int, int]:
    """Take the chunks of a frame or of a column into `arrays` [chunk, ARRAY_WORDS], and describe them.

    Both come zeroed. `out` is [chunk, column, FIELDS], and `types` and `sizes` [column] have its TYPE and BYTES.
    Return the numbers of chunks and of rows. The second is -1 if a chunk has a layout that kernels cannot read.
    """
    rows = 0
    for chunk in range(len(arrays)):
        batch = arrays[chunk]
        if call(pointer(stream, np.int64)[_GET_NEXT], stream, address_of(batch)) or not batch[_RELEASE]:
            return chunk, rows
        if is_frame and batch[_CHILD_COUNT] != out.shape[1]:
            return chunk, -1
        for column in range(out.shape[1]):
            line = out[chunk, column]
            line[FIRST_ROW], line[ROWS] = rows, batch[_LENGTH]
            if types[column] == ABSENT:
                continue
            child = pointer(pointer(batch[_CHILDREN], np.int64)[column] if is_frame else address_of(batch), np.int64)
            if not is_plain(child, types[column]):
                return chunk, -1
            buffers = pointer(child[_BUFFERS], np.int64)
            line[TYPE], line[BYTES] = types[column], sizes[column]
            line[VALIDITY] = buffers[0] if child[_NULL_COUNT] else 0
            line[VALUES] = buffers[1]
            line[OFFSET] = child[_OFFSET] + (batch[_OFFSET] if is_frame else 0)
            line[STRIDE] = 1
            line[TEXT_BUFFERS] = child[_BUFFERS] + 16  # Their addresses follow those two.
        rows += batch[_LENGTH]
    return len(arrays), rows


@brief_kernel
def release_chunks(arrays: Ints2) -> None:
    """Give back the chunks that `describe_chunks` has taken."""
    for chunk in range(len(arrays)):
        if arrays[chunk, _RELEASE]:
            call(arrays[chunk, _RELEASE], address_of(arrays[chunk]), 0)
