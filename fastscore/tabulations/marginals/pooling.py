"""The figures of all the groups together, from those of each."""

from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean
from typing import Any, cast

from fastscore.core.catalogue import Measure
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.measuring import SHARES
from fastscore.tabulations.marginals.result import MarginalFigures


def pooled_figures(groups: Sequence[MarginalFigures], truths: Sequence[Hashable]) -> MarginalFigures:
    """Pool each figure as the catalogue declares. `truths` has a label of each group's truth, as one may serve many."""
    records_by_truth = {truth: figures["truth_records"] for truth, figures in zip(truths, groups, strict=True)}
    derived = {
        "equivalent_sample": min(figures["equivalent_sample"] or 0 for figures in groups) or None,
        "truth_records": sum(records_by_truth.values()),
    }
    pooled = {}
    for name, measure in CATALOGUE.figures.items():
        pooled[name] = derived[name] if measure.merge == "derived" else _sum_or_mean(measure, groups)
    return cast(MarginalFigures, pooled)


def _sum_or_mean(measure: Measure, groups: Sequence[Mapping[str, Any]]) -> float | None:
    """Pool one figure. It is not defined if any group lacks it."""
    values = [figures[measure.name] for figures in groups]
    if None in values:
        return None
    return sum(values) if measure.merge == "sum" else fmean(values)


def pooled_samples(scores: Floats) -> list[dict[str, float]]:
    """Return the groups' mean headline for a sample of each share, from any scores [group, share] they have."""
    means = map(fmean, scores.T.tolist())
    return [{"share": share, "k_marginal": mean} for share, mean in zip(SHARES, means, strict=False)]
