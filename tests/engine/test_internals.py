"""Parts that only large inputs reach through the public functions, against other people's code."""

import datetime as dt
import inspect

import duckdb
import fastparquet
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.core.settings import OPTIONS
from fastscore.engine.finishing import medians
from fastscore.results.plain_parquet import encode
from fastscore.runtime import factorizing, frames
from fastscore.tables.columns.text import _NEEDS_WORK, is_plain


@pytest.mark.parametrize("rows", [1, 9, 300, 70_001, 530_000])
def test_three_readers_agree_with_the_quick_parquet_writer(tmp_path, rows):
    rng = np.random.default_rng(rows)
    dictionaries = {
        "text": ["", "naïve", "longer than a view holds"],
        "many": [f"area {i}" for i in range(min(rows, 65_537))],
        "date": [dt.date(1960, 1, 1), dt.date(2019, 2, 3)],
        "moment": [dt.datetime(2019, 2, 3, 4, 5, 6, 7)],
        "whole": [-(2**62), 5],
    }
    columns = {
        name: pl.Series(values).gather(rng.integers(len(values), size=rows)) for name, values in dictionaries.items()
    }
    plain = [rng.random(rows), rng.integers(4, size=rows) * 0.2, rng.random(rows) < 0.5, rng.integers(9, size=rows)]
    plain += [rng.integers(high, size=rows) * scale for high in (300, 10**6) for scale in (1, 1.0, -1)]
    columns |= {f"é{position}": pl.Series(values) for position, values in enumerate(plain)}
    for name, column in list(columns.items()):
        columns[f"gappy {name}"] = column.set(pl.Series(rng.random(rows) < 0.3), None)
    want, path = pl.DataFrame(columns), tmp_path / "part.parquet"
    path.write_bytes(b"".join(encode(want, has_statistics=True)))
    with path.open("rb") as file:
        assert fastparquet.ParquetFile(file).to_pandas()["many"].tolist() == want["many"].to_list()
    group = pq.read_metadata(path).row_group(0)
    for position, column in enumerate(want):
        bounds = group.column(position).statistics
        assert (bounds.min, bounds.max, bounds.null_count) == (column.min(), column.max(), column.null_count())
    assert duckdb.sql(f"select converted_type from parquet_schema('{path}') where name = 'moment'").fetchall() == [
        ("TIMESTAMP_MICROS",)
    ]
    for got in (pl.read_parquet(path), pq.read_table(path), duckdb.read_parquet(str(path))):
        assert_frame_equal(pl.DataFrame(got), want, check_exact=True)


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


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(-1e9, 1) | st.just(1.0)), min_size=1))
def test_medians_by_passes_are_exact(pairs):
    values = pl.DataFrame(pairs, {"group": pl.Int32, "r2": pl.Float64}, orient="row")
    groups, r2 = values["group"].to_numpy(), values["r2"].to_numpy()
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
