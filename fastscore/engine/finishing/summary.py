"""From merged sums to the figures and warnings of summary.json."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastscore.core.errors import plural
from fastscore.core.measures import CONFUSION, COVERAGE, PARTS
from fastscore.core.notices import Notice
from fastscore.core.settings import Settings
from fastscore.engine.cells.groups import as_stored
from fastscore.engine.consumers.error_measures import error_figures, ratio
from fastscore.engine.finishing.segments import segment_figures
from fastscore.engine.plan import Plan
from fastscore.engine.progress import SEEN, SEGMENTS, TRENDS, Progress
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats
from fastscore.results.computed import heading
from fastscore.results.summary import Coverage, ScoreFigures, Summary, as_json
from fastscore.runtime.quantiles import POOLED

Medians = dict[str, dict[int, float]]  # Of r2, by subject and group. Without a time axis there are no subjects.

LEAST_SEEN_SHARE = 0.5
SEES_LITTLE = (
    "The score sees little: the counts that it keeps are under half of the truth. The measures of --errors see all."
)


def build_summary(
    settings: Settings, plan: Plan, progress: Progress, medians: Medians, warnings: list[Notice]
) -> Summary:
    """Return the pooled figures, and each group's."""
    sums = {name: _with_pooled_line(by_group) for name, by_group in progress.sums.items()}
    segments = pl.DataFrame(segment_figures(sums[SEGMENTS], plan.categories)).to_dicts()

    def figures_of(group: int) -> ScoreFigures:
        group_sums = {name: by_group[group] for name, by_group in sums.items()}
        group_medians = {subject: by_group.get(group) for subject, by_group in medians.items()}
        figures = _figures(plan, segments[group], group_sums, group_medians)
        if plan.measures.errors:
            groups = range(plan.groups.height) if group == POOLED else range(group, group + 1)
            figures["errors"] = error_figures(progress, groups, segments[group], plan)
        return figures

    pooled = figures_of(POOLED)
    warnings = [*warnings, *_coverage_warnings(pooled["coverage"], plan)]
    return {
        **heading(settings.recorded(), list(plan.stored_keys.values()), warnings),
        **pooled,
        "groups": [{"by": labels, **figures_of(group)} for group, labels in enumerate(_group_labels(plan))],
    }


def _with_pooled_line(by_group: NDArray[Any]) -> NDArray[Any]:
    """Add a last line with the sum of all the groups. As an index, POOLED finds it from the end."""
    return np.concatenate([by_group, by_group.sum(axis=0, keepdims=True)])


def _group_labels(plan: Plan) -> list[dict[str, Any]]:
    """Return each group's `by` keys, under the user's names. Without any such keys, no group is listed."""
    if not plan.groups.width:
        return []
    by_keys = [key for key in plan.keys if key.role == "by"]
    groups = as_stored(plan.groups, as_text=plan.keys_as_text).to_dicts()
    return [{key.name: as_json(group[key.column]) for key in by_keys} for group in groups]


def _figures(
    plan: Plan, segment: dict[str, Any], sums: dict[str, Any], medians: dict[str, float | None]
) -> ScoreFigures:
    """Return the figures of one group, or of the pool, without the error measures."""
    totals = sums[SEGMENTS]
    # A count is among the segment's figures, or else a sum of its own. One that nothing has added to is 0.
    counts = {name: int(segment.get(name, sums.get(name, 0))) for name in COVERAGE}
    seen_share = ratio(sums[SEEN], totals[tally.TRUTH_TOTAL])
    trend = None
    combined_score = None
    if medians:
        trend = {f"by_{subject}": _trend(sums[TRENDS[subject]], median) for subject, median in medians.items()}
        combined_score = _combined_score(segment["score"], sums[TRENDS["map"]], plan.measures.trend_weight)
    return {
        "rows": segment["rows"],
        "categories": plan.categories,
        "score": segment["score"],
        "score_sum": float(totals[tally.SCORE]),
        "weighted_score": ratio(totals[tally.WEIGHTED_SCORE], totals[tally.TRUTH_TOTAL]),
        "combined_score": combined_score,
        "penalties": {name: segment[name] for name in PARTS},
        "confusion": {name: segment[name] for name in CONFUSION},
        "coverage": cast(Coverage, counts | {"seen_share": seen_share}),
        "trend": trend,
        "errors": None,
    }


def _combined_score(score: float, map_trend: Floats, weight: float) -> float | None:
    clipped_r2 = ratio(map_trend[tally.CLIPPED_R2], map_trend[tally.DEFINED])
    if clipped_r2 is None:
        return None
    return (1 - weight) * score + weight * clipped_r2


def _trend(sums: Floats, median: float | None) -> dict[str, float | None]:
    return {
        "series": int(sums[tally.SERIES]),
        "undefined": int(sums[tally.SERIES] - sums[tally.DEFINED]),
        "r2_mean": ratio(sums[tally.R2], sums[tally.DEFINED]),
        "r2_median": median,
        "shifted_r2_mean": ratio(sums[tally.SHIFTED_R2], sums[tally.DEFINED]),
        "correlation_mean": ratio(sums[tally.CORRELATION], sums[tally.CORRELATED]),
    }


def _coverage_warnings(coverage: Mapping[str, Any], plan: Plan) -> list[Notice]:
    threshold = f"{plan.metric.threshold * 100:g}%"
    wordings = {  # What each measure counts, and the words that follow its count.
        "truth_only_rows": ("row", " in the truth only; scored against zeros."),
        "release_only_rows": ("row", " in the release only; scored against zeros."),
        "clipped_cells": ("negative count", " in the release; scored as 0."),
        "missing_cells": ("blank or missing count", "; scored as 0."),
        "blind_rows": (
            "blind row",
            f": no category reaches {threshold} on either side, so the metric cannot see them. Lower --threshold.",
        ),
    }
    warnings = []
    if coverage["seen_share"] is not None and coverage["seen_share"] < LEAST_SEEN_SHARE:
        warnings.append(Notice("sees-little", SEES_LITTLE))
    for name, (noun, ending) in wordings.items():
        if coverage[name]:
            warnings.append(Notice(name.replace("_", "-"), plural(coverage[name], noun) + ending))
    return warnings
