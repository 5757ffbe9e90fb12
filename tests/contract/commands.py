"""Every command that reads tables, as the contract sees it. A new one joins with a line of COMMANDS.

Each is given two tables of people, with an `area`, a `kind` and an `amount`, and perhaps a `count` of each line.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
import typer

import fastscore as fs
from fastscore.cli.main import app
from fastscore.engine.cluster.in_process import InProcess

EDGES = "amount=9.7,20.1"
PLACES = {"map_keys": "area", "category": ["kind", "amount"], "cut": EDGES, "sum_duplicates": True}
MODEL = {"predictors": "area,kind", "response": "amount", "cut": "amount=20.1", "trees": 0}
PLOT = {"x": "amount", "y": "height", "grid": 16, "measures": "ks,apqe", "x_range": (0, 49.6), "y_range": (0, 1.6)}
# What describes a run, where another spelling of the same tables may rightly differ.
NO_FIGURES = {
    "settings",
    "keys",
    "warnings",
    "warning_codes",
    "level",
    "levels",
    "regressions",
    "respelt",
    "count_column",
}


class Outcome(NamedTuple):
    figures: dict
    warnings: list
    codes: list

    @property
    def said(self):
        return " ".join(self.warnings)


def _figures(found):
    if isinstance(found, dict):
        return {name: _figures(value) for name, value in found.items() if name not in NO_FIGURES}
    return [_figures(value) for value in found] if isinstance(found, list | tuple) else found


def _privatize(truth, _, **options):
    """The noise on a cell follows from its key, so the same truth gives the same release."""
    with TemporaryDirectory() as folder:
        made = fs.privatize(truth, out := Path(folder, "release.parquet"), epsilon=1e9, seed=0, round=True, **options)
        return {"counts": pl.read_parquet(out)[:, -1].sort().to_list(), "warnings": made["warnings"]}


def _explain(truth, release, **options):
    steps = fs.explain(truth, release, **options)
    return {name: steps[name] for name in ("score", "penalties", "warnings")}


def _sweep(truth, _, **options):
    summary = fs.sweep(truth, epsilon=1e9, repeats=1, seed=0, round=True, **options).summary
    return {name: summary[name] for name in ("rows", "categories", "warnings", "warning_codes")}


def _values(truth, release, **options):
    """Its release has to be cells, which `privatize` counts. The truth stays as it was given."""
    reading = {name: value for name, value in options.items() if name not in ("engine", "out", "value")}
    if "lookup" in reading and "area" in reading["lookup"].columns:  # The cells keep the key that it is joined on.
        reading |= {"map_keys": "area", "lookup": None}
    with TemporaryDirectory() as folder:
        cells = Path(folder, "release.parquet")
        made = fs.privatize(release, cells, epsilon=1e9, seed=0, round=True, sum_duplicates=True, **reading)
        pl.read_parquet(cells).filter(pl.col("count") > 0).with_columns(middle=20).write_parquet(cells)
        summary = fs.values(truth, cells, **options).summary
    return summary | {"warnings": [*summary["warnings"], *made["warnings"]], "warning_codes": None}


def _of_pair(function):
    return lambda truth, release, **options: function(truth, release, **options).summary


def _of_study(function):
    return lambda truth, release, **options: function(truth, release=release, **options).summary


class Command(NamedTuple):
    name: str
    call: Callable
    options: dict
    reads_keys: bool = True  # Whether it uses the area and the kind.
    has_release: bool = True
    sees_release_as_given: bool = True  # If not, the tests of its own folder have to try what only a release can show.

    @property
    def flags(self):
        return {flag for parameter in typer.main.get_command(app).commands[self.name].params for flag in parameter.opts}

    def __call__(self, truth, release, **options):
        summary = self.call(truth, release, **self.options | options)
        warnings = summary["warnings"]
        codes = summary.get("warning_codes") or [getattr(warning, "code", None) for warning in warnings]
        return Outcome(_figures(summary), warnings, list(filter(None, codes)))

    def on_cluster(self, truth, release, **options):
        """Run it on files, with each stage as pickled copies in two tasks."""
        with TemporaryDirectory() as folder:
            return self(truth, release, **options, engine=InProcess(slots=2), out=Path(folder, "out"))


COMMANDS = [
    Command("score", _of_pair(fs.score), PLACES | {"errors": True}),
    Command("explain", _explain, PLACES),
    Command("tabulate", _of_pair(fs.tabulate), {"level": "area", "table": ["kind", "amount"], "cut": EDGES}),
    Command("marginals", _of_pair(fs.marginals), {"map_keys": "area"}),
    Command(
        "values",
        _values,
        {"map_keys": "area", "category": "kind", "value": "count=count(),middle=median(amount)"},
        sees_release_as_given=False,
    ),
    Command("inference", _of_study(fs.inference), MODEL),
    Command("scatter", _of_study(fs.scatter), PLOT, reads_keys=False),
    Command("privatize", _privatize, PLACES, has_release=False),
    Command("sweep", _sweep, PLACES, has_release=False),
]
AREAS = ["01001", "01003", "44007"]
KINDS = ["alpha", "beta", "gamma"]


def people(seed, kinds=KINDS, size=3600):
    """Sorted, so that the first lines show little of a column. Some amounts lie exactly on an edge of the cut."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "area": rng.choice(AREAS, size),
            "kind": np.sort(rng.integers(len(kinds), size=size)),
            "amount": rng.integers(0, 497, size) / 10,
            "height": rng.integers(0, 17, size) / 10,
        }
    )
    return frame.with_columns(pl.col("amount", "height").round(1), kind=pl.Series(kinds).gather(frame["kind"]))
