"""Arrays whose pages are used again.

NumPy hands a large array's pages back to the system, which must then fault and zero them for the next task. That took
a fifth of a job's time. Here a large array lies in a block that is put on a shelf when the array is let go.
"""

import math
import mmap
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Item = TypeVar("Item", bound=np.generic)

LEAST_BLOCK_BYTES = 1 << 17  # The system's allocator reuses anything smaller by itself.
HUGE_PAGE_BYTES = 1 << 21
CACHE_LINE_BYTES = 64
STANDING_ROOM = 1 << 24  # What the shelf may keep while no job runs.


def _new_block(size: int) -> mmap.mmap:
    try:
        block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError from error
    if size >= HUGE_PAGE_BYTES:
        with suppress(AttributeError, OSError):  # Not every system has huge pages.
            block.madvise(mmap.MADV_HUGEPAGE)
    return block


def _block_size(least: int) -> int:
    """Round a size up to one of four for each power of two, so that blocks of about one size can be swapped."""
    step = 1 << (least.bit_length() - 3)
    return -(-least // step) * step


class _Loan(weakref.ref[NDArray[Any]]):
    """A weak reference to an array, and the block that it lies in. Every view of the array keeps it alive."""

    __slots__ = ("block",)
    block: mmap.mmap


class _Shelf:
    """The blocks that no array uses.

    It has no lock, since a block comes back whenever Python collects garbage, even in the middle of `lend`. Each change
    of a list is atomic, so no block is given out twice. A race can only leave the count of bytes a little off.
    """

    def __init__(self) -> None:
        self.rooms = [STANDING_ROOM]  # The bytes that it may keep, with an entry for each job that is running.
        self._blocks: defaultdict[int, list[mmap.mmap]] = defaultdict(list)  # By size.
        self._bytes = 0
        self._loans: dict[int, _Loan] = {}  # A reference has to outlive its array, or it calls nothing.

    def lend(self, shape: int | tuple[int, ...], dtype: DTypeLike, size: int) -> NDArray[Any]:
        """Return an array of so many bytes, whose block comes back when it is let go."""
        block = self._take(_block_size(size))
        array: NDArray[Any] = np.ndarray(shape, dtype, block)
        loan = _Loan(array, self._take_back)
        loan.block = block
        self._loans[id(loan)] = loan
        return array

    def _take(self, size: int) -> mmap.mmap:
        for fitting_size in (size, _block_size(size + 1)):
            try:
                block = self._blocks[fitting_size].pop()
            except IndexError:
                continue
            self._bytes -= fitting_size
            return block
        return _new_block(size)

    def _take_back(self, reference: object) -> None:
        """Keep a block. A full shelf is emptied first, since its sizes are likely those of an earlier stage."""
        block = self._loans.pop(id(reference)).block
        size = len(block)
        if size <= sum(self.rooms):
            self.make_room(size)
            self._blocks[size].append(block)
            self._bytes += size

    def make_room(self, size: int) -> None:
        """Hand every block back to the system, unless the shelf has room for so many more bytes."""
        if self._bytes + size > sum(self.rooms):
            self._bytes = 0
            self._blocks = defaultdict(list)


_shelf = _Shelf()
_of_this_thread = threading.local()


@contextmanager
def recycling(room: int) -> Iterator[None]:
    """Let so many more bytes wait on the shelf, until the block ends."""
    _shelf.rooms.append(room)
    try:
        yield
    finally:
        _shelf.rooms.remove(room)
        _shelf.make_room(0)
        vars(_of_this_thread).clear()


def empty(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Make an array as `numpy.empty` does, but from the shelf if it is large."""
    length = math.prod(shape) if isinstance(shape, tuple) else shape
    size = int(length) * np.dtype(dtype).itemsize
    return np.empty(shape, dtype) if size < LEAST_BLOCK_BYTES else _shelf.lend(shape, dtype, size)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Make an array as `numpy.zeros` does, but from the shelf if it is large."""
    array = empty(shape, dtype)
    array.fill(0)
    return array


def copied(array: NDArray[Item]) -> NDArray[Item]:
    """Copy an array. A slice that is kept without a copy would keep the whole of its array."""
    copy = empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def scratch(*wanted: tuple[int, type[np.generic]]) -> list[NDArray[Any]]:
    """Return arrays of some lengths and types, which this thread's next call of this function overwrites.

    They suit a kernel that needs room for the worst case, since only the pages that it touches cost anything.
    """
    offsets = [0]
    for length, dtype in wanted:
        lines = int(length) * np.dtype(dtype).itemsize // CACHE_LINE_BYTES + 1
        offsets.append(offsets[-1] + lines * CACHE_LINE_BYTES)
    block = getattr(_of_this_thread, "block", b"")
    if len(block) < offsets[-1]:
        block = _of_this_thread.block = _new_block(max(2 * offsets[-1], LEAST_BLOCK_BYTES))
    return [np.ndarray(length, dtype, block, offset) for (length, dtype), offset in zip(wanted, offsets, strict=False)]
