"""Run benchmarks, store their findings in place of their earlier ones, and rewrite the performance page."""

import argparse
import importlib
import sys
from pathlib import Path

import pytest

from benchmarks.report import findings, origin, page
from benchmarks.report.findings import Finding
from benchmarks.report.tables import verdict
from benchmarks.workloads.store import DEFAULT_FOLDER, FULL, SCALES, WORKLOADS, Store

SUITE = Path(__file__).parent
FINDINGS = SUITE / "findings.jsonl"
PAGE = SUITE.parent / "docs" / "performance.md"
MISSED, BROKEN = 1, 2


class Collector:
    """A pytest plugin that lists every benchmark, and gathers the figures of those that run and pass their checks."""

    def __init__(self) -> None:
        self.benchmarks: list[str] = []
        self.findings: list[Finding] = []
        self._origin = origin.here()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Note a benchmark, whether or not it is selected."""
        self.benchmarks.append(item.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Take what a benchmark recorded."""
        if report.when == "call" and report.passed:
            self.findings += [Finding(report.nodeid, *entry, self._origin) for entry in report.user_properties]


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"Exit status: {MISSED} if this run misses a target at full scale, {BROKEN} if a benchmark fails.",
    )
    parser.add_argument("--all", action="store_true", help="include the slow benchmarks")
    parser.add_argument("-k", metavar="EXPR", default="", help="run only the benchmarks that match, as in pytest")
    parser.add_argument("--scale", choices=SCALES, default=FULL.name, help="a tiny run is stored only with --out")
    parser.add_argument("--out", metavar="DIR", type=Path, help="keep the findings and the page here instead")
    parser.add_argument("--data", metavar="DIR", type=Path, default=DEFAULT_FOLDER, help="where to cache the tables")
    parser.add_argument("--prepare", metavar="WORKLOAD", nargs="*", help="only make these tables, or all of them")
    parser.add_argument("--page", action="store_true", help="only rewrite the page from the stored findings")
    return parser.parse_args(argv)


def prepare(store: Store, names: list[str]) -> int:
    """Make the tables of some workloads, or of all that the benchmarks define or import."""
    for file in sorted(SUITE.glob("bench_*.py")):
        importlib.import_module(f"benchmarks.{file.stem}")
    workloads = {workload.name: workload for workload in WORKLOADS}
    if unknown := set(names) - set(workloads):
        print(f"There is no workload {min(unknown)}. Choose from {', '.join(workloads)}.", file=sys.stderr)
        return BROKEN
    for name in names or workloads:
        size = sum(file.stat().st_size for file in store[workloads[name]].files)
        print(f"{name}: {size / 1e6:,.0f} MB", flush=True)
    return 0


def show(measured: list[Finding]) -> None:
    """Print the tables of this run."""
    tables = page.tables(measured)
    for name in dict.fromkeys(finding.table for finding in measured):
        print(f"\n{tables[name]}")
    print(f"\n{verdict(measured)}")


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = parse(argv)
    scale = SCALES[arguments.scale]
    if arguments.prepare is not None:
        return prepare(Store(arguments.data, scale), arguments.prepare)
    findings_path, page_path = FINDINGS, PAGE
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
        findings_path, page_path = arguments.out / FINDINGS.name, arguments.out / PAGE.name
    if arguments.page:
        page_path.write_text(page.render(findings.read(findings_path)), encoding="utf-8")
        return 0

    collector = Collector()
    options = [f"--scale={scale.name}", f"--data={arguments.data}", "-k", arguments.k]
    if not arguments.all:
        options += ["-m", "not slow"]
    status = pytest.main([str(SUITE), "-c", str(SUITE / "pytest.ini"), *options], plugins=[collector])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        print("No benchmark matches. The slow ones need --all.", file=sys.stderr)
        return BROKEN
    show(collector.findings)
    if collector.findings and (arguments.out or scale == FULL):
        latest = findings.merged(findings.read(findings_path), collector.findings, collector.benchmarks)
        findings.write(latest, findings_path)
        page_path.write_text(page.render(latest), encoding="utf-8")
    if status != pytest.ExitCode.OK:
        print("A benchmark failed or did not finish, so it keeps its earlier findings.", file=sys.stderr)
        return BROKEN
    return MISSED if scale == FULL and any(finding.figure.missed for finding in collector.findings) else 0


if __name__ == "__main__":
    sys.exit(main())
