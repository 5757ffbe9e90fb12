"""A large array's pages are used again, but only once nothing can read them."""

import gc

import numpy as np

from fastscore.runtime.allocation import STANDING_ROOM, _shelf, empty, recycling, scratch, zeros
from fastscore.runtime.frames import column_of, list_column

LENGTH = 1_234_567


def test_pages_are_used_again_and_zeroed_on_request():
    with recycling(10**9):
        array = empty(LENGTH)
        array.fill(7)
        address = array.ctypes.data
        del array
        again = zeros(LENGTH)
        assert again.ctypes.data == address
        assert not again.any()


def test_a_view_or_a_column_keeps_its_array():
    def sevens():
        array = empty(LENGTH)
        array.fill(7)
        return array

    with recycling(10**9):
        view = sevens()[5:].reshape(2, -1)[1]
        column = column_of("", sevens()).slice(5)
        lists = list_column("", np.array([0, LENGTH]), sevens())
        gc.collect()
        others = [zeros(LENGTH) for _ in range(4)]
        assert (view.min(), column.min(), lists.list.min().item(), np.max(others)) == (7, 7, 7, 0)


def test_the_shelf_is_given_back_when_the_job_ends():
    with recycling(10**9):
        arrays = [empty(LENGTH) for _ in range(5)]
        del arrays
        assert _shelf._bytes > STANDING_ROOM
    assert _shelf._bytes <= STANDING_ROOM


def test_the_arrays_of_scratch_space_do_not_overlap():
    arrays = scratch((3, np.uint8), (LENGTH, np.int64), (0, np.int32), (65, np.uint16))
    for number, array in enumerate(arrays):
        array.fill(number)
    assert [np.unique(array).tolist() for array in arrays] == [[0], [1], [], [3]]
