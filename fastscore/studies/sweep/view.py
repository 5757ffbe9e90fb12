"""A sweep's conclusions, as the terminal and the page both word them."""

from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.measuring import SAMPLE_SHARES


def setting_of(line: dict[str, Any], summary: dict[str, Any]) -> str:
    """Such as 'bins=5'; empty if no setting is swept."""
    return ", ".join(f"{name}={line[name]}" for name in summary["swept"] if name in line)


def line_label(line: dict[str, Any], summary: dict[str, Any]) -> str:
    """A mechanism and its setting."""
    return ", ".join(filter(None, [label_of(line), setting_of(line, summary)]))


def likeness(share: float | None) -> str:
    """What a score is as good as."""
    if not share:
        return "worse than all zeros" if share is None else f"under a {SAMPLE_SHARES[0]:.0%} sample"
    return f"{share:.0%} sample" + " or more" * (share == SAMPLE_SHARES[-1])


def findings(summary: dict[str, Any]) -> list[str]:
    """The smallest ε, the floor, and the comparisons, in sentences."""
    lines = wording.budgets(summary, lambda line: line_label(line, summary))
    dropped = {
        own.get("sensitivity", summary["settings"]["sensitivity"]): own["dropped_share"]
        for own in summary["results"]
        if "dropped_share" in own
    }
    lines += [f"A cap of {cap:g} for each person drops {share:.1%} of the records." for cap, share in dropped.items()]
    lines += [
        f"An all-zero release scores {zero['measures']['score']['mean']:.4f}{_under(zero, summary)}."
        for zero in summary["references"]
        if not zero["share"]
    ]
    tests = summary["comparisons"]
    lines += [f"Mechanisms by mean rank{_under(test, summary)}: {ranking(test)}." for test in tests["mechanisms"]]
    lines += [f"At ε = {test['epsilon']:.3g}{_under(test, summary)}: {ranking(test)}." for test in tests["by_epsilon"]]
    return lines + most_important(tests["aic_without"], "the score")


def ranking(test: dict[str, Any]) -> str:
    """Treatments, best first, and whether they differ."""
    verdict = "all tie" if test["p"] is None else f"{test['test'].title()} p = {test['p']:.2g}"
    return f"{', '.join(sorted(test['mean_ranks'], key=test['mean_ranks'].get))} ({verdict})"


def most_important(aic_without: dict[str, float | None], subject: str) -> list[str]:
    """A sentence, if there are factors to choose from."""
    rises = {name: rise for name, rise in aic_without.items() if rise is not None}
    return [f"What matters most to {subject}: {max(rises, key=rises.__getitem__)}."] if len(rises) > 1 else []


def _under(line: dict[str, Any], summary: dict[str, Any]) -> str:
    return f" with {setting_of(line, summary)}" if setting_of(line, summary) else ""


def sweep_view(summary: dict[str, Any]) -> Group:
    """The score against ε. The other measures are in the summary and the report."""
    size = f"{plural(summary['rows'], 'row')}, {plural(summary['categories'], 'category', 'categories')}"
    design = summary["settings"]
    gates = {True: [Text("pass", "green")], False: [Text("FAIL", "red")], None: []}
    rows = [
        (
            *(line_label(line, summary), f"{line['epsilon']:.3g}" if "rho" in line else f"{line['epsilon']:g}"),
            *(line["measures"]["score"]["mean"], Text(wording.interval(line["measures"]["score"], 3))),
            line["measures"]["score"]["worst"],
            *(Text(likeness(line["as_good_as_sample"])), *gates[line["passed"]]),
        )
        for line in summary["results"]
    ]
    blocks: list[RenderableType] = [
        Text(
            f"Simulation: {size}, {plural(design['repeats'], 'repeat')}, seed {design['seed']}",
            "bold",
        ),
        table_of(
            ["Mechanism", "ε", "score", "95%", "worst", "as good as", *["gates"] * bool(summary["gates"])],
            rows,
            labels=2,
        ),
        Group(*map(plain, findings(summary))),
    ]
    return spaced(blocks)
