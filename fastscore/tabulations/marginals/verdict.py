"""The verdict in words, which leads the terminal's view and the page: how useful, what is worst, and any copying."""

from typing import NamedTuple

import polars as pl

from fastscore.core.errors import plural, printable
from fastscore.report.html.page import percent
from fastscore.report.html.views import collect
from fastscore.tabulations.marginals.catalogue import COPYING_FINDINGS
from fastscore.tabulations.marginals.result import Marginals, MarginalsSummary

SHOWN_FAULTS, SHOWN_COPYING = 6, 3
NO_PROOF = "None of this proves privacy."


class Verdict(NamedTuple):
    """The sentences of a verdict."""

    title: str
    is_bad: bool
    usefulness: str
    faults: list[str]  # The worst few.
    about_faults: str  # What is said in their place, or of the others.
    copying: list[str]  # The findings.
    about_copying: str


def headline(summary: MarginalsSummary) -> float | None:
    """Return the score that the samples are compared with."""
    return summary["k_marginal"] if summary["k_marginal_by_map"] is None else summary["k_marginal_by_map"]


def in_words(result: Marginals) -> list[str]:
    """Give the verdict as plain sentences."""
    verdict = verdict_of(result)
    sentences = [*verdict.copying, verdict.usefulness, *verdict.faults, verdict.about_faults, verdict.about_copying]
    return [f"{verdict.title}.", *filter(None, sentences)]


def verdict_of(result: Marginals) -> Verdict:
    """Word a result. One from before there were findings, or without their table, claims nothing about them."""
    summary = result.summary
    count = summary.get("findings")
    if "findings" not in result.tables and count != 0:
        title = f"The release has {plural(count, 'fault')}" if count else _likeness(summary)
        if summary.get("copying_findings"):
            title = "The release seems to copy the truth, so its score is no praise"
        advice = "Keep the table findings to read them." if count else ""
        return Verdict(title, bool(count), _usefulness(summary), [], advice, [], _about_copying(summary))

    findings = pl.DataFrame(schema={"finding": pl.String, "text": pl.String, "size": pl.Float64})
    if count:
        findings = collect(result.table("findings"))
    is_copying = pl.col("finding").is_in(COPYING_FINDINGS)
    faults, copying = findings.filter(~is_copying), findings.filter(is_copying)
    about_faults = "Nothing is further from the truth than chance explains."
    shown_faults = _worst(faults, SHOWN_FAULTS)
    if faults.height:
        others = faults.height - len(shown_faults)
        about_faults = f"And {others:,} more, in the table findings." if others else ""
    return Verdict(
        title=_title(faults, copying),
        is_bad=bool(count),
        usefulness=_usefulness(summary),
        faults=shown_faults,
        about_faults=about_faults,
        copying=_worst(copying, SHOWN_COPYING),
        about_copying=_about_copying(summary, has_found_none=copying.is_empty()),
    )


def _title(faults: pl.DataFrame, copying: pl.DataFrame) -> str:
    if copying.height:
        kinds = set(copying["finding"])
        if kinds == {"disclosure"}:
            return "The release gives away secrets of the people in the truth"
        verb = "may copy" if kinds == {"too-good"} else "copies"
        return f"The release {verb} the truth, so its score is no praise"
    if faults.height:
        return "The release has faults that chance does not explain"
    return "No fault was found in the release"


def _worst(findings: pl.DataFrame, most: int) -> list[str]:
    """Word the largest few findings. Each kind gets a place before any gets two, so that a small odd one shows."""
    if findings.is_empty():
        return []
    largest_first = findings.sort(-pl.col("size").round(9), "text")
    turns = largest_first.select(pl.int_range(pl.len()).over("finding")).to_series()
    shown = largest_first.sort(turns, maintain_order=True).head(max(most, largest_first["finding"].n_unique()))
    return shown["text"].to_list()


def _likeness(summary: MarginalsSummary) -> str:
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


def _usefulness(summary: MarginalsSummary) -> str:
    sentence = f"{_likeness(summary)}."
    holdout = summary.get("holdout")
    if holdout and holdout["k_marginal"] is not None:
        sentence += f" It scores {summary['k_marginal']:.1f}, and the honest holdout {holdout['k_marginal']:.1f}."
    return sentence


def _about_copying(summary: MarginalsSummary, *, has_found_none: bool = False) -> str:
    matched = summary["unique_matches"] / max(summary["truth_unique"], 1)
    sentences = [f"It has {percent(matched)} of the records that are unique in the truth."]
    if has_found_none:
        sentences.insert(0, "No more copies were found than chance could give.")
    if "findings" in summary and not summary["nearest"]:
        sentences.append("To look for near copies, add --nearest.")
    if "identifier" in summary.get("warning_codes", ()):
        sentences.append("Identifiers were skipped: check that the release has no real ones.")
    return " ".join([*sentences, NO_PROOF])


def what_was_compared(summary: MarginalsSummary) -> list[str]:
    """Say how many records each side has, and which kind each column was taken for."""
    sentences = []
    if "truth_records" in summary:  # An older result lacks it.
        truth, release = summary["truth_records"], summary["release_records"]
        sentences.append(f"The truth has {truth:,.0f} records, and the release has {release:,.0f}.")
    if users := summary.get("users"):
        sentences.append(f"Those are of {users['truth']:,} and of {users['release']:,} people.")
    for kind, title in (("numeric", "Numeric, and so cut into bins"), ("categorical", "Categorical")):
        names = [printable(name) for name, kind_of_column in summary["columns"].items() if kind_of_column == kind]
        if names:
            sentences.append(f"{title}: {', '.join(names)}.")
    return sentences
