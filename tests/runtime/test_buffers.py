"""Arrow columns of any type, with nulls, chunks and offsets, score as their plain values do."""

from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from tests.rows import assert_rows_match_the_oracle
from tests.strategies import FLOATS, INTEGERS, matrices, metric_settings, seeds


def ragged(values, nulls, rng):
    """A column in chunks of its own, each a slice of a longer buffer. A null keeps its old value underneath."""
    cuts = [0, *sorted(rng.integers(0, len(values) + 1, rng.integers(3))), len(values)]
    chunks = []
    for start, stop in pairwise(cuts):
        margin = rng.integers(11)
        padded = np.pad(values[start:stop], margin, constant_values=99)
        chunks.append(pa.array(padded, mask=np.pad(nulls[start:stop], margin)).slice(margin, stop - start))
    return pa.chunked_array(chunks)


def awkward(matrix, rng):
    """An Arrow table, and the counts that it stands for."""
    nulls = rng.random(matrix.shape) < rng.choice([0, 0.2, 1], matrix.shape[1], p=[0.45, 0.45, 0.1])
    columns = {f"kind{i}": ragged(matrix[:, i], nulls[:, i], rng) for i in range(matrix.shape[1])}
    return pa.table(columns), np.where(nulls, 0, matrix), nulls.sum()


def polars(table):
    return pl.from_arrow(table, rechunk=False)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@given(data=st.data(), settings=metric_settings, seed=seeds, as_polars=st.booleans())
@pytest.mark.slow
def test_score(dtype, data, settings, seed, as_polars):
    rng = np.random.default_rng(seed)
    tables, plain, nulls = zip(*(awkward(side, rng) for side in data.draw(matrices(dtype))), strict=True)
    tables = [table.append_column("area", pa.array(range(len(table)))) for table in tables]
    result = fs.score(*(map(polars, tables) if as_polars else tables), map_keys="area", **settings)
    assert_rows_match_the_oracle(result.rows.sort("area").collect().to_dicts(), *plain, **settings)
    assert result.summary["coverage"]["missing_cells"] == sum(nulls)
    assert result.summary["coverage"]["clipped_cells"] == (plain[1] < 0).sum()


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@given(pair=matrices(), settings=metric_settings, seed=seeds)
def test_row_score(engine, pair, settings, seed):
    rng = np.random.default_rng(seed)
    tables, plain, _ = zip(*(awkward(side, rng) for side in pair), strict=True)
    truth, release = polars(tables[0]), polars(tables[1]).rename(str.upper)
    query = truth.hstack(release).lazy().select(score=fs.row_score(truth.columns, release.columns, **settings))
    assert_rows_match_the_oracle(query.collect(engine=engine).to_dicts(), *plain, **settings)


def test_each_column_may_have_its_own_type():
    types = [pl.Int8, pl.UInt64, pl.Float32, pl.Int32, pl.Float64, pl.UInt16, pl.Int128, pl.Decimal(9, 2)]
    truth, release = np.random.default_rng(0).integers(0, 100, (2, 19, len(types)))
    frames = [
        pl.DataFrame([pl.Series(f"kind{i}", side[:, i]).cast(dtype) for i, dtype in enumerate(order)])
        for side, order in ((truth, types), (release, types[::-1]))
    ]
    result = fs.score(*(frame.with_row_index("area") for frame in frames), map_keys="area")
    assert_rows_match_the_oracle(result.rows.sort("area").collect().to_dicts(), truth, release)
