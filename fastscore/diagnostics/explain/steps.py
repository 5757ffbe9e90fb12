"""The kernels' decisions about each category of one row, laid out for a reader."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import Rules, keep_and_bin
from fastscore.results.summary import KeyValue


class CellSteps(TypedDict):
    """What became of one side's count of a category."""

    count: float
    share: float
    kept: bool
    kept_share: float
    bin: int


class CategorySteps(TypedDict):
    """A category that is not 0 on both sides."""

    category: object  # Its text, or a list of its parts.
    truth: CellSteps
    release: CellSteps
    false_presence: bool
    bins_moved: int


class SideSteps(TypedDict):
    """One side of the row."""

    total: float
    kept: int
    dropped: int
    negative: int
    largest_kept: float
    listed: bool


class Steps(TypedDict):
    """The decisions about one row."""

    blind: bool
    truth: SideSteps
    release: SideSteps
    empty_categories: int
    categories: list[CategorySteps]


class MetricSettings(TypedDict):
    """How the row was scored."""

    metric: str
    threshold: float
    presence_penalty: float
    bias_threshold: float
    bias_penalty: float
    bins: int
    rank_penalty: float
    rank_mode: str


class Explanation(Steps):
    """What `explain` returns. docs/diagnose.md says what each field means."""

    notice: str
    row: dict[str, KeyValue]
    worst_of: int
    settings: MetricSettings
    warnings: list[str]
    score: float
    penalties: dict[str, float]


def break_down_row(truth: Floats, release: Floats, labels: Sequence[object], rules: Rules) -> Steps:
    """Return every step for one row. Categories come largest first, without those that are 0 on both sides."""
    present = np.flatnonzero((truth != 0) | (release != 0)).tolist()
    present.sort(key=lambda code: (-truth[code], -release[code], str(labels[code])))
    truth_side, truth_cells = _break_down_side(truth[present].tolist(), rules)
    release_side, release_cells = _break_down_side(release[present].tolist(), rules)
    categories: list[CategorySteps] = [
        {
            "category": labels[code],
            "truth": in_truth,
            "release": in_release,
            "false_presence": in_release["kept"] and not in_truth["kept"],
            "bins_moved": abs(in_truth["bin"] - in_release["bin"]),
        }
        for code, in_truth, in_release in zip(present, truth_cells, release_cells, strict=True)
    ]
    return {
        "blind": all(side["total"] and not side["kept"] for side in (truth_side, release_side)),
        "truth": truth_side,
        "release": release_side,
        "empty_categories": rules.categories - len(present),
        "categories": categories,
    }


def _break_down_side(published: list[float], rules: Rules) -> tuple[SideSteps, list[CellSteps]]:
    """Have the kernel keep and bin one side's counts, and return what became of the side and of each count."""
    counts = [max(count, 0.0) for count in published]
    kept_buffer, bins = np.empty((2, len(counts)))
    keep_and_bin(np.array(counts, np.float64), rules, kept_buffer, bins)
    kept_counts = kept_buffer.tolist()
    total = math.fsum(counts)
    kept_total = math.fsum(kept_counts)
    cells: list[CellSteps] = [
        {
            "count": _int_if_whole(as_published),
            "share": count / total if count else 0.0,
            "kept": kept > 0,
            "kept_share": kept / kept_total if kept else 0.0,
            "bin": int(bin_from_zero) + 1,
        }
        for as_published, count, kept, bin_from_zero in zip(published, counts, kept_counts, bins, strict=True)
    ]
    side: SideSteps = {
        "total": _int_if_whole(total),
        "kept": sum(kept > 0 for kept in kept_counts),
        "dropped": sum(count > kept for count, kept in zip(counts, kept_counts, strict=True)),
        "negative": sum(count < 0 for count in published),
        "largest_kept": _int_if_whole(max(kept_counts, default=0.0)),
        "listed": True,
    }
    return side, cells


def _int_if_whole(count: float) -> float:
    return int(count) if count.is_integer() else count
