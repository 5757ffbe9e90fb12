"""Tables that are already in memory."""

import duckdb
import pandas as pd
import polars as pl
import pytest

import fastscore as fs
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, noisy_pair, wide

TRUTH, RELEASE = noisy_pair()
WANT = oracle.summary(TRUTH, RELEASE)


class OnlyAStream:
    """Nothing but the Arrow stream protocol, and good for one pass."""

    def __init__(self, frame):
        self.reader = frame.to_arrow().to_reader(max_chunksize=5)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


KINDS = {
    "polars": lambda frame: frame,
    "polars lazy": lambda frame: frame.lazy().filter(pl.col("month") > 0),
    "polars categorical": lambda frame: frame.cast({"area": pl.Categorical}),
    "pandas": lambda frame: frame.to_pandas(),
    "pandas nullable": lambda frame: frame.to_pandas().convert_dtypes(),
    "pandas categorical": lambda frame: frame.to_pandas().astype({"area": "category"}),
    "pandas on arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas with a shuffled index": lambda frame: frame.to_pandas().sample(frac=1, random_state=0),
    "pandas with its keys in the index": lambda frame: frame.to_pandas().set_index(["area", "month"]),
    "arrow table": lambda frame: frame.to_arrow(),
    "arrow batch": lambda frame: frame.to_arrow().to_batches()[0],
    "arrow reader": lambda frame: frame.to_arrow().to_reader(max_chunksize=7),
    "duckdb": lambda frame: duckdb.connect().from_arrow(frame.to_arrow()),
    "stream": OnlyAStream,
}


@pytest.mark.parametrize("kind", KINDS)
def test_both_sides(kind):
    assert_same_figures(fs.score(KINDS[kind](wide(TRUTH)), KINDS[kind](wide(RELEASE)), **KEYS).summary, WANT)


@pytest.mark.parametrize("kind", KINDS)
def test_against_a_file_in_another_order(kind, tmp_path):
    wide(TRUTH).reverse().write_csv(tmp_path / "truth.csv")
    assert_same_figures(fs.score(tmp_path / "truth.csv", KINDS[kind](wide(RELEASE)), **KEYS).summary, WANT)


def test_two_queries_on_one_duckdb_connection():
    with duckdb.connect() as database:
        for name, table in {"truth": TRUTH, "release": RELEASE}.items():
            database.from_arrow(wide(table).to_arrow()).create(name)
        assert_same_figures(fs.score(database.table("truth"), database.table("release"), **KEYS).summary, WANT)


def test_pandas_columns_named_by_numbers():
    frame = pd.DataFrame({"area": ["x", "y"], 0: [1, 2], 1: [3, 4]})
    result = fs.score(frame, frame, map_keys="area")
    assert (result.score, result.summary["categories"]) == (1, 2)


@pytest.mark.parametrize("thing", [None, 7, [[1, 2]]])
def test_what_is_not_a_table_is_refused(thing):
    with pytest.raises(fs.InputError, match="release"):
        fs.score(wide(TRUTH), thing, **KEYS)
