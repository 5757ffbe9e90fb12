"""Figures as Markdown, padded so that it also reads well in a terminal."""

from benchmarks.report.figures import FORMATS, Figure, Findings, Point

HEADER = ["Figure", "fastscore", "Peer", "Ratio", "Target", "Verdict"]


def cells(figure: Figure) -> list[str]:
    """A figure's line."""
    peer = ratio = target = verdict = ""
    if figure.peer:
        seconds = figure.peer.seconds
        shown = FORMATS["s"].format(seconds) if seconds >= 0.01 else f"{seconds * 1000:.2f} ms"
        peer = f"{shown}, {figure.peer.name}"
        ratio = f"{FORMATS['x'].format(figure.judged)} {'as fast' if figure.is_speedup else 'the time'}"
    if figure.target:
        unit = "×" if figure.peer or figure.unit == "x" else f" {figure.unit}".rstrip()
        target = f"{'≥' if figure.target.is_floor else '≤'} {figure.target.bound:g}{unit}"
        verdict = "**missed**" if figure.missed else "met"
    return [figure.name, FORMATS[figure.unit].format(figure.value), peer, ratio, target, verdict]


def table(entries: list[Figure | Point]) -> str:
    """A section's table, without the columns that it leaves empty."""
    lines = [cells(entry) for entry in entries if isinstance(entry, Figure)]
    columns = []
    for title, *values in zip(HEADER, *lines, strict=True):
        if any(values):
            width = max(len(text) for text in (title, *values))
            columns.append([text.ljust(width) for text in (title, "-" * width, *values)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def targeted(findings: Findings) -> list[Figure]:
    """The figures that have a target."""
    entries = [entry for section in sorted(findings) for entry in findings[section]]
    return [entry for entry in entries if isinstance(entry, Figure) and entry.target]


def verdict(findings: Findings) -> str:
    """How many targets are met, and which are not."""
    figures = targeted(findings)
    missed = [
        (section.title, cells(figure))
        for section in sorted(findings)
        for figure in targeted({section: findings[section]})
        if figure.missed
    ]
    summary = f"{len(figures) - len(missed)} of {len(figures)} targets are met."
    if not missed:
        return summary
    lines = [
        f"- {title}. {name}: {ratio or value}, against {target}" for title, (name, value, _, ratio, target, _) in missed
    ]
    return "\n".join([f"{summary} Missed:", "", *lines])
