"""A sweep chooses only among the things that change a release."""

import pytest

import fastscore as fs
from tests.helpers import ROOT

SWEEP = {"map_keys": "dest", "time_keys": "month", "epsilon": [1, 8, 80], "repeats": 1, "seed": 1, "gate": "score>=0.8"}


@pytest.mark.parametrize("varied", [{"threshold": [0.05, 0.3]}, {"sensitivity": [1, 10]}])
def test_the_value_that_needs_the_largest_budget_counts(varied):
    summary = fs.sweep(ROOT / "data" / "truth.csv", **SWEEP, **varied).summary
    lenient, strict = sorted(answer["epsilon"] for answer in summary["smallest_epsilon"])
    assert lenient < strict == summary["recommended"]["epsilon"]
