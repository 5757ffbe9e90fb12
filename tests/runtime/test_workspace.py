"""Held frames come back as they went in, from memory or from disk."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from fastscore.core.settings import Resources
from fastscore.runtime.workspace import HeldRows, MemoryBudget, Workspace, read_together

ROWS = 30
SPAN = st.tuples(st.booleans(), st.sampled_from([pl.Int32, pl.Int32, pl.Float64]), st.integers(0, ROWS - 1))


@given(st.lists(SPAN, max_size=25), st.booleans())
def test_spans_that_are_read_together_are_each_frames_own_rows(spans, backwards):
    with Workspace(Resources()) as workspace:
        asked, expected = [], []
        for number, (spills, dtype, start) in enumerate(spans):
            keys = [f"a label of frame {number}, row {row}" if row % 7 else None for row in range(ROWS)]
            cells = pl.Series([[number] * (row % 4) for row in range(ROWS)], dtype=pl.List(dtype))
            frame, length = pl.DataFrame({"key": keys, "cells": cells}), (ROWS - start + 1) // 2
            asked.append(HeldRows(workspace.hold(frame, MemoryBudget(0 if spills else 10**9)), start, length))
            expected.append((frame.schema, frame.rows()[start : start + length]))
        step = -1 if backwards else 1
        assert [(frame.schema, frame.rows()) for frame in read_together(asked[::step])] == expected[::step]
        assert bool(workspace.spilled_bytes) == any(spills for spills, _, _ in spans)
