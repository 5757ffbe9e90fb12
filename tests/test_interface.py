"""The public functions as an editor, a type checker and a reader of their examples meet them."""

import doctest
import inspect
import json
import subprocess
import sys
import types
import typing
from pathlib import Path

import polars as pl
import pytest

import fastscore as fs
from fastscore.core import keywords
from fastscore.core.settings import Columns, Measures, Metric, Reading, Resources
from fastscore.core.settings import keywords as declared
from fastscore.studies import privatizing
from fastscore.studies.inference import study as inference
from fastscore.studies.scatter import study as scatter
from fastscore.studies.sweep import study as sweep
from fastscore.tabulations.marginals import kind as marginals
from fastscore.tabulations.tabulate import kind as tabulate
from tests.helpers import KEYS, ROOT, noisy_pair, wide, write_pair

FUNCTIONS = [own for name in fs.__all__ if inspect.isfunction(own := getattr(fs, name))]


OF_ARRAYS = [
    own
    for home in (fs.mechanisms, fs.visual)
    for name in home.__all__
    if inspect.isfunction(own := getattr(home, name))
]


@pytest.mark.parametrize("function", FUNCTIONS + OF_ARRAYS, ids=lambda function: function.__name__)
def test_its_example_runs(function, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    names = {"fs": fs, "pl": pl, "json": json, "Path": Path} | function.__globals__
    (example,) = doctest.DocTestFinder().find(function, globs=names)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried
    assert not failed


@pytest.mark.parametrize(
    ("typed", "accepted"),
    [
        (keywords.MetricKeywords, declared(Metric)),
        (keywords.CheckKeywords, [*declared(Columns, Reading, Resources), "quiet"]),
        (keywords.ExplainKeywords, [*declared(Columns, Reading, Resources, Metric, Measures), "quiet", "config"]),
        (keywords.PrivatizeKeywords, set(privatizing.KEYWORDS) - {"out"}),
        (keywords.TabulateKeywords, tabulate.KIND.keywords),
        (keywords.MarginalsKeywords, marginals.KIND.keywords),
        (keywords.SweepKeywords, sweep.KEYWORDS),
        (keywords.ScatterKeywords, scatter.KEYWORDS),
        (keywords.InferenceKeywords, inference.KEYWORDS),
    ],
)
def test_the_typed_keywords_are_those_that_are_accepted(typed, accepted):
    assert set(typed.__annotations__) == set(accepted) - {"json"}


def test_each_function_of_a_command_takes_quiet_and_returns_an_exported_type():
    exported = [getattr(fs, name) for name in fs.__all__]
    for function in set(FUNCTIONS) - {fs.load, fs.history, fs.score_arrays, fs.row_score}:
        hints = typing.get_type_hints(function)
        assert "quiet" in (typing.get_args(hints["options"])[0].__annotations__ if "options" in hints else hints)
        assert hints["return"] in exported


def conforms(value, kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind)
        has_keys = isinstance(value, dict) and kind.__required_keys__ <= value.keys() <= hints.keys()
        return has_keys and all(conforms(value[name], hints[name]) for name in value)
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, own) for own in arguments)
    if origin:
        return isinstance(value, origin) and all(
            conforms(item, arguments[-1]) for item in (value.values() if origin is dict else value)
        )
    return isinstance(value, int | float if kind is float else kind)


def test_results_have_the_types_that_they_promise(tmp_path):
    truth, release = map(wide, noisy_pair())
    options = KEYS | {"by": "run", "errors": True, "gate": ["score>=1", "by_map.score>=1"]}
    a, b = (fs.score(truth, table.with_columns(run=1), **options) for table in (release, truth))
    assert conforms(a.summary, fs.Summary)
    assert not conforms(a.summary | {"rows": "many"}, fs.Summary)
    assert conforms(fs.diff(a, b), fs.Comparison)
    assert conforms(fs.explain(truth, release, **KEYS), fs.Explanation)
    assert conforms(fs.privatize(truth, tmp_path / "out.csv", **KEYS, epsilon=1), fs.Privatized)
    assert conforms(fs.check(*write_pair(tmp_path, *noisy_pair()), quiet=True), fs.Findings)


SCRIPT = """
import polars as pl

import fastscore as fs

result = fs.score(pl.DataFrame(), "release.csv", map_keys=["a"])
rows: int = result.summary["rows"]
fs.sweep(pl.LazyFrame(), map_keys="a", epsilon=[0.5, 1], threshold=[0, 0.1], quiet=True)
fs.sweep("truth.csv", map_keys="a", epsilom=1)  # wrong
fs.scatter("points.csv", x="a", y="b", repeats="5")  # wrong
fs.score_arrays([[1]], [[1]], treshold=0.1)  # wrong
result.summary["scor"]  # wrong
fs.explane("truth.csv", "release.csv")  # wrong
"""


def test_mypy_rejects_misspelt_keywords_and_nothing_else(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "--no-error-summary", script]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    faulted = {int(line.split(":")[1]) for line in said.splitlines() if ": error:" in line}
    assert faulted == {number for number, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}, said
