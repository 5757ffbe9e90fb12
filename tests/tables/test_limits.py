"""Limits lie well above real use, and a refusal states them."""

import gzip

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, assert_says, long, refusal, save


def wide(columns):
    return f"area,month,{','.join(f'c{k}' for k in range(columns))}\nnorth,1{',1' * columns}\n"


def test_thousands_of_columns_are_scored(tmp_path):
    path = save(tmp_path / "truth.csv", wide(5000))
    assert fs.score(path, path, **KEYS).summary["confusion"]["tp"] == 5000


def test_too_many_columns(tmp_path):
    assert_says(refusal(save(tmp_path / "truth.csv", wide(100_001)), RELEASE), "100,000 columns", "--category")


@pytest.mark.parametrize("start", [b"", b"area,month,theft\nnorth,1,1\n"])
def test_too_long_a_line(tmp_path, start):
    path = save(tmp_path / "truth.csv.gz", gzip.compress(start + b"x" * 17_000_000, 1))
    assert_says(refusal(path, RELEASE), "16 MB", "limit")


def test_totals_in_the_trillions_are_exact():
    truth = pl.DataFrame({"area": "north", "month": [1], "theft": 10**12, "fraud": 1})
    assert fs.score(truth, truth, **KEYS).rows.collect()["truth_total"].to_list() == [10**12 + 1]


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize("count", [2**63 - 1, 1e308])
def test_too_large_a_total(count, layout):
    truth = pl.DataFrame({"area": "north", "month": [1], "theft": count, "fraud": count})
    message = refusal(truth, RELEASE) if layout == "wide" else refusal(long(truth), RELEASE, **LONG)
    assert_says(message, "truth", "limit")
    assert str(count) not in message
