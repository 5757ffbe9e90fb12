"""The figures of each group and of all the groups together, as a summary holds them."""

import math
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from fastscore.kernels.jit import Floats, Ints
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.comparing import Figures
from fastscore.tabulations.marginals.measuring import SHARES
from fastscore.tabulations.writing import as_count

SECTIONS = ("users", "nearest", "disclosure", "holdout")  # Each is null unless a flag asks for it.
_OF_THE_TRUTH = {("truth_records",), ("users", "truth")}

Path = tuple[str, ...]


def by_group(figures: Figures) -> list[dict[str, Any]]:
    """Return each group's figures."""
    listed = [_as_in_summary(path, values.tolist()) for path, values in figures.items()]
    return [_nested(dict(zip(figures, of_group, strict=True))) for of_group in zip(*listed, strict=True)]


def pooled(figures: Figures, truths: Ints) -> dict[str, Any]:
    """Pool each figure as the catalogue declares. `truths` numbers each group's truth, as one may serve many."""
    _, one_for_each_truth = np.unique(truths, return_index=True)
    whole = {}
    for path, values in figures.items():
        is_real = path in _OF_THE_TRUTH or path[0] == "holdout"
        (whole[path],) = _as_in_summary(path, [_pool(path, values[one_for_each_truth] if is_real else values)])
    return _nested(whole)


def _pool(path: Path, values: Floats) -> float:
    """Pool one figure. Unless it is the worst of some, it is not defined if any group lacks it."""
    measure = CATALOGUE.measure_of(".".join(path))
    assert measure
    if measure.merge == "mean":
        return fmean(values.tolist())
    if measure.name.startswith("worst_"):
        return float(np.fmax.reduce(values))
    return float(values.min() if measure.name == "equivalent_sample" else values.sum())


def _as_in_summary(path: Path, values: Iterable[float]) -> list[float | None]:
    measure = CATALOGUE.measure_of(".".join(path))
    assert measure
    is_total = measure.is_count or measure.name in ("truth_records", "release_records")
    if is_total:
        return [None if math.isnan(value) else as_count(value) for value in values]
    return [value if math.isfinite(value) else None for value in values]


def _nested(by_path: Mapping[Path, float | None]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for (*sections, name), value in by_path.items():
        section = nested
        for section_name in sections:
            section = section.setdefault(section_name, {})
        section[name] = value
    return nested | {section: None for section in SECTIONS if section not in nested}


def pooled_samples(scores: Floats) -> list[dict[str, float]]:
    """Return the groups' mean headline for a sample of each share, from any scores [group, share] they have."""
    means = map(fmean, scores.T.tolist())
    return [{"share": share, "k_marginal": mean} for share, mean in zip(SHARES, means, strict=False)]
