"""The machine and the commit that measured a finding."""

import platform
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness.process import PROJECT
from benchmarks.report.figures import GB
from fastscore.core import machine

LIBRARIES = ("polars", "numba", "pyarrow", "duckdb", "scipy")


@dataclass(frozen=True)
class Origin:
    """Where a finding comes from."""

    commit: str
    machine: str
    software: str


def _git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=PROJECT, capture_output=True, text=True, check=False).stdout.strip()


def _commit() -> str:
    commit = _git("rev-parse", "--short", "HEAD") or "not known"
    return f"{commit}, with changes" if _git("status", "--porcelain", "--", "fastscore") else commit


def _machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpu)
    vectors = [name for name in ("avx512f", "avx2", "sve", "asimd") if name in cpu.split()]
    cores = f"{machine.cores()} {'virtual cores' if 'hypervisor' in cpu else 'cores'}"
    return ", ".join(
        [model[1] if model else platform.machine(), cores, *vectors[:1], f"{machine.memory() / GB:.0f} GB"]
    )


def here() -> Origin:
    """Describe this machine and this checkout."""
    libraries = (f"{name} {version(name)}" for name in LIBRARIES)
    return Origin(_commit(), _machine(), ", ".join([f"Python {platform.python_version()}", *libraries]))
