"""The metric's decisions about each category of one row. The penalties themselves are the kernel's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import EDGE, Rules


def walk_row(truth: Floats, release: Floats, labels: Sequence[object], rules: Rules) -> dict[str, Any]:
    """Every step for one row. Categories come largest first, without those that are 0 on both sides."""
    present = np.flatnonzero((truth != 0) | (release != 0)).tolist()
    present.sort(key=lambda code: (-truth[code], -release[code], str(labels[code])))
    (truth_side, truth_cells), (release_side, release_cells) = (
        _walk_side(counts[present].tolist(), rules) for counts in (truth, release)
    )
    categories = [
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


def _walk_side(published: list[float], rules: Rules) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    counts = [max(count, 0.0) for count in published]
    total, largest = math.fsum(counts), max(counts, default=0.0)
    whole = all(count.is_integer() for count in counts)
    kept = [count if _is_kept(count, total, whole, rules) else 0.0 for count in counts]
    kept_total = math.fsum(kept)
    cells = [
        {
            "count": _tidy(as_published),
            "share": count / total if count else 0.0,
            "kept": left > 0,
            "kept_share": left / kept_total if left else 0.0,
            "bin": _bin(left, largest, whole, rules) if left else 1,
        }
        for as_published, count, left in zip(published, counts, kept, strict=True)
    ]
    side = {
        "total": _tidy(total),
        "kept": sum(left > 0 for left in kept),
        "dropped": sum(count > left for count, left in zip(counts, kept, strict=True)),
        "negative": sum(count < 0 for count in published),
        "largest_kept": _tidy(max(kept, default=0.0)),
    }
    return side, cells


def _is_kept(count: float, total: float, whole: bool, rules: Rules) -> bool:
    if whole:
        return int(count) * rules.threshold_denominator >= int(total) * rules.threshold_numerator
    return count >= rules.threshold * (1 - EDGE) * total


def _bin(count: float, largest: float, whole: bool, rules: Rules) -> int:
    if whole:
        return rules.bin_steps * int(count) // int(largest) + 1
    return math.floor(count / largest * (rules.bin_steps * (1 + EDGE))) + 1


def _tidy(count: float) -> float:
    return int(count) if count.is_integer() else count
