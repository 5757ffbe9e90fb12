"""A user's program against the release that added `tabulate`, `marginals` and dated histories.

It runs in a copy of the folder `d5f705f`, whose `expected.json` holds what it gave then.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl

import fastscore as fs
from fastscore.cli.main import main
from tests.released.program import MECHANISMS, PROSE, contents

FLIGHTS = {"map_keys": "dest", "time_keys": "month"}
GROUPED = {"by": "epsilon", "errors": True, "trend_window": 6, "gate": ["score>=0.7", "by_map.score>=0.3"]}
RECORDS = {"map_keys": "education", "category": ["income", "vote"], "metric": "pie-chart"}
RESULTS = {
    "plain": ("truth.csv", "release.csv", FLIGHTS),
    "grouped": ("truth.csv", "stacked.csv", FLIGHTS | GROUPED),
    "records": ("survey.csv", "half.csv", RECORDS),
}
LEVELS = {
    "level": ["leaning", "pair=leaning,education"],
    "table": ["vote", "age_vote=age,vote"],
    "cut": "age=35,55",
    "gate": "by_area[level=all,table=total].max_abs_error<=5000",
}
SHAPES = {"map_keys": "education", "categorical": "age", "way": [1, 2, 3], "gate": "k_marginal>=500"}
TABULATIONS = {
    "levels": (fs.tabulate, ["by_table", "by_cell", "by_size", "by_area"], LEVELS),
    "shapes": (fs.marginals, ["by_marginal", "by_map"], SHAPES),
}


def plain(value):
    """As JSON holds it, with only the first lines of each table, and without the sentences, which may change."""
    if isinstance(value, pl.LazyFrame):
        value = value.collect()
        value = value.sort(value.columns[:3]).cast({pl.Date: pl.String})
    if isinstance(value, pl.DataFrame):
        types = {name: str(dtype) for name, dtype in value.schema.items()}
        return {"height": value.height, "types": types, "head": value.head(40).to_dict(as_series=False)}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items() if name not in PROSE}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def run_program():
    from fastscore.visual.utility import LEVEL_CUTS, LEVELS

    grid = np.random.default_rng(0).poisson(3, (32, 32)).astype(float)
    noisy = fs.mechanisms.laplace(grid, 0.5, seed=1)
    frame = pl.LazyFrame({"a": [36], "b": [41], "x": [40], "y": [49]})
    changes = fs.diff("plain", "plain", top=3)
    rows = fs.score_arrays([[36, 41, 0]], [[40, 43, 6]], bins=5)
    model = {"predictors": "income,leaning", "response": "vote", "trees": 0}
    return {
        "score": {name: contents(fs.score(*tables, **options)) for name, (*tables, options) in RESULTS.items()},
        "arrays": [rows.score, rows.jsd, rows.mpp, rows.bp, rows.rcp],
        "expression": frame.with_columns(fs.row_score(["a", "b"], ["x", "y"])).collect(),
        "explain": fs.explain("truth.csv", "release.csv", row={"dest": "ATL", "month": 2}, **FLIGHTS),
        "diff": [changes["figures"]["score"], changes["by_map"]["count"]],
        "mechanisms": {name: getattr(fs.mechanisms, name)(grid, 0.5, seed=1)[0, :4] for name in MECHANISMS},
        "visual": [fs.visual.utility(grid, noisy), fs.visual.ms_ssim(grid, noisy), LEVELS, [*map(float, LEVEL_CUTS)]],
        "sweep": fs.sweep("truth.csv", **FLIGHTS, epsilon=[1, 4], repeats=2, seed=1, gate="score>=0.8").summary,
        "inference": fs.inference("survey.csv", **model, mechanism="cell", epsilon=1, repeats=2, seed=1).summary,
        "gate_exit": main(["score", "truth.csv", "release.csv", "--map=dest", "--time=month", "--gate=score>=0.8"]),
    }


def open_stored():
    found = {name: contents(fs.load(name)) for name in RESULTS}
    for name, (*tables, options) in RESULTS.items():
        found[name]["change"] = fs.diff(name, fs.score(*tables, **options))["figures"]["score"]["change"]
        found[name]["report"] = "<html" in fs.build_report(name).html
    pl.read_csv("stacked.csv").filter(epsilon=4).drop("epsilon").write_csv("tonight.csv")
    (job,) = fs.score_batch("nightly.toml").jobs
    page = fs.build_report("plain", history="nightly-history")
    found["batch"] = {"verdict": job.verdict, "change": job.change, "page": "<html" in page.html}
    found["ratings"] = fs.ratings(["scatter"], sorted(Path().glob("rater-*.json"))).summary
    return found


def tabulated(result, names):
    """These tables have more keys than `plain` sorts by."""
    return {"summary": result.summary} | {name: getattr(result, name).sort(pl.all()).collect() for name in names}


def use_what_it_added():
    found = {}
    for name, (command, tables, options) in TABULATIONS.items():
        found[name] = {
            "new": tabulated(command("survey.csv", "half.csv", **options), tables),
            "stored": tabulated(fs.load(name), tables),
            "report": "<html" in fs.build_report(name).html,
            "diff": main(["diff", name, name]),
        }
    shutil.copy("release.csv", "night-2024-03-04.csv")
    found["dated"] = [(job.verdict, job.change) for job in fs.score_batch("dated.toml", date="2024-03-04").jobs]
    found["history"] = fs.history("dated-history").select("name", pl.col("date").cast(str), "passed")
    grid = np.arange(16.0)
    found["gaussian"] = [
        fs.mechanisms.gaussian(grid, rho=0.1, seed=1),
        fs.mechanisms.discrete_gaussian(grid, 1.0, delta=1e-6, seed=1),
    ]
    fs.privatize("truth.csv", "cut.csv", **FLIGHTS, mechanism="discrete_gaussian", rho=0.5, release_threshold=3, seed=1)
    found["threshold"] = pl.read_csv("cut.csv")
    chosen = {"where": "month=2", "exclude": "dest=ATL", "errors": True, "drop_top": 5, "keep": "rows"}
    found["chosen"] = fs.score("truth.csv", "release.csv", **FLIGHTS, **chosen).summary
    return found


def observe():
    found = {"later": use_what_it_added(), "program": run_program(), "stored": open_stored()}
    return json.loads(json.dumps(plain(found)))
