"""A guess has to stay quiet on clean tables, in whatever order their lines are. CORPUS_SEEDS=200 tries more."""

import os

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests.guards import corpus
from tests.tables.support import shuffled


@pytest.mark.parametrize("seed", range(int(os.environ.get("CORPUS_SEEDS", "6"))))
@pytest.mark.parametrize("kind", corpus.KINDS, ids=lambda kind: kind.__name__)
def test_no_refusal_and_no_warning(kind, seed):
    (truth, release), runs = kind(np.random.default_rng(seed))
    for command, options in runs.items():
        summary = command(truth, shuffled(release) if seed % 2 else release, **options).summary
        assert summary["warnings"] == [], command.__name__


@pytest.mark.parametrize(
    ("common", "rare"), [([0, 1, 2], None), (["O+", "A+", "A-"], "O-"), (["C", "Java"], "C#"), ([1e6, 2e17], 3e17)]
)
def test_a_rare_value_that_the_release_lacks_is_no_misspelling(common, rare):
    truth, release = (pl.DataFrame({"x": values}) for values in ([*common * 500, rare], common * 500))
    assert fs.marginals(truth, release).summary["warnings"] == []


def test_a_level_that_was_raked_to_half_of_a_round_number_is_no_total():
    table = pl.DataFrame({"region": list("abc") * 100, "w": np.random.default_rng(0).uniform(50, 150, 300)})
    target = pl.col("region").replace_strict({"a": 5e5, "b": 3e5, "c": 2e5})
    raked = table.with_columns(pl.col("w") * target / pl.col("w").sum().over("region"))
    assert fs.marginals(raked, raked, count="w").summary["warnings"] == []


def test_one_of_two_halves_of_a_larger_release_is_no_total():
    truth = pl.DataFrame({"sex": ["F", "M", "X"], "count": [500, 490, 10]})
    release = pl.DataFrame({"sex": ["F", "M", "X"], "count": [1001, 981, 21]})
    assert "total" not in fs.marginals(truth, release, count="count").summary["warning_codes"]
