"""Each guard's warning, or its silence, where one condition alone decides it."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.runtime import exchange
from fastscore.tabulations.tabulate import cascade
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, TRUTH, assert_says, long, warned


def test_large_amounts_with_exponents_are_no_rounded_codes():
    table = pl.DataFrame({"debt": ["3.60610E+14", "1.20470E+13", "7.60050E+12"] * 20})
    assert "rounded-codes" in fs.marginals(table, table, categorical="debt").summary["warning_codes"]
    assert warned(fs.marginals(table, table, numeric="debt")) == ""


def test_a_weight_beside_released_counts_is_no_result_to_judge():
    def codes_with(name):
        release = long(RELEASE).with_columns((pl.int_range(pl.len()) * 31.7).alias(name))
        return fs.score(TRUTH, release, **LONG, count="count").summary["warning_codes"]

    assert codes_with("mean_loss") == ["unjudged-columns"]
    assert codes_with("weight") == []


def test_the_total_is_named_even_after_a_column_of_zeros():
    parts = pl.col("theft", "fraud", "arson")
    table = TRUTH.select("area", "month", pl.lit(0).alias("piracy"), parts, crimes=pl.sum_horizontal(parts))
    assert_says(warned(fs.score(table, table, **KEYS)), "column 'crimes' looks like a row total")


def test_a_total_is_blamed_only_on_the_side_that_has_it():
    truth = pl.DataFrame({"region": ["east", "north", "west"], "count": [4001, 3002, 2004]})
    release = truth.vstack(pl.DataFrame({"region": ["nation"], "count": [9007]}))
    warnings = fs.marginals(truth, release, count="count").summary["warnings"]
    (warning,) = (text for text in warnings if "looks like a total" in text)
    assert_says(warning, "release", "'nation'")


def test_a_release_that_spells_a_value_both_rightly_and_wrongly():
    truth = pl.DataFrame({"kind": ["theft", "fraud"] * 100})
    release = pl.DataFrame({"kind": ["theft", "fraud"] * 99 + ["theft", "FRAUD"]})
    assert fs.marginals(truth, release).summary["warning_codes"] == ["keys-nearly-meet"]


def test_a_small_sample_may_lack_a_value_that_is_rare_in_the_truth():
    """A value of one record in 500 is missing from a sample of 200 two times in three."""
    truth = pl.DataFrame({"kind": ["theft", "fraud"] * 24_950 + ["piracy"] * 100})
    sample = pl.DataFrame({"kind": ["theft", "fraud"] * 100})
    assert "values-fail-to-meet" not in fs.marginals(truth, sample).summary["warning_codes"]


@pytest.mark.parametrize("name", ["nation", "country", "US"])  # The name decides in which partition it comes.
def test_a_total_above_subtotals_is_found_in_any_partition(monkeypatch, name):
    monkeypatch.setattr(exchange, "RUN_BYTES", 1)
    monkeypatch.setattr(cascade, "PARTITION_BYTES", 2000)
    towns = np.random.default_rng(0).integers(100, 999, 3000)
    counties = towns.reshape(-1, 10).sum(axis=1)
    areas = [f"town {number}" for number in range(3000)] + [f"county {number}" for number in range(300)]
    table = pl.DataFrame({"area": [*areas, name], "count": [*towns, *counties, towns.sum()]})
    assert_says(warned(fs.tabulate(table, table, level="area", count="count")), f"'{name}'", "looks like a total")
