"""Findings that a release copies the truth, or gives its secrets away."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from fastscore.core.errors import quoted
from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.comparing import Comparison
from fastscore.tabulations.marginals.disclosure.nearest import NearestDistances
from fastscore.tabulations.marginals.figures import ratio
from fastscore.tabulations.marginals.findings.chance import surprise
from fastscore.tabulations.marginals.findings.finding import Finding, percent

STANDARD_ERRORS = 5
CLOSE_PERCENTILES = (0, 1, 5, 25)  # A few copies show only at the first, and many loose ones best at the last.
LEAST_UNIQUE = 9  # Chance repeats so many unique records, and adds none, less often than FALSE_ALARM.
LEAST_RATIO, NOTABLE_LEAD = 1.1, 0.05  # A share matters if it passes its baseline by either.
LEAST_LEAD = 0.01
TOO_GOOD = 0.4  # As a share of the distance that chance gives.
LEAST_CELLS = 30  # With fewer common ones, chance too can be that good.
LEAST_MOVED = 10  # Records by which chance would miss some pair, for a perfect match to count.
ROUNDING = 1e-9
MOST_EXPECTED_TVD = 0.8  # The formula runs past what any sample has, if there are more cells than records.


class Honest(NamedTuple):
    """What a holdout shows in each group. All are NaN where there is none, or it is unfit to compare with."""

    records: Floats
    sizes: Floats  # As in `Chance`.
    copied_shares: Floats  # Of its records, those that the truth has too.

    @classmethod
    def unknown(cls, groups: int) -> Self:
        return cls(*np.full((len(cls._fields), groups), np.nan))


def copied_shares(comparison: Comparison) -> Floats:
    """Return the share [group] of the release's records that the truth has too."""
    return 1 - ratio(comparison.copies_by_record.new_records, comparison.records[:, 1])


def _largest_of_each_group(findings: Iterable[Finding]) -> list[Finding]:
    return list({finding.group: finding for finding in sorted(findings, key=lambda found: found.size)}.values())


def _leading(comparison: Comparison, shares: Floats, sizes: Floats, tests: int) -> list[int]:
    """List the groups in which the second of two `shares` [group, 2] is surely, and notably, above the first."""
    is_sure = surprise(shares, sizes) + surprise(1 - shares, sizes) > comparison.chance.limit_for(tests)
    is_notable = (shares[:, 1] >= LEAST_RATIO * shares[:, 0]) | (shares[:, 1] - shares[:, 0] >= NOTABLE_LEAD)
    return list(np.flatnonzero(is_sure & is_notable).tolist())


def exact_copies(comparison: Comparison, honest: Honest) -> list[Finding]:
    """Find releases that have more of the truth's records than a fresh sample would."""
    return _largest_of_each_group(
        [*_too_few_new(comparison), *_too_many_unique(comparison), *_more_than_the_holdout(comparison, honest)]
    )


