"""Rows are numbered and taken exactly, however they lie in memory."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastscore.runtime import factorizing, frames

TEXTS = st.none() | st.builds(str.__add__, st.sampled_from(["", "x" * 11, "é" * 20]), st.text("ab", max_size=2))


@given(rows=st.lists(st.tuples(TEXTS, st.none() | st.integers(-1, 1)), min_size=2), collide=st.booleans())
def test_rows_are_numbered_exactly_even_if_their_hashes_collide(rows, collide):
    frame = pl.DataFrame(rows, {"text": pl.String, "number": pl.Int64}, orient="row").slice(1)
    real = factorizing._hashes
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(factorizing, "_hashes", lambda table, n, seed: real(table, n, seed) * (seed > 0 or not collide))
        ids, distinct = factorizing.factorize(frame)
    assert distinct.rows() == list(dict.fromkeys(rows[1:]))
    assert [distinct.row(place) for place in ids.tolist()] == rows[1:]


def assert_numbered_exactly(frame):
    ids, distinct = factorizing.factorize(frame)
    assert distinct.rows() == list(dict.fromkeys(frame.rows()))
    assert distinct[ids].equals(frame)


@pytest.mark.parametrize("distinct", [1, 40, 5000])
@pytest.mark.parametrize("shared_views", [False, True])
def test_many_texts_are_numbered_exactly_whether_or_not_they_share_views(distinct, shared_views):
    labels = pl.Series(["", *(f"{'long enough ' * (n % 2)}{n}" for n in range(distinct))])
    rng = np.random.default_rng(0)
    chunks = [labels.shuffle(seed).gather(rng.integers(len(labels), size=9000)) for seed in range(2)]
    rebuilt = [pl.Series(chunk.to_list()) for chunk in chunks]
    assert_numbered_exactly(pl.concat(chunks if shared_views else rebuilt, rechunk=False).slice(3).to_frame("key"))


@given(st.lists(st.tuples(*[st.sampled_from([-(2**31), -1, 0, 1, 2**31 - 1])] * 2), min_size=2))
def test_pairs_of_small_numbers_are_numbered_exactly(rows):
    assert_numbered_exactly(pl.DataFrame(rows, {"a": pl.Int32, "b": pl.Int32}, orient="row").slice(1))


@given(st.lists(st.tuples(st.booleans(), st.integers(-128, 127)), min_size=12, max_size=60), st.integers(0, 9))
def test_booleans_are_numbered_from_any_bit(rows, start):
    assert_numbered_exactly(pl.DataFrame(rows, {"a": pl.Boolean, "b": pl.Int8}, orient="row").slice(start))


@pytest.mark.parametrize("dtype", [pl.Int32, pl.UInt32, pl.Float32, pl.Int64, pl.Float64, pl.Date, pl.String])
@pytest.mark.parametrize("first", [0, None])
def test_rows_are_taken_as_polars_takes_them(dtype, first):
    chunk = pl.DataFrame({"a": [first, *range(1, 50)], "b": range(50)}).cast({"a": dtype})
    frame = pl.concat([chunk, chunk.slice(7)], rechunk=False)
    places = np.random.default_rng(0).permutation(frame.height).astype(np.int32)
    assert frames.take(frame, places).equals(frame[places])


@pytest.mark.parametrize("run_length", [1, 3, 40, 3000])
@pytest.mark.parametrize("has_nulls", [False, True])
def test_runs_of_text_are_numbered_exactly(run_length, has_nulls):
    rng = np.random.default_rng(run_length)
    labels = pl.Series(["", *(f"{'long enough ' * (n % 2)}{n}" for n in range(300))])
    picks = rng.integers(len(labels), size=20_000 // run_length).repeat(run_length)
    runs = labels.gather(picks)
    if has_nulls:  # The view under such a null is still that of its run.
        runs = runs.set(pl.Series(rng.random(len(runs)) < 0.01), None)
    # A long text of the second chunk has the view that another has in the first.
    others = pl.Series(["", *(f"{'long enough ' * (n % 2)}{n ^ 2}" for n in range(300))]).gather(picks)
    assert_numbered_exactly(pl.concat([runs, others], rechunk=False).slice(5).to_frame("key"))


@pytest.mark.parametrize("position", [-1, 10])
def test_a_position_out_of_bounds_reads_no_stray_memory(position):
    with pytest.raises(IndexError):
        frames.take(pl.DataFrame({"a": range(10)}), np.full(frames.MANY_ROWS, position))
