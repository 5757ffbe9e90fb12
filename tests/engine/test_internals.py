"""Parts that only large inputs reach through the public functions, against other people's code."""

import inspect

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscore as fs
from fastscore.core.settings import OPTIONS
from fastscore.engine.finishing import medians
from fastscore.tables.columns.text import _NEEDS_WORK, is_plain


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(-1e9, 1) | st.just(1.0)), min_size=1))
def test_medians_by_passes_are_exact(pairs):
    values = pl.DataFrame(pairs, {"group": pl.Int32, "number": pl.Float64}, orient="row")
    groups, r2 = values["group"].to_numpy(), values["number"].to_numpy()
    got = medians.medians(lambda function: [function(part) for part in values.iter_slices(7)], None, len(r2), 0)
    assert got == {medians.POOLED: np.median(r2)} | {group: np.median(r2[groups == group]) for group in set(groups)}


@given(
    st.lists(
        st.none() | st.text(" \t-0.,eE1a\u00a0\u0301é", max_size=4).map(lambda end: "1" * (len(end) % 2 * 12) + end)
    )
)
@settings(max_examples=10 * settings().max_examples)
def test_the_quick_look_at_text_misses_nothing_that_needs_respelling(texts):
    for text in texts:
        column = pl.Series([text], dtype=pl.String)
        assert is_plain(column) == (not column.str.contains(_NEEDS_WORK).any())


def test_score_takes_every_declared_option():
    assert set(OPTIONS) <= set(inspect.signature(fs.score).parameters)
