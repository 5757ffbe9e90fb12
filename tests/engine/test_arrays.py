"""`score_arrays` against the oracle, in every type and memory layout."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests.rows import assert_rows_match_the_oracle, by_arrays
from tests.strategies import FLOATS, INTEGERS, matrices, metric_settings


def unaligned(matrix):
    return np.frombuffer(b"\0" + matrix.tobytes(), matrix.dtype, offset=1).reshape(matrix.shape)


LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "every other row": lambda matrix: np.asfortranarray(matrix.repeat(2, axis=0))[::2],
    "every third column": lambda matrix: matrix.repeat(3, axis=1)[:, ::3],
    "inside a larger array": lambda matrix: np.pad(matrix, 3, constant_values=99)[3:-3, 3:-3],
    "backwards": lambda matrix: matrix[::-1, ::-1].copy()[::-1, ::-1],
    "other byte order": lambda matrix: matrix.astype(matrix.dtype.newbyteorder()),
    "unaligned and read-only": unaligned,
}


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@given(data=st.data(), settings=metric_settings, layout=st.sampled_from(["row-major", "column-major"]))
def test_every_type(dtype, data, settings, layout):
    truth, release = map(LAYOUTS[layout], data.draw(matrices(dtype)))
    assert_rows_match_the_oracle(by_arrays(truth, release, **settings), truth, release, **settings)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(pair=matrices(), other=st.sampled_from(list(LAYOUTS)))
def test_layout_changes_nothing(layout, pair, other):
    truth, release = pair
    want = [pytest.approx(row, abs=1e-7) for row in by_arrays(truth, release)]
    assert by_arrays(LAYOUTS[layout](truth), LAYOUTS[other](release)) == want


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("height", [255, 256, 257, 513, 70_001])
def test_a_row_scores_the_same_wherever_it_stands(height, order):
    truth, release = np.random.default_rng(0).integers(0, 12, (2, 13, 6), dtype=np.int32)
    few = by_arrays(truth, release)
    assert_rows_match_the_oracle(few, truth, release)
    picks = np.arange(height) % 13
    many = fs.score_arrays(np.array(truth[picks], order=order), np.array(release[picks], order=order))
    np.testing.assert_allclose(many.score, np.array([row["score"] for row in few])[picks], atol=1e-7)


@pytest.mark.parametrize("threshold", [0, 0.004, 0.05])
def test_many_categories(threshold):
    rng = np.random.default_rng(1)
    truth = rng.poisson(200 / np.arange(1, 301) ** 1.1, (5, 300))
    release = truth + rng.integers(-2, 3, truth.shape)
    assert_rows_match_the_oracle(by_arrays(truth, release, threshold=threshold), truth, release, threshold=threshold)


def test_a_broadcast_truth():
    truth, release = np.broadcast_to([5, 3, 0], (20, 3)), np.arange(60).reshape(20, 3) % 7
    assert_rows_match_the_oracle(by_arrays(truth, release), truth, release)


def test_nan_is_zero():
    assert by_arrays(np.array([[np.nan, 4, 1]]), np.array([[2, 4, np.nan]])) == by_arrays([[0.0, 4, 1]], [[2.0, 4, 0]])


def test_the_inputs_are_left_as_they_were():
    truth, release = np.array([[1.0, np.nan]]), np.array([[-3.0, 2.0]])
    fs.score_arrays(truth, release)
    np.testing.assert_array_equal([truth, release], [[[1, np.nan]], [[-3, 2]]])


@pytest.mark.parametrize(
    ("truth", "release", "word"),
    [
        ([[1, 2]], [[1, 2, 3]], "shape"),
        ([[1, 2], [3, 4]], [[1, 2]], "shape"),
        ([[[1]]], [[[1]]], "(?i)2-D|two|dimension"),
        ([[1, -2]], [[1, 2]], "negative"),
        ([[1, np.inf]], [[1, 2]], "infinite"),
        ([[1, 2]], [[1, np.inf]], "infinite"),
        ([[1, 2]], [[1, -np.inf]], "infinite"),
        ([["a", "b"]], [[1, 2]], "truth"),
        ([[1, 2]], [[1j, 2]], "release"),
    ],
)
def test_bad_arrays_are_refused(truth, release, word):
    with pytest.raises(fs.InputError, match=word):
        fs.score_arrays(np.array(truth), np.array(release))
