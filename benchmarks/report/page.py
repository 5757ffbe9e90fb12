"""The performance page."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.report import chart
from benchmarks.report.figures import GB, Findings, Point
from benchmarks.report.tables import table, verdict
from benchmarks.workloads.store import FULL, Scale
from fastscore.core import machine

INTRODUCTION = """\
# Performance

`scripts/benchmark` measures everything here and rewrites this page. `scripts/benchmark -k EXPR` runs a part and only
prints it, and `scripts/benchmark --prepare` makes the tables ahead of time. It needs Linux."""

METHOD = """\
## Method

- **The job.** Unless a section says otherwise, fastscore does its whole default job, from files to a new result folder:
  row scores, confusion counts, trends and every table. The folder is removed outside the timing.
- **The tables** are seeded, and cached in `benchmarks/.data`. A wide one has Int32 counts with Zipf shares (exponent
  1.1) and log-normal row totals (median 250, sigma 1), keyed by an integer area and a month from 1 to 12. The release
  adds Laplace noise of scale 2, rounded and clipped at 0. Files are zstd Parquet, as Polars' `sink_parquet` writes it
  by default. The tables of 10M and 100M rows repeat the counts of the 1M and 6M ones under fresh keys.
- **Time** is the wall time of the best of {rounds} rounds, for both sides. They take turns within each round, so that a
  noisy spell falls on both. Files are in the page cache and kernels are compiled. Trust the ratios over the seconds.
- **Decoding** is the fastest of several ways to decode both sides and discard them: Polars batches on two threads,
  Polars slices on a thread pool (for CSV, whole files), and PyArrow. The tables name the one that won.
- **Memory** is that of a fresh process, interpreter included, in one run. *Resident* is the kernel's high-water mark,
  and includes pages of mapped files, which the kernel can drop. *Anonymous* leaves those out, and is sampled every
  5 ms. A GB is 10⁹ bytes."""


def hardware() -> str:
    """The machine and the libraries."""
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpu)
    vectors = next((name for name in ("avx512f", "avx2", "sve", "asimd") if name in cpu.split()), "not known")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("polars", "numba", "pyarrow", "duckdb", "scipy"))
    return (
        f"## Hardware\n\n{model[1] if model else platform.machine()}, {machine.cores()} cores"
        f"{' of a virtual machine' if 'hypervisor' in cpu else ''}, vector extension {vectors}, "
        f"{machine.memory() / GB:.0f} GB of memory.\n"
        f"{platform.system()}, Python {platform.python_version()}, {libraries}."
    )


def write(findings: Findings, scale: Scale, path: Path) -> None:
    """Write the page, and its charts beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    blocks = [INTRODUCTION]
    if scale != FULL:
        blocks.append(f"**This run used tables about {scale.divisor:,} times too small. Its figures mean nothing.**")
    blocks.append(verdict(findings))
    for section, entries in sorted(findings.items()):
        blocks += [f"## {section.title}", section.note, table(entries)]
        if points := [entry for entry in entries if isinstance(entry, Point)]:
            image = path.with_name(f"{path.stem}-{re.sub('[^a-z0-9]+', '-', section.title.lower())}.svg")
            chart.draw(points, image)
            blocks.append(f"![Time and memory against rows]({image.name})")
    blocks += [METHOD.format(rounds=scale.rounds), hardware()]
    path.write_text("\n\n".join(filter(None, blocks)) + "\n", encoding="utf-8")
