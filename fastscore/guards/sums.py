"""Finding, by their numbers alone, the lines of a matrix that are the sum of other lines."""

import math

import numpy as np

from fastscore.kernels.jit import Floats, Ints

ODDS = 1e5  # Against finding one by chance in a table that has none.
MOST_OBSERVATIONS = 64  # More would add cost, and no certainty.
MOST_SOLVED = 48  # Up to this many lines, a sum's parts may stand anywhere.


def find_sums(lines: Floats) -> list[int]:
    """The places of such lines in [line, observation], largest first. Among many, a sum stands beside its parts."""
    lines = np.nan_to_num(lines, posinf=0, neginf=0).clip(0, 1e15)
    filled = np.flatnonzero(lines.any(axis=1))
    if len(filled) < 3:
        return []
    lines = lines[filled]
    weights = np.random.default_rng(0).uniform(1, 2, max(lines.shape))
    lines = lines[:, np.unique((weights[: len(lines), None] * lines).sum(axis=0), return_index=True)[1]]
    # Unrelated counts near x are equal about once in 2.5 √x tries, and a repeated observation is no new evidence.
    evidence = np.log1p(2.5 * np.sqrt(lines)).sum(axis=1) - math.log(ODDS)
    marks = (lines * weights[: lines.shape[1]]).sum(axis=1)
    left, found = np.arange(len(lines)), list[int]()
    while sums := [at for at in _beside_their_parts(lines, marks, left) if evidence[at] > math.log(2 * len(lines))]:
        found, left = found + sums, np.setdiff1d(left, sums)
    if 2 < len(left) <= min(MOST_SOLVED, lines.shape[1] - 2):
        found += [int(left[at]) for at in _anywhere(lines[left]) if evidence[left[at]] > len(left) * math.log(2)]
    return [int(filled[at]) for at in sorted(found, key=lambda at: -marks[at])]


def _is_sum(line: Floats, parts: Floats) -> bool:
    return len(parts) > 1 and np.allclose(line, parts.sum(axis=0), rtol=1e-9, atol=1e-9)


def _beside_their_parts(lines: Floats, marks: Floats, left: Ints) -> set[int]:
    """Those that equal a run of the lines `left` just after or before them, or all the others.

    A line's mark is a weighted sum of it, so only runs whose marks add up need a closer look.
    """
    found = set()
    for order in (left, left[::-1]):
        ends = marks[order].cumsum()
        wanted = ends + marks[order]
        lasts = ends.searchsorted(wanted * (1 - 1e-11)).clip(max=len(order) - 1)
        for at in np.flatnonzero(np.isclose(ends[lasts], wanted, rtol=1e-11, atol=0)):
            if _is_sum(lines[order[at]], lines[order[at + 1 : lasts[at] + 1]]):
                found.add(int(order[at]))
    largest = int(left[marks[left].argmax()])
    return found | ({largest} if _is_sum(lines[largest], lines[left[left != largest]]) else set())


def _anywhere(lines: Floats) -> list[int]:
    """From the smallest up, each line is either independent of those before it, or has weights on them."""
    if np.linalg.matrix_rank(lines) == len(lines):
        return []
    parts, found = list[int](), []
    for at in lines.sum(axis=1).argsort().tolist():
        weights = np.linalg.lstsq(lines[parts].T, lines[at])[0] if parts else np.empty(0)
        if _is_sum(lines[at], lines[parts][weights > 0.5]):
            found.append(at)
        else:
            parts.append(at)
    return found
