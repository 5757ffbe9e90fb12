"""Ways to build tables, run the command and compare figures."""

import json
import math
import numbers
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
COMMAND = [sys.executable, "-m", "fastscore"]
KEYS = {"map_keys": "area", "time_keys": "month"}
KEY_FLAGS = ["--map", "area", "--time", "month"]


def differences(got, want, tolerance, path=""):
    if isinstance(want, dict) and isinstance(got, dict):
        for key, item in want.items():
            yield from differences(got.get(key, "<absent>"), item, tolerance, f"{path}.{key}")
    elif isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        for i, pair in enumerate(zip(got, want, strict=True)):
            yield from differences(*pair, tolerance, f"{path}.{i}")
    elif isinstance(want, float) and isinstance(got, numbers.Real):
        if not math.isclose(got, want, rel_tol=tolerance, abs_tol=tolerance):
            yield f"{path}: got {got!r}, want {want!r}"
    elif got != want:
        yield f"{path}: got {got!r}, want {want!r}"


def assert_same_figures(got, want, tolerance=1e-7):
    """Every field of `want` is in `got`: floats to the tolerance, the rest exactly. `got` may hold more."""
    __tracebackhide__ = True
    found = list(differences(got, want, tolerance))
    assert not found, "\n".join(found[:20])


def figures(summary):
    """A summary without the fields that describe the run."""
    return {
        name: value for name, value in summary.items() if name not in {"settings", "keys", "warnings", "warning_codes"}
    }


def keyed(table, *keys):
    """A result table as {key: figures}, which is how the oracle gives it."""
    lines = table.collect().to_dicts()
    found = {line.pop(keys[0]) if len(keys) == 1 else tuple(line.pop(key) for key in keys): line for line in lines}
    assert len(found) == len(lines), "a key is repeated"
    return found


def assert_same_table(got, want, tolerance=1e-7):
    __tracebackhide__ = True
    assert got.keys() == want.keys()
    assert_same_figures(got, want, tolerance)


def wide(table, dtype=None):
    """An oracle table as a wide frame with the keys `area` and, where it has time, `month`."""
    categories = list(dict.fromkeys(category for cells in table.values() for category in cells))
    keys = {"area": [area for area, _ in table], "month": [month for _, month in table]}
    if None in keys["month"]:
        del keys["month"]
    counts = [
        pl.Series(category, [cells.get(category, 0) for cells in table.values()], dtype, strict=False)
        for category in categories
    ]
    return pl.DataFrame(keys).with_columns(counts)


def noisy_pair(areas=4, months=6, categories=5, seed=0):
    """A truth with skewed shares, and a release of it with noise and negatives, as oracle tables."""
    rng = np.random.default_rng(seed)
    names = [f"kind{i}" for i in range(categories)]
    shares = 1 / np.arange(1, categories + 1) ** 1.5
    truth, release = {}, {}
    for area in range(areas):
        for month in range(1, months + 1):
            counts = rng.poisson(shares * rng.lognormal(3, 1))
            noise = rng.laplace(0, 2, categories).round().astype(int)
            truth[f"area{area:04}", month] = dict(zip(names, counts.tolist(), strict=True))
            release[f"area{area:04}", month] = dict(zip(names, (counts + noise).tolist(), strict=True))
    return truth, release


def write_pair(folder, truth, release):
    """Two oracle tables as CSV files; returns their paths."""
    paths = folder / "truth.csv", folder / "release.csv"
    for table, path in zip((truth, release), paths, strict=True):
        wide(table).write_csv(path)
    return paths


def environment(**changes):
    """For a child process: this checkout's package, and none of the caller's terminal settings."""
    unset = {"COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"}
    return (
        {name: value for name, value in os.environ.items() if name not in unset} | {"PYTHONPATH": str(ROOT)} | changes
    )


def run_cli(*args, cwd=None, env=None, **options):
    """Run `fastscore ARGS` in a process of its own. The `cli` fixture is quicker where that does not matter."""
    return subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        env=environment(**env or {}),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
        **options,
    )


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def arc(seed=0, spread=0.04):
    """5,000 points around y = x³, within the unit square."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=5000)
    return pl.DataFrame({"x": x, "y": (x**3 + rng.normal(0, spread, 5000)).clip(0, 1)})
