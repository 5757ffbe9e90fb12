"""Run the suite, judge the targets, and rewrite the performance page."""

import argparse
import importlib
import sys
from pathlib import Path

import pytest

from benchmarks.report import page
from benchmarks.report.figures import Findings
from benchmarks.report.tables import table, targeted, verdict
from benchmarks.workloads.store import DEFAULT_FOLDER, FULL, SCALES, WORKLOADS, Store

SUITE = Path(__file__).parent
PAGE = SUITE.parent / "docs" / "performance.md"
MISSED, BROKEN = 1, 2


class Collector:
    """A pytest plugin that gathers the figures of the benchmarks that pass their checks."""

    def __init__(self) -> None:
        self.findings: Findings = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Take what a benchmark recorded."""
        if report.when == "call" and report.passed:
            for section, entry in (value for name, value in report.user_properties if name == "finding"):
                self.findings.setdefault(section, []).append(entry)


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"Exit status: {MISSED} if a target is missed at full scale, {BROKEN} if a benchmark fails.",
    )
    parser.add_argument("--scale", choices=SCALES, default=FULL.name, help="a tiny run writes a page only with --out")
    parser.add_argument("-k", metavar="EXPR", help="run the benchmarks that match, as in pytest, and write no page")
    parser.add_argument("--out", metavar="PAGE", type=Path, help="the page to write (default: docs/performance.md)")
    parser.add_argument("--data", metavar="DIR", type=Path, default=DEFAULT_FOLDER, help="where to cache the tables")
    parser.add_argument("--prepare", action="store_true", help="make every table, and measure nothing")
    return parser.parse_args(argv)


def prepare(store: Store) -> None:
    """Make the tables of every workload that a benchmark file defines or imports."""
    for file in sorted(SUITE.glob("bench_*.py")):
        importlib.import_module(f"benchmarks.{file.stem}")
    for workload in WORKLOADS:
        size = sum(file.stat().st_size for file in store[workload].files)
        print(f"{workload.name}: {size / 1e6:,.0f} MB", flush=True)


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = parse(argv)
    scale = SCALES[arguments.scale]
    if arguments.prepare:
        prepare(Store(arguments.data, scale))
        return 0

    collector = Collector()
    options = [f"--scale={scale.name}", f"--data={arguments.data}", "-k", arguments.k or ""]
    status = pytest.main([str(SUITE), "-c", str(SUITE / "pytest.ini"), *options], plugins=[collector])
    findings = collector.findings
    for section, entries in sorted(findings.items()):
        print(f"\n{section.title}\n\n{table(entries)}")
    print(f"\n{verdict(findings)}")
    if status != pytest.ExitCode.OK:
        print("The suite did not pass, so no page was written.", file=sys.stderr)
        return BROKEN
    if not arguments.k and (arguments.out or scale == FULL):
        page.write(findings, scale, arguments.out or PAGE)
    return MISSED if scale == FULL and any(figure.missed for figure in targeted(findings)) else 0


if __name__ == "__main__":
    sys.exit(main())
