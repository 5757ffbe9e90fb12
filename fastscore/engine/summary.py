"""From merged sums to the figures and warnings of summary.json."""

from typing import Any, NamedTuple

import numpy as np

from fastscore import __version__
from fastscore.engine import reduce
from fastscore.engine.error_measures import error_figures, ratio
from fastscore.engine.groups import as_stored
from fastscore.engine.medians import POOLED
from fastscore.engine.partial import Coverage, Totals
from fastscore.engine.plan import Plan
from fastscore.errors import plural
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats
from fastscore.measures import CONFUSION, PARTS
from fastscore.results.gates import as_json
from fastscore.results.schema import FORMAT_VERSION
from fastscore.settings import Settings


class Trend(NamedTuple):
    """The series of one kind."""

    sums: Floats  # A line for each group.
    medians: dict[int, float]


def build_summary(
    settings: Settings, plan: Plan, totals: dict[int, Totals], trends: dict[str, Trend] | None, warnings: list[str]
) -> dict[str, Any]:
    """The pooled figures, and each group's."""
    pooled = _figures(plan, sum(totals.values(), Totals()), trends, POOLED)
    groups = [
        {"by": {key.name: as_json(values[key.column]) for key in plan.keys if key.role == "by"}}
        | _figures(plan, totals[group], trends, group)
        for group, values in enumerate(as_stored(plan.groups).to_dicts() if plan.groups.width else [])
    ]
    return {
        "format_version": FORMAT_VERSION,
        "fastscore_version": __version__,
        "settings": settings.recorded(),
        "keys": list(plan.stored_keys.values()),
        "warnings": [*warnings, *_coverage_warnings(pooled["coverage"], plan)],
        "gates": [],
        **pooled,
        "groups": groups,
    }


def _figures(plan: Plan, totals: Totals, trends: dict[str, Trend] | None, group: int) -> dict[str, Any]:
    sums = totals.segment
    segment = {name: column.item() for name, column in reduce.segment_figures(sums[None], plan.categories).items()}
    lines = {
        name: trend.sums.sum(axis=0) if group == POOLED else trend.sums[group] for name, trend in (trends or {}).items()
    }
    clipped_r2 = ratio(lines["by_map"][reduce.CLIPPED_R2], lines["by_map"][reduce.DEFINED]) if lines else None
    confusion = {name: segment[name] for name in CONFUSION}
    weight = plan.measures.trend_weight
    return {
        "rows": segment["rows"],
        "categories": plan.categories,
        "score": segment["score"],
        "score_sum": float(sums[tally.SCORE]),
        "weighted_score": ratio(sums[tally.WEIGHTED_SCORE], sums[tally.TRUTH_TOTAL]),
        "combined_score": None if clipped_r2 is None else (1 - weight) * segment["score"] + weight * clipped_r2,
        "penalties": {name: segment[name] for name in PARTS},
        "confusion": confusion,
        "coverage": Coverage._make(totals.coverage.tolist())._asdict() | {"blind_rows": segment["blind_rows"]},
        "trend": trends and {name: _trend(lines[name], trend.medians.get(group)) for name, trend in trends.items()},
        "errors": totals.errors and error_figures(totals.errors, confusion),
    }


def _trend(sums: np.ndarray, median: float | None) -> dict[str, Any]:
    return {
        "series": int(sums[reduce.SERIES]),
        "undefined": int(sums[reduce.SERIES] - sums[reduce.DEFINED]),
        "r2_mean": ratio(sums[reduce.R2], sums[reduce.DEFINED]),
        "r2_median": median,
        "shifted_r2_mean": ratio(sums[reduce.SHIFTED_R2], sums[reduce.DEFINED]),
        "correlation_mean": ratio(sums[reduce.CORRELATION], sums[reduce.CORRELATED]),
    }


def _coverage_warnings(coverage: dict[str, int], plan: Plan) -> list[str]:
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
    return [text.format(plural(coverage[name], noun)) for name, (noun, text) in wordings.items() if coverage[name]]
