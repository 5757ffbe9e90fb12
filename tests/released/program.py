"""A user's program and stored files, and what comes of them.

`python -m tests.released.program COMMIT` has the installed fastscore write a folder of them, named for its commit.
Such a folder is never changed afterwards.
"""

import inspect
import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
import typer

import fastscore as fs
from fastscore.cli.main import app

HERE = Path(__file__).parent
KEYS = {"map_keys": "area", "time_keys": "day"}
TABLES = ["rows", "by_map", "by_time", "by_category", "by_category_time"]
MORE_TABLES = ["map_series", "category_series", "by_size"]
RESULTS = {
    "plain": ("truth.csv", "release.csv", KEYS),
    "grouped": (
        "truth.csv",
        "stacked.csv",
        KEYS | {"by": "epsilon", "errors": True, "trend_window": 2, "gate": ["score>=0.7", "by_map.score>=0.3"]},
    ),
    "records": ("people.csv", "sample.csv", {"map_keys": "area", "category": ["sex", "age"], "metric": "pie-chart"}),
}
JOBS = """\
[defaults]
truth = "truth.csv"
release = "tonight.csv"
map = "area"
time = "day"

[[job]]
name = "defaults"

[[job]]
name = "tuned"
threshold = 0.1
errors = true
size_classes = [5, 50]
separator = ","
gate = "score>=0.2"
"""
MECHANISMS = ["laplace", "geometric", "kdtree", "privelet", "ahp", "agrid", "dawa"]
PROSE = {"fastscore_version", "warnings", "notice", "advice"}


def plain(value):
    """As JSON holds it, without the sentences, which may change."""
    if isinstance(value, pl.LazyFrame):
        value = value.collect()
        value = value.sort(value.columns[:3])
    if isinstance(value, pl.DataFrame):
        types = {name: str(dtype) for name, dtype in value.schema.items()}
        return {"types": types, "columns": value.cast({pl.Date: pl.String}).to_dict(as_series=False)}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items() if name not in PROSE}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def contents(result):
    tables = TABLES + MORE_TABLES * bool(result.summary["groups"])
    return {"summary": result.summary, "passed": result.passed} | {name: getattr(result, name) for name in tables}


def simulated(truth, **options):
    fs.privatize(truth, "simulated.csv", epsilon=1, seed=1, overwrite=True, **options)
    return pl.read_csv("simulated.csv").sort(pl.all())


def run_program():
    from fastscore.report.html.page import destination, render, save
    from fastscore.visual.utility import LEVEL_CUTS, LEVELS

    grid = np.random.default_rng(0).poisson(3, (16, 16)).astype(float)
    frame = pl.LazyFrame({"a": [36], "b": [41], "x": [40], "y": [49]})
    return {
        "scored": {name: contents(fs.score(*tables, **options)) for name, (*tables, options) in RESULTS.items()},
        "arrays": fs.score_arrays([[36, 41, 0]], [[40, 43, 6]], bins=5),
        "expression": frame.with_columns(fs.row_score(["a", "b"], ["x", "y"])),
        "explain": fs.explain("truth.csv", "release.csv", **KEYS),
        "mechanisms": {name: getattr(fs.mechanisms, name)(grid, 0.5, seed=1)[0, :3] for name in MECHANISMS},
        "privatize": [simulated("truth.csv", **KEYS), simulated("people.csv", map_keys="area", category="sex,age")],
        "sweep": fs.sweep("truth.csv", **KEYS, epsilon=[1], repeats=2, seed=1).summary["results"],
        "visual": [fs.visual.utility(grid, grid.T), list(LEVELS), [float(cut) for cut in LEVEL_CUTS]],
        "page": [callable(function) for function in (destination, render, save)],
    }


def open_stored():
    found = {name: contents(fs.load(name)) for name in RESULTS}
    for name, (*tables, options) in RESULTS.items():
        found[name]["change"] = fs.diff(name, fs.score(*tables, **options))["figures"]["score"]["change"]
        found[name]["report"] = "<html" in fs.build_report(name, history="jobs-history").html
    shutil.copy("truth.csv", "tonight.csv")
    found["batch"] = [(job.verdict, job.change) for job in fs.score_batch("jobs.toml").jobs]
    found["ratings"] = fs.ratings(["scatter"], ["rater.json"]).summary
    return found


def public_names():
    commands = typer.main.get_command(app).commands
    names = {f"{name} {flag}" for name, command in commands.items() for own in command.params for flag in own.opts}
    names |= {f"{name} --help" for name in commands}
    for module in (fs, fs.mechanisms, fs.visual):
        for name in module.__all__:
            thing = getattr(module, name)
            names.add(f"{module.__name__}.{name}")
            if inspect.isclass(thing):
                members = [*dir(thing), *getattr(thing, "__annotations__", ())]
                names |= {f"{name}.{member}" for member in members if member[0] != "_"}
    return sorted(names)


def observe():
    """It changes the current folder, which should be a copy."""
    return json.loads(json.dumps(plain({"program": run_program(), "stored": open_stored()})))


def freeze(folder):
    folder.mkdir()
    os.chdir(folder)
    rng = np.random.default_rng(0)
    keys = {"area": ["01", "north", "Zürich"] * 3, "day": np.repeat(["2020-01-31", "2020-02-01", "2020-02-02"], 3)}
    pl.DataFrame(keys | {kind: rng.integers(0, 60, 9) for kind in ("theft", "fire", "score")}).write_csv("truth.csv")
    people = pl.DataFrame({"area": rng.integers(3, size=60), "sex": rng.choice(["f", "m"], 60), "age": [9, 40] * 30})
    people.write_csv("people.csv")
    people.head(40).write_csv("sample.csv")
    for name, epsilon in {"release.csv": 0.5, "tonight.csv": 0.5, "stacked.csv": [0.1, 4]}.items():
        fs.privatize("truth.csv", name, **KEYS, epsilon=epsilon, round=True, seed=1)
    for name, (*tables, options) in RESULTS.items():
        fs.score(*tables, **options, out=name)
    Path("jobs.toml").write_text(JOBS)
    fs.score_batch("jobs.toml")
    points = pl.DataFrame({"x": rng.normal(size=300), "y": rng.normal(size=300)})
    design = {"mechanism": "laplace", "epsilon": [0.05, 0.5, 5], "grid": 16, "repeats": 1, "seed": 1}
    plots = fs.scatter(points, x="x", y="y", **design, out="scatter").plots["plot"]
    answers = [{"plot": plot, "task": "clusters", "rating": at % 4} for at, plot in enumerate(plots)]  # Made up.
    rater = {"kind": "fastscore ratings", "format_version": 1, "rater": "rater", "ratings": answers}
    Path("rater.json").write_text(json.dumps(rater))
    for large in ("scatter/report.html", "scatter/plot.png", "scatter/plot.svg", "jobs-junit.xml"):
        os.remove(large)
    shutil.rmtree("jobs-results")
    with tempfile.TemporaryDirectory() as scratch, chdir(shutil.copytree(folder, Path(scratch, "copy"))):
        expected = observe() | {"names": public_names()}
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    freeze(HERE.resolve() / sys.argv[1])
