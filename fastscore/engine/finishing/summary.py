"""From merged sums to the figures and warnings of summary.json."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import polars as pl

from fastscore.core.errors import plural
from fastscore.core.measures import CONFUSION, COVERAGE, PARTS
from fastscore.core.notices import Notice
from fastscore.core.settings import Settings
from fastscore.engine.cells.groups import as_stored
from fastscore.engine.consumers.error_measures import error_figures, ratio
from fastscore.engine.finishing.medians import POOLED
from fastscore.engine.finishing.segments import segment_figures
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Progress
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats
from fastscore.results.computed import heading
from fastscore.results.gates import as_json
from fastscore.results.summary import Coverage, Figures, Summary

SUBJECTS = ("map", "category")  # What a trend's series are of.

Medians = dict[str, dict[int, float]]  # By subject and group. Without a time axis there are no subjects.


def build_summary(
    settings: Settings, plan: Plan, progress: Progress, medians: Medians, warnings: list[Notice]
) -> Summary:
    """The pooled figures, and each group's."""
    # Each has a line for each group and then the pool's, which POOLED finds from the end.
    names = [
        name for name in ("segments", "seen", *COVERAGE, *(f"{own}_trend" for own in medians)) if name in progress.sums
    ]
    sums = {name: np.concatenate([progress.sums[name], progress.sums[name].sum(0, keepdims=True)]) for name in names}
    segments = pl.DataFrame(segment_figures(sums["segments"], plan.categories)).to_dicts()

    def figures(group: int) -> Figures:
        own = {name: lines[group] for name, lines in sums.items()}
        found = _figures(plan, segments[group], own, {subject: of.get(group) for subject, of in medians.items()})
        groups = range(plan.groups.height) if group == POOLED else [group]
        found["errors"] = error_figures(progress, groups, segments[group], plan) if plan.measures.errors else None
        return found

    pooled = figures(POOLED)
    warnings = [*warnings, *_coverage_warnings(pooled["coverage"], plan)]
    return {
        **heading(settings.recorded(), list(plan.stored_keys.values()), warnings),
        **pooled,
        "groups": [
            {"by": {key.name: as_json(values[key.column]) for key in plan.keys if key.role == "by"}, **figures(group)}
            for group, values in enumerate(
                as_stored(plan.groups, as_text=plan.keys_as_text).to_dicts() if plan.groups.width else []
            )
        ],
    }


def _figures(plan: Plan, segment: dict[str, Any], sums: dict[str, Any], medians: dict[str, float | None]) -> Figures:
    line, weight = sums["segments"], plan.measures.trend_weight
    counts = {name: int(segment.get(name, sums.get(name, 0))) for name in COVERAGE}
    clipped_r2 = ratio(sums["map_trend"][tally.CLIPPED_R2], sums["map_trend"][tally.DEFINED]) if medians else None
    return {
        "rows": segment["rows"],
        "categories": plan.categories,
        "score": segment["score"],
        "score_sum": float(line[tally.SCORE]),
        "weighted_score": ratio(line[tally.WEIGHTED_SCORE], line[tally.TRUTH_TOTAL]),
        "combined_score": None if clipped_r2 is None else (1 - weight) * segment["score"] + weight * clipped_r2,
        "penalties": {name: segment[name] for name in PARTS},
        "confusion": {name: segment[name] for name in CONFUSION},
        "coverage": cast(Coverage, counts | {"seen_share": ratio(sums["seen"], line[tally.TRUTH_TOTAL])}),
        "trend": {f"by_{own}": _trend(sums[f"{own}_trend"], median) for own, median in medians.items()} or None,
        "errors": None,
    }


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
    share = f"{plan.metric.threshold * 100:g}%"
    wordings = {
        "truth_only_rows": ("row", "{} in the truth only; scored against zeros."),
        "release_only_rows": ("row", "{} in the release only; scored against zeros."),
        "clipped_cells": ("negative count", "{} in the release; scored as 0."),
        "missing_cells": ("blank or missing count", "{}; scored as 0."),
        "blind_rows": (
            "blind row",
            f"{{}}: no category reaches {share} on either side, so the metric cannot see them. Lower --threshold.",
        ),
    }
    is_little = coverage["seen_share"] is not None and coverage["seen_share"] < 0.5
    little = (
        "The score sees little: the counts that it keeps are under half of the truth. The measures of --errors see all."
    )
    return [Notice("sees-little", little)] * is_little + [
        Notice(name.replace("_", "-"), text.format(plural(coverage[name], noun)))
        for name, (noun, text) in wordings.items()
        if coverage[name]
    ]
