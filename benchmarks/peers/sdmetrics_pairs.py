"""SDMetrics' own similarity of every pair of columns. It runs in an environment of its own, made on first use."""

import json
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path

REQUIREMENTS = ["sdmetrics==0.32.0", "pyarrow"]


def installed_in(home: Path) -> Path:
    """The Python of an environment that has SDMetrics."""
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
        (home / "ready").touch()
    return python


def run_apart(home: Path, truth: Path, release: Path) -> tuple[float, dict[str, float]]:
    """The seconds that reading and measuring took, and each pair's total variation distance."""
    seconds, distances = json.loads(subprocess.check_output([installed_in(home), "-I", __file__, truth, release]))
    return seconds, distances


if __name__ == "__main__":
    import pandas as pd
    from sdmetrics.column_pairs import ContingencySimilarity

    start = time.perf_counter()
    real, synthetic = map(pd.read_parquet, sys.argv[1:])
    pairs = map(list, combinations(real.columns, 2))
    found = {"+".join(pair): 1 - ContingencySimilarity.compute(real[pair], synthetic[pair]) for pair in pairs}
    print(json.dumps([time.perf_counter() - start, found]))