def _too_few_new(comparison: Comparison) -> Iterator[Finding]:
    """By Good and Turing, a fresh record is new about as often as the truth has a record only once."""
    n, m = comparison.chance.sizes.T
    copies, copied = comparison.copies_by_record, copied_shares(comparison)
    expected = 1 - copies.truth_unique / comparison.records[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        rarer = np.minimum(expected, 1 - expected).clip(3 / n)  # No table rules out a share of 3 in its size.
        error = np.sqrt(4 * rarer / n + rarer / m + 1 / m**2)
    has_every_unique = (copies.unique_matches == copies.truth_unique) & (copies.truth_unique >= LEAST_UNIQUE)
    is_whole_copy = has_every_unique & (copied == 1)
    for group in np.flatnonzero((copied - expected > STANDARD_ERRORS * error) | is_whole_copy).tolist():
        reason = f"where chance would give about {percent(expected[group])}"
        if is_whole_copy[group]:
            reason = "and it has every record that is unique in the truth"
        text = f"{percent(copied[group])} of the release's records are exact copies of true ones, {reason}."
        yield Finding(group, "copies", "", copied[group] - expected[group], text)


def _too_many_unique(comparison: Comparison) -> Iterator[Finding]:
    """Likewise, a fresh record equals a unique true one about as often as a true record has just one twin."""
    copies = comparison.copies_by_record
    shares = ratio(np.stack([copies.truth_twins, copies.unique_hits], axis=1), comparison.records)
    for group in _leading(comparison, shares, comparison.chance.sizes / [2, 1], tests=1):
        expected, share = shares[group]
        text = (
            f"{percent(share)} of the release's records are exact copies of one that is unique in the truth, "
            f"where chance would give about {percent(expected)}."
        )
        yield Finding(group, "copies", "", share - expected, text)


def _more_than_the_holdout(comparison: Comparison, honest: Honest) -> Iterator[Finding]:
    shares = np.stack([honest.copied_shares, copied_shares(comparison)], axis=1)
    for group in _leading(comparison, shares, np.stack([honest.sizes, comparison.chance.sizes[:, 1]], axis=1), tests=1):
        expected, share = shares[group]
        text = (
            f"{percent(share)} of the release's records are exact copies of true ones, "
            f"against {percent(expected)} of the holdout's."
        )
        yield Finding(group, "copies", "", share - expected, text)


def too_good(comparison: Comparison, others: Sequence[Finding]) -> list[Finding]:
    """Find releases whose pairs are much closer to the truth's than a fresh sample's, unless they are known copies."""
    measured = comparison.marginals
    marginals = measured.measurer.pairs or [(0,)]
    expected = measured.expected_tvd(marginals, np.maximum(comparison.totals, comparison.records))
    share_of_expected = ratio(measured.tvd(marginals).sum(axis=1), expected.clip(max=MOST_EXPECTED_TVD).sum(axis=1))
    common_cells = measured.sums(marginals)[..., kernels.DEVIATIONS].max(axis=1) ** 2
    is_too_good = (share_of_expected < TOO_GOOD) & (common_cells >= LEAST_CELLS)
    # Even in a few small cells, chance does not give every pair its very shares.
    expected_to_move = expected.max(axis=1) * comparison.records[:, 1]
    is_too_good |= (share_of_expected < ROUNDING) & (expected_to_move >= LEAST_MOVED) & bool(measured.measurer.pairs)
    is_too_good[[finding.group for finding in others if finding.kind in ("copies", "near-copies")]] = False
    text = "The release is far closer to the truth than a fresh sample could be, as a copy with small changes is."
    groups = np.flatnonzero(is_too_good).tolist()
    return [Finding(group, "too-good", "", 1 - share_of_expected[group], text) for group in groups]


def near_copies(comparison: Comparison, nearest: NearestDistances) -> list[Finding]:
    """Find releases that are nearer to the truth than true records are to each other."""
    sizes = np.minimum(nearest.drawn, comparison.chance.sizes) / [
        2,
        1,
    ]  # Two true records are often each other's nearest.
    findings = []
    for percentile in CLOSE_PERCENTILES:
        shares = nearest.close_shares(percentile)
        for group in _leading(comparison, shares, sizes, tests=len(CLOSE_PERCENTILES)):
            true_share, share = shares[group]
            text = (
                f"{percent(share)} of the release's records are near copies: they are as close to a true record as "
                f"only {percent(true_share)} of the true records are to another."
            )
            findings.append(Finding(group, "near-copies", "", share - true_share, text))
    return _largest_of_each_group(findings)


def closer_than_the_holdout(comparison: Comparison, nearest: NearestDistances, honest: Honest) -> Iterator[Finding]:
    """Find releases that are nearer to the truth than to a holdout."""
    true_sizes, release_sizes = comparison.chance.sizes.T
    sizes = np.stack([np.minimum(nearest.drawn[:, 1], release_sizes), (true_sizes + honest.sizes) / 2], axis=1)
    expected = comparison.records[:, 0] / (comparison.records[:, 0] + honest.records)
    leads = nearest.closer_share - np.maximum(expected, 0.5)  # A tie counts half, which favours the smaller table.
    for group in np.flatnonzero(leads > comparison.chance._replace(sizes=sizes).margin(1).clip(LEAST_LEAD)).tolist():
        text = (
            f"{percent(nearest.closer_share[group])} of the release's records are nearer to the truth than to the "
            f"holdout, where chance would give {percent(expected[group])}."
        )
        yield Finding(group, "closer", "", leads[group], text)


def disclosure(comparison: Comparison, secret: str, figures: Mapping[str, Floats], honest: Honest) -> list[Finding]:
    """Find releases that tell more about the people in the truth than about those in a holdout."""
    sizes = np.stack([honest.sizes, comparison.chance.sizes[:, 0]], axis=1)
    findings = []
    for name, action in (("cap", "guessed"), ("disclosed", "given away")):
        shares = np.stack([figures[f"holdout_{name}"], figures[name]], axis=1).clip(max=1)
        for group in _leading(comparison, shares, sizes, tests=2):
            of_others, share = shares[group]
            text = (
                f"The secret {quoted(secret)} can be {action} for {percent(share)} of the people in the truth, but "
                f"for only {percent(of_others)} of those in the holdout."
            )
            findings.append(Finding(group, "disclosure", secret, share - of_others, text))
    return _largest_of_each_group(findings)
