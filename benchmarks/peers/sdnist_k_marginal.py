"""SDNist's own k-marginal scores. It runs in an environment of its own, made on first use."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

REQUIREMENT = "sdnist==2.4"  # It pins libraries that have no builds for a Python after 3.11.


def run_apart(home: Path, truth: Path, release: Path, map_column: str) -> dict[str, Any]:
    """The seconds that reading and scoring took, both headlines, and each map segment's score."""
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", REQUIREMENT], check=True)
        (home / "ready").touch()
    return json.loads(subprocess.check_output([python, "-I", __file__, truth, release, map_column]))


if __name__ == "__main__":
    import pandas as pd
    import sdnist.report  # noqa: F401 - The next import is circular without this one.
    from sdnist.metrics.kmarginal import KMarginal

    *paths, map_column = sys.argv[1:]
    start = time.perf_counter()
    sides = [pd.read_parquet(path) for path in paths]
    found = {"k_marginal": KMarginal(*sides).compute_score()}
    # It knows a map column by this name only.
    by_map = KMarginal(*(side.rename(columns={map_column: "PUMA"}) for side in sides), ["PUMA"])
    found |= {"k_marginal_by_map": by_map.compute_score(), "segments": by_map.scores.sort_index().tolist()}
    print(json.dumps(found | {"seconds": time.perf_counter() - start}))
