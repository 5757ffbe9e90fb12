"""Findings as Markdown tables, padded so that they also read well in a terminal."""

from collections.abc import Mapping

from benchmarks.report.figures import Figure
from benchmarks.report.findings import Finding
from benchmarks.report.origin import Origin

FORMATS = {
    "s": "{:,.2f} s",
    "GB": "{:.2f} GB",
    "MB": "{:.1f} MB",
    "B": "{:.2f} B",
    "x": "{:,.2f}×",
    "%": "{:.1f}%",
    "": "{:,.0f}",
}
Line = dict[str, str]


def _amount(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        return f"{value * 1000:.3g} ms"
    return FORMATS[unit].format(value)


def _target(figure: Figure) -> str:
    if not figure.target:
        return ""
    unit = "x" if figure.peer else figure.unit
    suffix = FORMATS[unit].partition("}")[2]
    return f"{'≥' if figure.target.is_floor else '≤'} {figure.target.bound:g}{suffix}"


def _line(figure: Figure) -> Line:
    line = {"Figure": figure.name, "fastscore": _amount(figure.value, figure.unit), "Peer": "", "Ratio": ""}
    if figure.peer:
        line["Peer"] = f"{_amount(figure.peer.seconds, 's')}, {figure.peer.name}"
        line["Ratio"] = f"{_amount(figure.judged, 'x')} {'as fast' if figure.is_speedup else 'the time'}"
    verdict = "**missed**" if figure.missed else "met"
    line["Target"] = f"{_target(figure)}, {verdict}" if figure.target else ""
    return line


def _cell(figure: Figure) -> str:
    amount = _amount(figure.value, figure.unit)
    if figure.missed:
        return f"**{amount}, missed** ({_target(figure)})"
    return f"{amount} ({_target(figure)})" if figure.target else amount


def _grid(findings: list[Finding], letters: Mapping[Origin, str]) -> list[Line]:
    """Return a line for each name, with a cell for each of its figures."""
    columns = dict.fromkeys((finding.figure.column for finding in findings), "")
    lines = []
    for name in dict.fromkeys(finding.figure.name for finding in findings):
        in_line = [finding for finding in findings if finding.figure.name == name]
        cells = {finding.figure.column: _cell(finding.figure) for finding in in_line}
        runs = sorted({letters[finding.origin] for finding in in_line})
        lines.append({"Job": name, **columns, **cells, "Run": ", ".join(runs)})
    return lines


def markdown(lines: list[Line]) -> str:
    """Lay out lines that have the same keys, without the columns that are empty."""
    columns = []
    for title in lines[0]:
        texts = [line[title] for line in lines]
        if any(texts):
            width = max(len(text) for text in (title, *texts))
            columns.append([text.ljust(width) for text in (title, "-" * width, *texts)])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def table(findings: list[Finding], letters: Mapping[Origin, str]) -> str:
    """Lay out one table's findings, and name their run: once if they share it, and otherwise on each line."""
    if not findings:
        return "These figures have not been measured yet."
    if findings[0].figure.column:
        lines = _grid(findings, letters)
    else:
        lines = [_line(finding.figure) | {"Run": letters[finding.origin]} for finding in findings]
    if len({finding.origin for finding in findings}) > 1:
        return markdown(lines)
    return f"{markdown([line | {'Run': ''} for line in lines])}\n\nMeasured in run {lines[0]['Run']}."


def verdict(findings: list[Finding]) -> str:
    """Say how many targets are met."""
    targeted = [finding.figure for finding in findings if finding.figure.target]
    met = [figure for figure in targeted if not figure.missed]
    return f"{len(met)} of {len(targeted)} targets are met."
