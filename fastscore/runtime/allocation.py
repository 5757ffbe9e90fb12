"""Arrays for one batch's work, from a pool that keeps its pages.

NumPy hands a large array's pages back to the system, which must then fault and zero them for the next batch.
"""

import math
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

Item = TypeVar("Item", bound=np.generic)
POOLED_BYTES = 1 << 17


def empty(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Make an array as `numpy.empty` does, but from the pool if it is large."""
    length = math.prod(shape) if isinstance(shape, tuple) else shape
    size = int(length) * np.dtype(dtype).itemsize
    if size < POOLED_BYTES:
        return np.empty(shape, dtype)
    return np.frombuffer(pa.allocate_buffer(size), dtype).reshape(shape)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Make an array as `numpy.zeros` does, but from the pool if it is large."""
    array = empty(shape, dtype)
    array.fill(0)
    return array


def copied(array: NDArray[Item]) -> NDArray[Item]:
    """Copy an array into the pool. A slice that is kept without a copy would keep the whole of its array."""
    copy = empty(array.shape, array.dtype)
    copy[...] = array
    return copy
