"""Findings about a release's levels, pairs and people. `amounts.py` has those about its numbers."""

from collections.abc import Iterator, Sequence

import numpy as np

from fastscore.core.errors import quoted
from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.comparing import Comparison
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.figures import MeasuredMarginals, ratio
from fastscore.tabulations.marginals.findings import amounts
from fastscore.tabulations.marginals.findings.chance import Chance, surprise
from fastscore.tabulations.marginals.findings.finding import Finding, level_name, percent, times

LEAST_DISTANCE = 0.02  # A smaller one is no finding, however sure it is.
LEAST_RATIO = 2  # Of a level's two shares, unless they differ by LEAST_DISTANCE.
RARE_COUNT = 60  # Chance could take only a level with fewer records from one side.
NAMED_LEVELS = 3
UNSEEN_PER_CELL = 0.6  # The records by which a sparse cell can pass `expected_tvd`, which knows no unseen cells.


def find(comparison: Comparison) -> list[Finding]:
    """Return what is wrong with a release's usefulness."""
    is_empty = comparison.totals[:, 1] == 0
    findings = [Finding(group, "empty", "", 1.0, "It has no records.") for group in np.flatnonzero(is_empty).tolist()]
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        findings += _of_levels(comparison)
        findings += amounts.find(comparison)
        named = {(finding.group, finding.columns) for finding in findings}
        findings += [finding for finding in _distributions(comparison) if (finding.group, finding.columns) not in named]
        findings += _combinations(comparison)
        findings += _relations(comparison)
        findings += _of_people(comparison)
    return findings


def _of_levels(comparison: Comparison) -> Iterator[Finding]:
    """Find levels that one side lacks, and in each column the level whose share is furthest off."""
    measured, sizes = comparison.marginals, comparison.chance.sizes[:, None]
    all_shares = [ratio(counts, comparison.totals[:, None]) for counts in measured.measurer.margins]
    both_counts = [(shares * sizes).sum(axis=2) for shares in all_shares]
    limit = comparison.chance.limit_for(sum((counts > 0).sum(axis=1) for counts in both_counts))[:, None]
    limit_of_lone = comparison.chance.limit_for(
        sum(((counts > 0) & (counts < RARE_COUNT)).sum(axis=1) for counts in both_counts)
    )[:, None]
    for column, unordered_shares in zip(measured.columns, all_shares, strict=True):
        shares = unordered_shares[:, column.levels_by_label]  # So that a tie is settled alike on every run.
        true_shares, release_shares = shares[..., 0], shares[..., 1]
        surprises = surprise(shares, sizes)
        is_lone = surprises > limit_of_lone
        yield from _lone_levels("lost-level", column, np.where(is_lone & (release_shares == 0), true_shares, 0))
        yield from _lone_levels("new-level", column, np.where(is_lone & (true_shares == 0), release_shares, 0))

        gaps, smaller_shares = abs(true_shares - release_shares), shares.min(axis=2)
        matters = (gaps >= LEAST_DISTANCE) | (shares.max(axis=2) >= LEAST_RATIO * smaller_shares)
        gaps = np.where(matters & (surprises > limit) & (smaller_shares > 0), gaps, 0)
        for group in np.flatnonzero(gaps.any(axis=1)).tolist():
            rank = gaps[group].argmax()
            text = f"In {quoted(column.name)}, {_level_at(column, rank)} is {_how_common(*shares[group, rank])}."
            yield Finding(group, "share", column.name, gaps[group, rank], text)


def _lone_levels(kind: str, column: BinnedColumn, shares: Floats) -> Iterator[Finding]:
    """Word the levels that only one side has, from their `shares` [group, rank] of that side."""
    for group in np.flatnonzero(shares.any(axis=1)).tolist():
        count, size = np.count_nonzero(shares[group]), shares[group].sum()
        largest = (-shares[group]).argsort(kind="stable")[: min(count, NAMED_LEVELS)]
        levels = ", ".join(_level_at(column, rank) for rank in largest)
        if count > NAMED_LEVELS:
            levels += f" and {count - NAMED_LEVELS:,} more"
        if kind == "lost-level":
            text = f"In {quoted(column.name)}, the release has lost {levels}."
        else:
            text = f"In {quoted(column.name)}, {percent(size)} of the release has {levels}, which the truth lacks."
        yield Finding(group, kind, column.name, size, text)


def _level_at(column: BinnedColumn, rank: int) -> str:
    return level_name(column.labels[int(column.levels_by_label[rank])])


def _how_common(true_share: float, release_share: float) -> str:
    if release_share > true_share:
        return f"{times(release_share / true_share)} as common as in the truth"
    return f"only {percent(release_share / true_share)} as common as in the truth"


