"""What runs inside a fresh process. Nothing heavy is imported before the cores are pinned and the clock is started."""

import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

# Arithmetic on packed doubles, as x86 and Arm spell it.
PACKED = re.compile(r"(?m)^\s*(v?(add|sub|mul|div|min|max|sqrt|fn?m(add|sub)\d+)pd\s|f(add|sub|mul|div|mla)\b.*\.2d)")


def status_bytes(pid: int, field: str) -> int:
    """A memory figure of a process, or 0 once it has ended."""
    try:
        found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(found[1]) * 1024 if found else 0


def measure(jobs: list[dict[str, Any]], cores: int) -> dict[str, Any]:
    """Run the jobs, and time the last."""
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import fastscore as fs

    for job in jobs:
        command = getattr(fs, job.pop("command", "score"))
        wall, cpu, caller = time.perf_counter(), time.process_time(), time.thread_time()
        summary = command(job.pop("truth"), job.pop("release"), **job).summary
    return {
        "seconds": time.perf_counter() - wall,
        "caller_cpu_seconds": time.thread_time() - caller,
        "cpu_seconds": time.process_time() - cpu,
        # Not ru_maxrss, which a process inherits from a large parent.
        "resident": status_bytes(os.getpid(), "VmHWM"),
        **{name: summary.get(name) for name in ("rows", "categories", "score")},
    }


def scatter_points(data: str, release: str) -> dict[str, Any]:
    """Judge a release of a scatterplot, after a small job that loads the libraries."""
    from fastscore import scatter

    for truth in (release, data):
        start = time.perf_counter()
        study = scatter(truth, x="x", y="y", release=release, measures=[])
    return {
        "seconds": time.perf_counter() - start,
        "resident": status_bytes(os.getpid(), "VmHWM"),
        "points": study.summary["points"],
        "shades": study.plots["truth"][-1].to_list(),
    }


def compile_cold(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Run two jobs on an empty cache, and read the assembly, which Numba has only for what it has just compiled."""
    start = time.perf_counter()
    from numba.core.event import install_recorder

    with install_recorder("numba:compile") as first_events:
        measure([first], 0)
    seconds = time.perf_counter() - start
    with install_recorder("numba:compile") as second_events:
        measure([second], 0)

    from fastscore.kernels.dense import score_columns

    assembly = "\n".join(score_columns.inspect_asm().values())  # type: ignore[attr-defined]
    return {
        "seconds": seconds,
        "compiled": [sum(event.is_start for _, event in events.buffer) for events in (first_events, second_events)],
        "packed_instructions": len(PACKED.findall(assembly)),
        "register_bits": 512 if "%zmm" in assembly else 256 if "%ymm" in assembly else 128,
    }


if __name__ == "__main__":
    json.dump(globals()[sys.argv[1]](**json.loads(sys.argv[2])), sys.stdout)
