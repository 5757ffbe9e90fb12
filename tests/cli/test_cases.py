"""Acceptance cases with exact answers.

A case.json holds the arguments of `fastscore score` or of its `command`, run in its folder, and what must come
of them: `exit` (0 if absent), fields of the `summary`, and words that standard error `says` or that it `never_says`.
"""

import json

import numpy as np
import pytest

from tests.helpers import CASES, assert_same_figures, strict_json
from tests.rows import by_arrays, by_expression, by_tables


@pytest.mark.parametrize("path", sorted(CASES.glob("*/*/case.json")), ids=lambda path: "/".join(path.parts[-3:-1]))
def test_case(path, cli, monkeypatch):
    case = json.loads(path.read_text(encoding="utf-8"))
    monkeypatch.chdir(path.parent)
    run = cli(case.get("command", "score"), *case["args"], "--json")
    assert run.returncode == case.get("exit", 0), run.stderr
    for word in case.get("says", []):
        assert word.lower() in run.stderr.lower()
    for word in [*case.get("never_says", []), "traceback"]:
        assert word.lower() not in (run.stderr + run.stdout).lower()
    if "summary" in case:
        assert_same_figures(strict_json(run.stdout), case["summary"])


@pytest.mark.parametrize("scorer", [by_arrays, by_tables, by_expression])
@pytest.mark.slow
def test_reference_rows(scorer):
    for line in (CASES / "rows.jsonl").read_text().splitlines():
        want = json.loads(line)
        (got,) = scorer(np.array([want.pop("truth")]), np.array([want.pop("release")]), **want.pop("settings"))
        assert_same_figures({line: got}, {line: {"score": want["score"]} if scorer is by_expression else want})
