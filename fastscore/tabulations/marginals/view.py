"""The result of `marginals`, as the terminal and the page both word it."""

import polars as pl
from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import printable
from fastscore.report.html.page import percent
from fastscore.report.terminal import MOST_GROUPS, gates_table, spaced, table_of
from fastscore.tabulations.marginals.result import MarginalGroup, Marginals, MarginalsSummary

LISTED = 10
NO_PROOF = "These figures find copying. They are no proof of privacy."


def headline(summary: MarginalsSummary) -> float | None:
    """Return the score that the samples are compared with."""
    return summary["k_marginal"] if summary["k_marginal_by_map"] is None else summary["k_marginal_by_map"]


def by_columns(summary: MarginalsSummary) -> list[str]:
    """List the names under which the result's tables have the `by` keys."""
    return [key["stored_name"] for key in summary["keys"] if key["role"] == "by"]


def likeness(summary: MarginalsSummary) -> str:
    """Say which sample of the truth the release is as good as."""
    if not summary["samples"]:
        return "One column has no pairs, so there is no k-marginal score"
    share = summary["equivalent_sample"]
    tried_shares = [sample["share"] for sample in summary["samples"]]
    if share is None:
        return f"The release is worse than a {tried_shares[0]:.0%} sample of the truth"
    if share == tried_shares[-1]:
        return f"The release is at least as good as a {share:.0%} sample of the truth"
    return f"The release is as good as a {share:.0%} sample of the truth"


def copying(summary: MarginalsSummary) -> str:
    """Say how much of the release is copied, in shares."""
    matched = summary["unique_matches"] / max(summary["truth_unique"], 1)
    return (
        f"It has {percent(matched)} of the records that are unique in the truth, "
        f"and {percent(summary['new_record_share'] or 0)} of its own are new. {NO_PROOF}"
    )


def what_was_compared(summary: MarginalsSummary) -> list[str]:
    """Say how many records each side has, and which kind each column was taken for."""
    sentences = []
    if "truth_records" in summary:  # An older result lacks it.
        truth, release = summary["truth_records"], summary["release_records"]
        sentences.append(f"The truth has {truth:,.0f} records, and the release has {release:,.0f}.")
    for kind, title in (("numeric", "Numeric, and so cut into bins"), ("categorical", "Categorical")):
        names = [printable(name) for name, kind_of_column in summary["columns"].items() if kind_of_column == kind]
        if names:
            sentences.append(f"{title}: {', '.join(names)}.")
    return sentences


def marginals_view(result: Marginals) -> Group:
    """Show the headline, the copies and the worst marginals, and then the groups and the gates."""
    summary = result.summary
    blocks: list[RenderableType] = [
        Group(_scores(summary), Text(f"{likeness(summary)}."), Text(copying(summary), "dim")),
        Group(*map(Text, what_was_compared(summary))),
    ]
    if "by_marginal" in result.tables:
        blocks.append(_worst_marginals(result))
    if summary["groups"]:
        blocks.append(_groups_table(summary["groups"][:MOST_GROUPS]))
    return spaced([*blocks, *gates_table(summary["gates"])])


def _scores(summary: MarginalsSummary) -> Text:
    line = Text()
    for name, score in (("k-marginal", summary["k_marginal"]), ("by map", summary["k_marginal_by_map"])):
        if score is not None:
            line.append(f"{name} ", "bold")
            line.append(f"{score:.1f}", "bold cyan")
            line.append(" of 1000   ")
    return line


def _worst_marginals(result: Marginals) -> RenderableType:
    by = by_columns(result.summary)
    worst = result.by_marginal.sort(-pl.col("tvd"), "columns", *by).head(LISTED).collect()
    shown = (*by, "columns", "cells", "tvd", "s_pmse", "coverage")
    rows = [[line[name] for name in shown] for line in worst.to_dicts()]
    return table_of([*by, "Worst marginals", "cells", "tvd", "pMSE ratio", "coverage"], rows, labels=len(by) + 1)


def _groups_table(groups: list[MarginalGroup]) -> RenderableType:
    by = list(groups[0]["by"])
    rows = [
        (*group["by"].values(), group["k_marginal"], group["k_marginal_by_map"], group["equivalent_sample"])
        for group in groups
    ]
    return table_of([*by, "k-marginal", "by map", "as good as"], rows, labels=len(by))