def _excess(measured: MeasuredMarginals, marginals: Sequence[Marginal], chance: Chance) -> tuple[Floats, Floats]:
    """Return the tvd [group, marginal] beyond that of two samples, and how much of that could be chance."""
    excess = measured.tvd(marginals) - measured.expected_tvd(marginals, chance.sizes)
    true_cells = measured.sums(marginals)[..., kernels.IN_TRUTH]
    unseen = UNSEEN_PER_CELL * true_cells / np.maximum(measured.measurer.totals[:, :1], 1)
    return excess, np.maximum(unseen + chance.margin(len(marginals))[:, None], LEAST_DISTANCE)


def _distributions(comparison: Comparison) -> Iterator[Finding]:
    """Find columns that are a little off in many levels."""
    columns = comparison.marginals.columns
    excess, by_chance = _excess(comparison.marginals, [(place,) for place in range(len(columns))], comparison.chance)
    for group, place in np.argwhere(excess > by_chance).tolist():
        name, size = columns[place].name, excess[group, place]
        text = f"In {quoted(name)}, {percent(size)} of the records would have to move, beyond what chance explains."
        yield Finding(group, "distribution", name, size, text)


def _relations(comparison: Comparison) -> Iterator[Finding]:
    """Find pairs that are further off than their two columns explain."""
    measured, pairs = comparison.marginals, comparison.marginals.measurer.pairs
    if not pairs:
        return
    alone, _ = _excess(measured, [(place,) for place in range(len(measured.columns))], comparison.chance)
    excess, by_chance = _excess(measured, pairs, comparison.chance)
    unexplained = excess - alone.clip(0)[:, np.array(pairs)].sum(axis=2)
    for group, position in np.argwhere(unexplained > by_chance).tolist():
        first, second = (measured.columns[place].name for place in pairs[position])
        size = unexplained[group, position]
        text = f"{quoted(first)} and {quoted(second)} are related wrongly, in about {percent(size)} of the records."
        yield Finding(group, "relation", f"{first}+{second}", size, text)


def _combinations(comparison: Comparison) -> Iterator[Finding]:
    """Find the cells of pairs that one side has far more of than the other, as five-year-old widows are."""
    measured, pairs = comparison.marginals, comparison.marginals.measurer.pairs
    if not pairs:
        return
    oddest = np.stack([measured.state.by_marginal[pair].oddest for pair in pairs], axis=1)
    shares = ratio(oddest[..., kernels.TRUTH :], comparison.totals[:, None])
    limit = comparison.chance.limit_for(measured.sums(pairs)[..., kernels.CELLS].sum(axis=1, keepdims=True))
    for group, position in np.argwhere(surprise(shares, comparison.chance.sizes[:, None]) > limit).tolist():
        first, second = (measured.columns[place] for place in pairs[position])
        first_rank, second_rank = divmod(measured.state.by_marginal[pairs[position]].oddest_words[group], second.size)
        cell = f"{_level_at(first, first_rank)} in {quoted(first.name)} "
        cell += f"with {_level_at(second, second_rank)} in {quoted(second.name)}"
        true_share, release_share = shares[group, position]
        if not true_share:
            kind, text = (
                "new-combination",
                f"{percent(release_share)} of the release has {cell}, which no true record has.",
            )
        elif not release_share:
            kind, text = "combination", f"The release has lost {cell}."
        else:
            kind, text = "combination", f"The combination of {cell} is {_how_common(true_share, release_share)}."
        yield Finding(group, kind, f"{first.name}+{second.name}", abs(true_share - release_share), text)


def _of_people(comparison: Comparison) -> Iterator[Finding]:
    """Find people with too many or too few records, and columns that change wrongly between a person's records."""
    people = comparison.people
    if people is None:
        return
    is_off = people.records_ks > np.maximum(comparison.chance.margin(tests=2), LEAST_DISTANCE)
    for group in np.flatnonzero(is_off).tolist():
        size = people.records_ks[group]
        text = f"At least {percent(size)} of the release's people have too many or too few records."
        yield Finding(group, "records-per-person", "", size, text)
    if people.transitions is None:
        return
    steps, places = people.transitions.measurer.totals, list(people.pair_of_column)
    # The release is taken to have as many steps for its size as the truth, so that having few hides nothing.
    steps_each = (steps[:, :1] / comparison.chance.sizes[:, :1]).clip(max=1)
    chance = comparison.chance._replace(sizes=comparison.chance.sizes * steps_each)
    excess, by_chance = _excess(people.transitions, list(people.pair_of_column.values()), chance)
    for group, position in np.argwhere(excess > by_chance).tolist():
        name, size = comparison.marginals.columns[places[position]].name, excess[group, position]
        text = (
            f"From a person's record to their next, {quoted(name)} changes wrongly, in about {percent(size)} of the "
            "steps. That is how records look that were shuffled among people."
        )
        yield Finding(group, "transitions", name, size, text)
