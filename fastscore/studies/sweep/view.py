"""A sweep's conclusions, as the terminal and the page both word them."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.html.page import figure, percent
from fastscore.report.html.views import spelled
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.releases import SAMPLE_SHARES

Record = dict[str, Any]  # A summary, or one of its lines.


def setting_of(line: Record, summary: Record) -> str:
    """Word a line's swept settings, as in 'bins=5'. The text is empty if none is swept."""
    return ", ".join(f"{name}={spelled(line[name])}" for name in summary["swept"] if name in line)


def epsilon_text(epsilon: float) -> str:
    """Write an ε in full if it was typed, and to three digits if it was worked out from ρ."""
    return f"{epsilon:g}" if float(f"{epsilon:g}") == epsilon else f"{float(f'{epsilon:.3g}'):g}"


def budget(line: Mapping[str, float]) -> str:
    """Word a line's budget, as in 'ε = 0.622 (ρ = 0.01)'."""
    return f"ε = {epsilon_text(line['epsilon'])}" + (f" (ρ = {line['rho']:g})" if "rho" in line else "")


def line_label(line: Record, summary: Record) -> str:
    """Name a line by its mechanism and its settings."""
    return ", ".join(filter(None, [label_of(line), setting_of(line, summary)]))


def likeness(share: float | None) -> str:
    """Say what sample of the truth a score is as good as."""
    if share is None:
        return "worse than all zeros"
    if share == 0:
        return f"under a {SAMPLE_SHARES[0]:.0%} sample"
    if share == SAMPLE_SHARES[-1]:
        return f"{share:.0%} sample or more"
    return f"{share:.0%} sample"


def answer(summary: Record) -> str:
    """State the least budget that passes the gates or, without gates, the best score at each end."""
    results = sorted(summary["results"], key=lambda line: (line["epsilon"], -(line["measures"]["score"]["mean"] or 0)))
    if summary["gates"]:
        least = next((line for line in results if line["passed"]), None)
        if not least:
            return "Less than was tried: no ε passes the gates in every repeat."
        return f"Down to {budget(least)}: there, {line_label(least, summary)} passes the gates in every repeat."
    best = {line["epsilon"]: line for line in reversed(results)}
    ends = [best[epsilon] for epsilon in sorted({min(best), max(best)})]
    scores = " and ".join(f"{figure(line['measures']['score']['mean'])} at {budget(line)}" for line in ends)
    return f"At best it scores {scores}."


def findings(summary: Record) -> list[str]:
    """State the smallest ε, what a cap drops, and what a release of zeros scores."""
    lines = wording.budgets(summary, lambda line: line_label(line, summary))
    dropped = {
        result.get("sensitivity", summary["settings"]["sensitivity"]): result["dropped_share"]
        for result in summary["results"]
        if "dropped_share" in result
    }
    lines += [
        f"A cap of {cap:g} for each person drops {percent(share)} of the records." for cap, share in dropped.items()
    ]
    lines += [
        f"An all-zero release scores {zero['measures']['score']['mean']:.4f}{_under(zero, summary)}."
        for zero in summary["references"]
        if not zero["share"]
    ]
    return lines


def rankings(summary: Record) -> list[str]:
    """State how the mechanisms compare."""
    tests = summary["comparisons"]
    lines = [f"Mechanisms by mean rank{_under(test, summary)}: {ranking(test)}." for test in tests["mechanisms"]]
    lines += [f"At ε = {test['epsilon']:.3g}{_under(test, summary)}: {ranking(test)}." for test in tests["by_epsilon"]]
    return lines + most_important(tests["aic_without"], "the score")


def ranking(test: Record) -> str:
    """List the treatments, best first, and say whether they differ."""
    verdict = "all tie" if test["p"] is None else f"{test['test'].title()} p = {test['p']:.2g}"
    return f"{', '.join(sorted(test['mean_ranks'], key=test['mean_ranks'].get))} ({verdict})"


def most_important(aic_without: dict[str, float | None], subject: str) -> list[str]:
    """Name the factor that matters most, if there are several to choose from."""
    rises = {name: rise for name, rise in aic_without.items() if rise is not None}
    return [f"What matters most to {subject}: {max(rises, key=rises.__getitem__)}."] if len(rises) > 1 else []


def _under(line: Record, summary: Record) -> str:
    return f" with {setting_of(line, summary)}" if setting_of(line, summary) else ""


def _row(line: Record, summary: Record) -> list[object]:
    score = line["measures"]["score"]
    cells = [
        line_label(line, summary),
        epsilon_text(line["epsilon"]),
        score["mean"],
        Text(wording.interval(score, 3)),
        score["worst"],
        Text(likeness(line["as_good_as_sample"])),
    ]
    if summary["gates"]:
        cells.append(Text("pass", "green") if line["passed"] else Text("FAIL", "red"))
    return cells


def sweep_view(summary: Record) -> Group:
    """Lay out the score against ε. The other measures are in the summary and the report."""
    size = f"{plural(summary['rows'], 'row')}, {plural(summary['categories'], 'category', 'categories')}"
    settings = summary["settings"]
    headings = ["Mechanism", "ε", "score", "95%", "worst", "as good as"]
    if summary["gates"]:
        headings.append("gates")
    blocks: list[RenderableType] = [
        Text(f"Simulation: {size}, {plural(settings['repeats'], 'repeat')}, seed {settings['seed']}", "bold"),
        table_of(headings, [_row(line, summary) for line in summary["results"]], labels=2),
        Group(*map(plain, findings(summary) + rankings(summary))),
    ]
    return spaced(blocks)
