"""Finding a frame's buffers, through Arrow's C stream interface. PyArrow would cost a Python call for each of them."""

import numpy as np

from fastscore.kernels.columns import (
    ABSENT,
    BYTES,
    FIRST_ROW,
    OFFSET,
    ROWS,
    STRIDE,
    TEXT_BUFFERS,
    TYPE,
    VALIDITY,
    VALUES,
)
from fastscore.kernels.jit import Ints, Ints2, Ints3, brief_kernel
from fastscore.kernels.lanes import address_of, call, pointer

# Where the fields are in an ArrowArrayStream and in an ArrowArray, in words.
_GET_NEXT = 1
_LENGTH, _NULL_COUNT, _OFFSET, _BUFFERS, _CHILDREN, _RELEASE = 0, 1, 2, 5, 6, 8
ARRAY_WORDS = 10  # The size of an ArrowArray.


@brief_kernel
def describe_chunks(stream: int, is_frame: bool, types: Ints, sizes: Ints, arrays: Ints2, out: Ints3) -> int:
    """Take the chunks of a frame or of a column into `arrays` [chunk, ARRAY_WORDS], describe them, and count the rows.

    Both come zeroed. `out` is [chunk, column, FIELDS], and `types` and `sizes` [column] have its TYPE and BYTES.
    """
    rows = 0
    for chunk in range(len(arrays)):
        batch = arrays[chunk]
        if call(pointer(stream, np.int64)[_GET_NEXT], stream, address_of(batch)) or not batch[_RELEASE]:
            break
        for column in range(out.shape[1]):
            line = out[chunk, column]
            line[FIRST_ROW], line[ROWS] = rows, batch[_LENGTH]
            if types[column] == ABSENT:
                continue
            child = pointer(pointer(batch[_CHILDREN], np.int64)[column] if is_frame else address_of(batch), np.int64)
            buffers = pointer(child[_BUFFERS], np.int64)
            line[TYPE], line[BYTES] = types[column], sizes[column]
            line[VALIDITY] = buffers[0] if child[_NULL_COUNT] else 0
            line[VALUES] = buffers[1]
            line[OFFSET] = child[_OFFSET] + (batch[_OFFSET] if is_frame else 0)
            line[STRIDE] = 1
            line[TEXT_BUFFERS] = child[_BUFFERS] + 16  # Their addresses follow those two.
        rows += batch[_LENGTH]
    return rows


@brief_kernel
def release_chunks(arrays: Ints2) -> None:
    """Give back the chunks that `describe_chunks` has taken."""
    for chunk in range(len(arrays)):
        if arrays[chunk, _RELEASE]:
            call(arrays[chunk, _RELEASE], address_of(arrays[chunk]), 0)
