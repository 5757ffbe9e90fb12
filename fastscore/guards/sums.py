"""Finding, by their numbers alone, the lines of a matrix that are the sum of other lines.

A matrix here is [line, observation]. A line is whatever may be a total, such as a column of a wide table or a level of
a key, and each observation is one more occasion on which it has to equal the sum of its parts.
"""

import math

import numpy as np

from fastscore.kernels.jit import Floats, Ints

ODDS = 1e5  # The odds against finding a sum by chance in a table that has none.
MOST_OBSERVATIONS = 64  # More would add cost, and no certainty.
MOST_SOLVED = 48  # Up to this many lines, a sum's parts may stand anywhere.


def find_sums(lines: Floats) -> list[int]:
    """Return the positions of the lines that are sums of others, largest first.

    Among many lines, a sum is found only if it stands beside its parts, or is that of all the others.
    """
    lines = np.nan_to_num(lines, posinf=0, neginf=0).clip(0, 1e15)
    filled = np.flatnonzero(lines.any(axis=1))
    if len(filled) < 3:
        return []
    lines = lines[filled]
    weights = np.random.default_rng(0).uniform(1, 2, max(lines.shape))
    lines = _distinct_observations(lines, weights)  # A repeated observation is no new evidence.
    line_count, observation_count = lines.shape
    checksums = (lines * weights[:observation_count]).sum(axis=1)
    # Unrelated counts near x are equal about once in 2.5 √x tries. So this is the log of the number of ways to choose
    # a line's parts that may be tried before a match could be chance.
    log_tries_allowed = np.log1p(2.5 * np.sqrt(lines)).sum(axis=1) - math.log(ODDS)

    sums: list[int] = []
    remaining = np.arange(line_count)
    while True:  # With the subtotals gone, a total may come to stand beside its parts.
        candidates = _beside_their_parts(lines, checksums, remaining)
        accepted = [line for line in candidates if log_tries_allowed[line] > math.log(2 * line_count)]
        if not accepted:
            break
        sums += accepted
        remaining = np.setdiff1d(remaining, accepted)
    if 2 < len(remaining) <= min(MOST_SOLVED, observation_count - 2):
        log_subsets = len(remaining) * math.log(2)
        solved = [int(remaining[position]) for position in _with_parts_anywhere(lines[remaining])]
        sums += [line for line in solved if log_tries_allowed[line] > log_subsets]
    sums.sort(key=lambda line: -checksums[line])
    return [int(filled[line]) for line in sums]


def _distinct_observations(lines: Floats, weights: Floats) -> Floats:
    """Drop the observations that repeat another. Random weights give equal sums only to equal observations."""
    weighted_sums = (weights[: len(lines), None] * lines).sum(axis=0)
    _, first_of_each = np.unique(weighted_sums, return_index=True)
    return lines[:, first_of_each]


def _is_sum(line: Floats, parts: Floats) -> bool:
    return len(parts) > 1 and np.allclose(line, parts.sum(axis=0), rtol=1e-9, atol=1e-9)


def _beside_their_parts(lines: Floats, checksums: Floats, remaining: Ints) -> set[int]:
    """Return the `remaining` lines that equal a run of those just after or before them, or all the others.

    A line's checksum is a weighted sum of it, so only runs whose checksums add up need a closer look.
    """
    sums = set()
    for order in (remaining, remaining[::-1]):
        running_total = checksums[order].cumsum()
        # If a line's parts follow it, the running total has grown by that line's checksum again at the last of them.
        total_after_parts = running_total + checksums[order]
        last_parts = running_total.searchsorted(total_after_parts * (1 - 1e-11)).clip(max=len(order) - 1)
        adds_up = np.isclose(running_total[last_parts], total_after_parts, rtol=1e-11, atol=0)
        for position in np.flatnonzero(adds_up):
            parts = order[position + 1 : last_parts[position] + 1]
            if _is_sum(lines[order[position]], lines[parts]):
                sums.add(int(order[position]))
    largest = int(remaining[checksums[remaining].argmax()])
    all_others = remaining[remaining != largest]
    if _is_sum(lines[largest], lines[all_others]):
        sums.add(largest)
    return sums


def _with_parts_anywhere(lines: Floats) -> list[int]:
    """Return the lines that are the sum of any smaller ones.

    From the smallest up, each line is either independent of those before it, or has weights on them. The weights of a
    sum are 1 on its parts, and 0 on the rest.
    """
    if np.linalg.matrix_rank(lines) == len(lines):
        return []
    sums: list[int] = []
    possible_parts: list[int] = []
    for line in lines.sum(axis=1).argsort().tolist():
        smaller_lines = lines[possible_parts]
        weights = np.linalg.lstsq(smaller_lines.T, lines[line])[0] if possible_parts else np.empty(0)
        if _is_sum(lines[line], smaller_lines[weights > 0.5]):
            sums.append(line)
        else:
            possible_parts.append(line)
    return sums
