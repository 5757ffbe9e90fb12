"""Findings that a release copies the truth, or gives its secrets away."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastscore.core.errors import quoted
from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.comparing import Comparison
from fastscore.tabulations.marginals.disclosure.nearest import NearestDistances
from fastscore.tabulations.marginals.figures import ratio
from fastscore.tabulations.marginals.findings.chance import limit_for, margin, surprise
from fastscore.tabulations.marginals.findings.finding import Finding, percent

STANDARD_ERRORS = 5
CLOSE_PERCENTILES = (0, 1, 5, 25)  # A few copies show only at the first, and many loose ones best at the last.
LEAST_UNIQUE = 9  # Chance repeats so many unique records, and adds none, less often than FALSE_ALARM.
LEAST_RATIO = 1.25
LEAST_LEAD = 0.01
TOO_GOOD = 0.4  # As a share of the distance that chance gives.
LEAST_CELLS = 30  # With fewer common ones, chance too can be that good.
MOST_EXPECTED_TVD = 0.8  # The formula runs past what any sample has, if there are more cells than records.


def exact_copies(comparison: Comparison) -> list[Finding]:
    """Find releases that have more of the truth's records than a fresh sample would.

    By Good and Turing, a fresh record is new about as often as the truth has a record only once.
    """
    n, m = comparison.independent.T
    copies = comparison.copies
    expected = copies.truth_unique / comparison.totals[:, 0]
    new = ratio(copies.new_records, comparison.totals[:, 1])
    with np.errstate(invalid="ignore", divide="ignore"):
        rarer = np.minimum(expected, 1 - expected).clip(3 / n)  # No table rules out a share of 3 in its size.
        error = np.sqrt(4 * rarer / n + rarer / m + 1 / m**2)
    is_whole_copy = (new == 0) & (copies.unique_matches == copies.truth_unique) & (copies.truth_unique >= LEAST_UNIQUE)
    findings = []
    for group in np.flatnonzero((expected - new > STANDARD_ERRORS * error) | is_whole_copy).tolist():
        text = (
            f"{percent(1 - new[group])} of the release's records are exact copies of true ones, "
            f"where chance would give about {percent(max(1 - expected[group], 0))}."
        )
        findings.append(Finding(group, "copies", "", expected[group] - new[group], text))
    return findings


def too_good(comparison: Comparison, others: Sequence[Finding]) -> list[Finding]:
    """Find releases whose pairs are much closer to the truth's than a fresh sample's, unless they are known copies."""
    measured = comparison.marginals
    marginals = measured.measurer.pairs or [(0,)]
    expected = measured.expected_tvd(marginals, np.maximum(comparison.totals, comparison.independent))
    share_of_expected = ratio(measured.tvd(marginals).sum(axis=1), expected.clip(max=MOST_EXPECTED_TVD).sum(axis=1))
    common_cells = measured.sums(marginals)[..., kernels.DEVIATIONS].max(axis=1) ** 2
    is_too_good = (share_of_expected < TOO_GOOD) & (common_cells >= LEAST_CELLS)
    is_too_good[[finding.group for finding in others if finding.kind == "copies"]] = False
    text = (
        "The release is far closer to the truth than a fresh sample could be, as a copy with small changes is. "
        "Check with --nearest."
    )
    return [
        Finding(group, "too-good", "", 1 - share_of_expected[group], text)
        for group in np.flatnonzero(is_too_good).tolist()
    ]


def near_copies(
    comparison: Comparison, nearest: NearestDistances, figures: Mapping[str, Floats], holdout_sizes: Floats
) -> list[Finding]:
    """Find releases that are nearer to the truth than true records are to each other, or than they are to a holdout."""
    sizes = np.minimum(nearest.drawn, comparison.independent)
    sizes_of_pairs = sizes / [2, 1]  # Two true records are often each other's nearest.
    findings: dict[int, Finding] = {}  # The largest of each group.
    for percentile in CLOSE_PERCENTILES:
        shares = nearest.close_shares(percentile)
        is_sure = surprise(shares, sizes_of_pairs) > limit_for(len(CLOSE_PERCENTILES))
        for group in np.flatnonzero(is_sure & (shares[:, 1] >= LEAST_RATIO * shares[:, 0])).tolist():
            true_share, release_share = shares[group]
            text = (
                f"{percent(release_share)} of the release's records are near copies: they are as close to a true "
                f"record as only {percent(true_share)} of the true records are to another."
            )
            if group not in findings or release_share - true_share > findings[group].size:
                findings[group] = Finding(group, "near-copies", "", release_share - true_share, text)

    # A tie counts half, which favours the smaller of the two tables.
    closer, fair = figures["closer_share"], np.maximum(figures["expected_closer_share"], 0.5)
    searched = (comparison.independent[:, 0] + holdout_sizes) / 2
    is_closer = closer - fair > np.maximum(margin(np.stack([sizes[:, 1], searched], axis=1), tests=1), LEAST_LEAD)
    of_holdout = []
    for group in np.flatnonzero(is_closer).tolist():
        text = (
            f"{percent(closer[group])} of the release's records are nearer to the truth than to the holdout, "
            f"where chance would give {percent(figures['expected_closer_share'][group])}."
        )
        of_holdout.append(Finding(group, "closer", "", closer[group] - fair[group], text))
    return [*findings.values(), *of_holdout]


def disclosure(
    comparison: Comparison, secret: str, figures: Mapping[str, Floats], holdout_sizes: Floats
) -> list[Finding]:
    """Find releases that tell more about the people in the truth than about those in a holdout."""
    sizes = np.stack([comparison.independent[:, 0], holdout_sizes], axis=1)
    findings: dict[int, Finding] = {}
    for name, action in (("cap", "guessed"), ("disclosed", "given away")):
        shares = np.stack([figures[name], figures[f"holdout_{name}"]], axis=1)
        leads = shares[:, 0] - shares[:, 1]
        is_sure = surprise(shares, sizes) + surprise(1 - shares, sizes) > limit_for(2)
        for group in np.flatnonzero(is_sure & (leads >= LEAST_LEAD)).tolist():
            text = (
                f"The secret {quoted(secret)} can be {action} for {percent(shares[group, 0])} of the people in the "
                f"truth, but for only {percent(shares[group, 1])} of those in the holdout."
            )
            findings[group] = Finding(group, "disclosure", secret, leads[group], text)
    return list(findings.values())
