"""The stored findings, from which the page is made."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.report.figures import Figure, Target, Timing
from benchmarks.report.origin import Origin


@dataclass(frozen=True)
class Finding:
    """A figure, with the benchmark that measured it and the table that shows it."""

    benchmark: str
    table: str
    figure: Figure
    origin: Origin


def merged(stored: list[Finding], new: list[Finding], benchmarks: Iterable[str]) -> list[Finding]:
    """Return each benchmark's latest findings, in the order given. Those of any other benchmark are dropped."""
    latest = []
    for benchmark in benchmarks:
        measured = [finding for finding in new if finding.benchmark == benchmark]
        latest += measured or [finding for finding in stored if finding.benchmark == benchmark]
    return latest


def _finding(fields: dict[str, Any]) -> Finding:
    figure = fields["figure"]
    peer = Timing(**figure["peer"]) if figure["peer"] else None
    target = Target(**figure["target"]) if figure["target"] else None
    figure = Figure(**figure | {"peer": peer, "target": target})
    return Finding(fields["benchmark"], fields["table"], figure, Origin(**fields["origin"]))


def read(path: Path) -> list[Finding]:
    """Read a file of findings, if there is one."""
    if not path.exists():
        return []
    return [_finding(json.loads(line)) for line in path.read_text(encoding="utf-8").splitlines()]


def write(findings: list[Finding], path: Path) -> None:
    """Write a line for each finding, so that a partial run changes only its own lines."""
    lines = (json.dumps(asdict(finding), ensure_ascii=False) + "\n" for finding in findings)
    path.write_text("".join(lines), encoding="utf-8")
