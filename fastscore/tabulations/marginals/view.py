"""The result of `marginals`, as the terminal and the page both word it."""

import polars as pl
from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import printable
from fastscore.report.html.page import percent
from fastscore.report.terminal import MOST_GROUPS, gates_table, spaced, table_of
from fastscore.tabulations.marginals.result import Marginals, MarginalsSummary

LISTED = 10
NO_PROOF = "These figures find copying. They are no proof of privacy."


def headline(summary: MarginalsSummary) -> float | None:
    """The score that the samples are compared with."""
    return summary["k_marginal"] if summary["k_marginal_by_map"] is None else summary["k_marginal_by_map"]


def likeness(summary: MarginalsSummary) -> str:
    """What the release is as good as."""
    if not summary["samples"]:
        return "One column has no pairs, so there is no k-marginal score"
    share, shares = summary["equivalent_sample"], [own["share"] for own in summary["samples"]]
    if share is None:
        return f"The release is worse than a {shares[0]:.0%} sample of the truth"
    return f"The release is {'at least ' * (share == shares[-1])}as good as a {share:.0%} sample of the truth"


def copying(summary: MarginalsSummary) -> str:
    """How much of the release is copied, in shares."""
    matched = summary["unique_matches"] / max(summary["truth_unique"], 1)
    return (
        f"It has {percent(matched)} of the records that are unique in the truth, "
        f"and {percent(summary['new_record_share'] or 0)} of its own are new. {NO_PROOF}"
    )


def what_was_compared(summary: MarginalsSummary) -> list[str]:
    """How many records each side has, and the kind that each column was taken for."""
    sentences = []
    if "truth_records" in summary:  # An older result lacks it.
        truth, release = summary["truth_records"], summary["release_records"]
        sentences.append(f"The truth has {truth:,.0f} records, and the release has {release:,.0f}.")
    for kind, title in (("numeric", "Numeric, and so cut into bins"), ("categorical", "Categorical")):
        if names := [printable(name) for name, found in summary["columns"].items() if found == kind]:
            sentences.append(f"{title}: {', '.join(names)}.")
    return sentences


def marginals_view(result: Marginals) -> Group:
    """The headline, the worst marginals and the copies."""
    summary = result.summary
    scores = {"k-marginal": summary["k_marginal"], "by map": summary["k_marginal_by_map"]}
    shown = [
        part
        for name, own in scores.items()
        if own is not None
        for part in ((f"{name} ", "bold"), (f"{own:.1f}", "bold cyan"), " of 1000   ")
    ]
    blocks: list[RenderableType] = [
        Group(Text.assemble(*shown), Text(f"{likeness(summary)}."), Text(copying(summary), "dim")),
        Group(*map(Text, what_was_compared(summary))),
    ]
    if "by_marginal" in result.tables:
        by = [key["stored_name"] for key in summary["keys"] if key["role"] == "by"]
        worst = result.by_marginal.sort(-pl.col("tvd"), "columns").head(LISTED).collect()
        rows = [
            [line[name] for name in (*by, "columns", "cells", "tvd", "s_pmse", "coverage")] for line in worst.to_dicts()
        ]
        blocks.append(table_of([*by, "Worst marginals", "cells", "tvd", "pMSE ratio", "coverage"], rows, len(by) + 1))
    if groups := summary["groups"][:MOST_GROUPS]:
        lines = [
            (*own["by"].values(), own["k_marginal"], own["k_marginal_by_map"], own["equivalent_sample"])
            for own in groups
        ]
        blocks.append(table_of([*groups[0]["by"], "k-marginal", "by map", "as good as"], lines, len(groups[0]["by"])))
    return spaced([*blocks, *gates_table(summary["gates"])])
