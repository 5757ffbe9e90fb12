"""A sweep chooses only among the things that change a release."""

import fastscore as fs
from tests.helpers import ROOT

SWEEP = {"map_keys": "dest", "time_keys": "month", "epsilon": [1, 8, 80], "repeats": 1, "seed": 1, "gate": "score>=0.8"}


def test_the_setting_of_the_metric_that_needs_the_largest_budget_counts():
    summary = fs.sweep(ROOT / "data" / "truth.csv", **SWEEP, threshold=[0.05, 0.3]).summary
    lenient, strict = sorted(answer["epsilon"] for answer in summary["smallest_epsilon"])
    assert lenient < strict == summary["recommended"]["epsilon"]


def test_a_sensitivity_that_nothing_enforces_is_said_to_be_so():
    assert "nothing enforces" in fs.sweep(ROOT / "data" / "truth.csv", **SWEEP, sensitivity=[1, 10])._repr_html_()
