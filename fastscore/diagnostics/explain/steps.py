"""The kernels' decisions about each category of one row, laid out for a reader."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastscore.kernels.jit import Floats
from fastscore.kernels.metric import Rules, keep_and_bin


def break_down_row(truth: Floats, release: Floats, labels: Sequence[object], rules: Rules) -> dict[str, Any]:
    """Every step for one row. Categories come largest first, without those that are 0 on both sides."""
    present = np.flatnonzero((truth != 0) | (release != 0)).tolist()
    present.sort(key=lambda code: (-truth[code], -release[code], str(labels[code])))
    (truth_side, truth_cells), (release_side, release_cells) = (
        _break_down_side(counts[present].tolist(), rules) for counts in (truth, release)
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


def _break_down_side(published: list[float], rules: Rules) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    counts = [max(count, 0.0) for count in published]
    total, (kept_counts, bins) = math.fsum(counts), np.empty((2, len(counts)))
    keep_and_bin(np.array(counts, np.float64), rules, kept_counts, bins)
    kept = kept_counts.tolist()
    kept_total = math.fsum(kept)
    cells = [
        {
            "count": _tidy(as_published),
            "share": count / total if count else 0.0,
            "kept": left > 0,
            "kept_share": left / kept_total if left else 0.0,
            "bin": int(rank) + 1,
        }
        for as_published, count, left, rank in zip(published, counts, kept, bins, strict=True)
    ]
    side = {
        "total": _tidy(total),
        "kept": sum(left > 0 for left in kept),
        "dropped": sum(count > left for count, left in zip(counts, kept, strict=True)),
        "negative": sum(count < 0 for count in published),
        "largest_kept": _tidy(max(kept, default=0.0)),
    }
    return side, cells


def _tidy(count: float) -> float:
    return int(count) if count.is_integer() else count
