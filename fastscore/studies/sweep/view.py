"""A sweep's conclusions, as the terminal and the page both word them."""

from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.html.page import figure, percent
from fastscore.report.html.views import spelled
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.choice import choice_of
from fastscore.studies.sweep.releases import SAMPLE_SHARES

Record = dict[str, Any]  # A summary, or one of its lines.


def setting_of(line: Record, summary: Record) -> str:
    """Word a line's swept settings, as in 'bins=5'. The text is empty if none is swept."""
    return ", ".join(f"{name}={spelled(line[name])}" for name in summary["swept"] if name in line)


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


def release_name(line: Record, summary: Record) -> str:
    """Name a line by its mechanism, its settings and its budget."""
    return f"{label_of(line)}{_under(line, summary)} at {wording.budget(line)}"


def answer(summary: Record) -> str:
    """State the least budget that passes the gates or, without gates, the best score at each end."""
    if summary["gates"]:
        choice = choice_of(summary)
        headline = wording.gate_headline(summary, release_name(choice, summary) if choice else None)
        if choice is None and any(answer["epsilon"] for answer in summary["smallest_epsilon"]):
            headline += ", under every setting of the metric"
        return f"{headline}."
    worst_first = sorted(summary["results"], key=lambda line: line["measures"]["score"]["mean"] or 0)
    best = {line["epsilon"]: line for line in worst_first}
    ends = [best[epsilon] for epsilon in sorted({min(best), max(best)})]
    scores = [f"{figure(line['measures']['score']['mean'])} by {release_name(line, summary)}" for line in ends]
    return f"At best it scores {' and '.join(scores)}."


def _cap_findings(summary: Record) -> list[str]:
    """State what each cap drops, and with which mechanisms if they are not all capped alike."""
    mechanisms_by_loss: dict[tuple[float, float], dict[str, None]] = {}
    for line in summary["results"]:
        if "dropped_share" in line:
            cap = line.get("sensitivity", summary["settings"]["sensitivity"])
            mechanisms_by_loss.setdefault((cap, line["dropped_share"]), {})[label_of(line)] = None
    sentences = []
    if "sensitivity" in summary["swept"] and summary["settings"].get("user") is None:
        sentences.append("Without --user nothing enforces a sensitivity, so a smaller one seems free. Use a true one.")
    for (cap, share), names in mechanisms_by_loss.items():
        scope = "" if len(names) == len(summary["settings"]["mechanism"]) else f" with {', '.join(names)}"
        sentences.append(f"A cap of {cap:g} for each person drops {percent(share)} of the records{scope}.")
    return sentences


def findings(summary: Record) -> list[str]:
    """State the smallest budgets, what a cap drops, and what a release of zeros scores."""
    lines = wording.budgets(summary, lambda line: line_label(line, summary)) + _cap_findings(summary)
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
    lines += [
        f"At {wording.budget_at(summary, test['epsilon'])}{_under(test, summary)}: {ranking(test)}."
        for test in tests["by_epsilon"]
    ]
    return lines + most_important(tests["aic_without"], "the score")


def ranking(test: Record) -> str:
    """List the treatments, best first, and say whether they differ."""
    verdict = "all tie" if test["p"] is None else f"{test['test'].title()} p = {test['p']:.2g}"
    return f"{', '.join(sorted(test['mean_ranks'], key=test['mean_ranks'].get))} ({verdict})"


def most_important(aic_without: dict[str, float | None], subject: str) -> list[str]:
    """Name the factor that matters most, if there are several to choose from."""
    rises = {name: rise for name, rise in aic_without.items() if rise is not None}
    if len(rises) < 2:
        return []
    factor = max(rises, key=rises.__getitem__)
    return [f"What matters most to {subject}: {'the budget' if factor == 'epsilon' else factor}."]


def _under(line: Record, summary: Record) -> str:
    return f" with {setting_of(line, summary)}" if setting_of(line, summary) else ""


def worst_columns(summary: Record) -> dict[str, str]:
    """Return the headings of the columns of worst repeats, each with its measure: that of each gate, or the score."""
    return {f"worst for {gate['gate']}": gate["measure"] for gate in summary["limits"]} or {"worst": "score"}


def _cells(line: Record, summary: Record) -> dict[str, object]:
    """Return a line's cells by their headings. The gates' columns take the room of the score's interval."""
    score = line["measures"]["score"]
    cells = {"Mechanism": label_of(line), wording.symbol(line): wording.amount(line), "score": score["mean"]}
    if not summary["gates"]:
        cells["95%"] = Text(wording.interval(score, 3))
    cells["as good as"] = Text(likeness(line["as_good_as_sample"]))
    cells |= {heading: line["measures"][measure]["worst"] for heading, measure in worst_columns(summary).items()}
    if summary["gates"]:
        cells["gates"] = Text(wording.tally(line, summary), "green" if line["passed"] else "red")
    return cells


def _tables(summary: Record) -> list[RenderableType]:
    """Make a table of the results under each setting."""
    rows_by_setting: dict[str, list[dict[str, object]]] = {}
    for line in summary["results"]:
        rows_by_setting.setdefault(setting_of(line, summary), []).append(_cells(line, summary))
    tables: list[RenderableType] = []
    for setting, rows in rows_by_setting.items():
        table = table_of(list(rows[0]), [list(cells.values()) for cells in rows], labels=2)
        tables.append(Group(plain(f"With {setting}:"), table) if setting else table)
    return tables


def in_words(summary: Record) -> list[str]:
    """Give the answer, how sure it is, and the findings."""
    return [answer(summary), *wording.assurance(summary, choice_of(summary)), *findings(summary)]


def sweep_view(summary: Record) -> Group:
    """Lay out the answer, and the score and the gates' measures against the budget. The report has the others."""
    size = f"{plural(summary['rows'], 'row')}, {plural(summary['categories'], 'category', 'categories')}"
    assurance = wording.assurance(summary, choice_of(summary))
    blocks: list[RenderableType] = [
        Text(f"Simulation: {size}, {wording.repeats(summary)}, seed {summary['settings']['seed']}", "bold"),
        Group(plain(answer(summary), "bold"), *map(plain, assurance)),
        *_tables(summary),
        Group(*map(plain, findings(summary) + rankings(summary))),
    ]
    return spaced(blocks)
