"""Run a job in a fresh process, and watch its memory from outside."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from benchmarks.harness.probes import measure, status_bytes
from benchmarks.report.figures import GB
from benchmarks.workloads.store import Pair

PROJECT = Path(__file__).parents[2]
SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Run:
    """What one job cost. The times leave out the start of the process; the memory does not."""

    rows: int
    categories: int
    score: float
    seconds: float
    cpu_seconds: float
    caller_cpu_seconds: float
    resident_gb: float
    anonymous_gb: float


def keywords(pair: Pair, out: Path, **options: Any) -> dict[str, Any]:
    """The arguments of `fastscore.score`, in a form that can go to another process."""
    paths = {**pair.sides, "out": out, "tmp": out.parent}
    return {**{name: str(path) for name, path in paths.items()}, **pair.options, **options}


def probe(name: str, arguments: dict[str, Any], environment: dict[str, str] | None = None) -> tuple[Any, int]:
    """Call a function of `probes` in a new process. Returns its answer, and the peak of anonymous bytes."""
    command = [sys.executable, "-m", "benchmarks.harness.probes", name, json.dumps(arguments)]
    peak = 0
    with TemporaryFile() as answer:
        with subprocess.Popen(command, stdout=answer, cwd=PROJECT, env=os.environ | (environment or {})) as child:
            while child.poll() is None:
                peak = max(peak, status_bytes(child.pid, "RssAnon"))
                time.sleep(SAMPLE_SECONDS)
        if child.returncode:
            raise RuntimeError(f"the probe {name} ended with status {child.returncode}")
        answer.seek(0)
        return json.load(answer), peak


def run_fresh(pair: Pair, folder: Path, *, warm_up: Pair | None = None, cores: int = 0, **options: Any) -> Run:
    """Score a pair, after a small one that loads the libraries if given, and pinned to some cores if given."""
    out, environment = folder / "fresh", {}
    out.mkdir()
    if cores:
        options["threads"], environment["POLARS_MAX_THREADS"] = cores, str(cores)
    jobs = [keywords(own, out / str(index), **options) for index, own in enumerate((warm_up, pair)) if own]
    answer, anonymous = probe("measure", {"jobs": jobs, "cores": cores}, environment)
    shutil.rmtree(out)
    return Run(resident_gb=answer.pop("resident") / GB, anonymous_gb=anonymous / GB, **answer)


def run_here(pair: Pair, folder: Path, *, warm_up: Pair | None = None, **options: Any) -> Run:
    """Stand in for `run_fresh` at the tiny scale, where starting processes would take most of the time."""
    answer = measure([keywords(pair, folder / "here", **options)], cores=0)
    anonymous = status_bytes(os.getpid(), "RssAnon")
    return Run(resident_gb=answer.pop("resident") / GB, anonymous_gb=anonymous / GB, **answer)
