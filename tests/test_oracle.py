"""The oracle is itself held to figures that were worked out elsewhere."""

import ast
import json
import sys
from pathlib import Path

import pytest
from scipy.spatial.distance import jensenshannon

from tests import oracle
from tests.helpers import CASES, assert_same_figures


def test_it_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(oracle.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert modules <= sys.stdlib_module_names


def test_it_gives_the_reference_rows():
    for line in (CASES / "rows.jsonl").read_text().splitlines():
        want = json.loads(line)
        got = oracle.row_score(want.pop("truth"), want.pop("release"), **want.pop("settings"))
        assert_same_figures(got, want, 1e-12)


def test_its_distance_is_scipys():
    truth, release = [3, 0, 9, 4], [1, 5, 7, 0]
    assert oracle.row_score(truth, release)["jsd"] == pytest.approx(jensenshannon(truth, release, base=2))


def test_its_percent_errors_follow_the_census_rule():
    truth, release = {("x", None): {"a": 100, "b": 0, "c": 0}}, {("x", None): {"a": 110, "b": 4, "c": 0}}
    want = {"cells": {"mape": 70.0, "over_5_percent": 2 / 3, "over_10_percent": 1 / 3}, "spurious_rate": 0.5}
    assert_same_figures(oracle.summary(truth, release, errors=True)["errors"], want)


def test_it_scores_a_group_that_the_release_lacks_against_zeros():
    table = {("x", 1): {"a": 5}}
    summary = oracle.grouped_summary({1: table, 2: table}, {1: table}, by="epsilon")
    groups = [{"by": {"epsilon": 1}, "score": 1.0}, {"by": {"epsilon": 2}, "score": 0.0}]
    assert_same_figures(summary, {"rows": 2, "score": 0.5, "groups": groups})
