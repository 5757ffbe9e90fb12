"""Other readers get from our Parquet writer what went in."""

import datetime as dt
import io

import duckdb
import fastparquet
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from fastscore.results import plain_parquet
from fastscore.results.plain_parquet import encode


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


@pytest.mark.parametrize("has_statistics", [False, True])
def test_a_row_group_with_too_much_text_is_cut(monkeypatch, has_statistics):
    monkeypatch.setattr(plain_parquet, "ROW_GROUP_TEXT_BYTES", 300)
    want = pl.DataFrame(
        {"100%b %s": [f"{row:040}" for row in range(37)], "nothing": pl.Series([None] * 37, dtype=float)}
    )
    file = pq.ParquetFile(io.BytesIO(b"".join(encode(want, has_statistics=has_statistics))))
    assert file.num_row_groups == 8
    assert_frame_equal(pl.DataFrame(file.read()), want)


def test_a_table_without_rows_keeps_its_columns():
    want = pl.DataFrame(schema={"area": pl.String, "score": pl.Float64})
    assert_frame_equal(pl.read_parquet(b"".join(encode(want, has_statistics=True))), want)


@pytest.mark.parametrize("rows", [1, 3, 50])
def test_constant_columns(rows):
    want = pl.DataFrame({"row": range(rows)}).with_columns(x=pl.lit(12345, pl.Int64), y=2.5, z=pl.lit("text"))
    assert_frame_equal(pl.read_parquet(b"".join(encode(want, has_statistics=True))), want)
