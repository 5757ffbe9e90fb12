"""The statistics by which Panavas et al. compare mechanisms, measures and raters. Undefined figures are None."""

import math
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fastscore.core.extras import from_extra
from fastscore.kernels.jit import Floats


class Significance(NamedTuple):
    """A test's statistic and two-sided p-value."""

    statistic: float | None
    p: float | None


UNDEFINED = Significance(None, None)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _outcome_of(statistic: float, p: float) -> Significance:
    return Significance(_finite(statistic), _finite(p))


def friedman(scores: Floats) -> Significance:
    """Test whether three or more treatments differ. `scores` is blocks × treatments."""
    if (scores == scores[:, :1]).all():
        return UNDEFINED
    return _outcome_of(*stats.friedmanchisquare(*scores.T))


def posthocs() -> ModuleType:
    """Import the library of post-hoc tests, or say which extra brings it."""
    return from_extra("scikit_posthocs", "studies", "Comparing over two mechanisms")


def conover(scores: Floats) -> list[list[float | None]]:
    """Return Conover's post-hoc p-values after Friedman's test, for each two treatments, with Holm's correction."""
    with np.errstate(all="ignore"):  # Blocks that all agree leave no variance, and a p-value of 0.
        table = posthocs().posthoc_conover_friedman(scores, p_adjust="holm")
    return [list(map(_finite, line)) for line in table.to_numpy()]


def wilcoxon(first: Floats, second: Floats) -> Significance:
    """Test whether two paired settings differ, by their signed ranks."""
    if (first == second).all():
        return UNDEFINED
    return _outcome_of(*stats.wilcoxon(first, second))


def kendall(first: ArrayLike, second: ArrayLike) -> Significance:
    """Return Kendall's τ-b with its p-value."""
    if np.size(first) < 2:
        return UNDEFINED
    return _outcome_of(*stats.kendalltau(first, second))


def fisher_z(first: float, second: float, size: int) -> Significance:
    """Test whether two τ, each from `size` pairs, differ. The variance, 0.437 / (n − 4), is Fieller's for τ."""
    if size <= 4 or max(abs(first), abs(second)) >= 1:
        return UNDEFINED
    z = (math.atanh(first) - math.atanh(second)) / math.sqrt(2 * 0.437 / (size - 4))
    return Significance(z, float(2 * stats.norm.sf(abs(z))))


def intraclass_correlation(ratings: Floats) -> float | None:
    """Return ICC(2,1): two-way, absolute agreement, single rater. `ratings` is subjects × raters."""
    subjects, raters = ratings.shape
    if min(subjects, raters) < 2:
        return None
    subject_means = ratings.mean(axis=1)
    rater_means = ratings.mean(axis=0)
    residuals = ratings - subject_means[:, None] - rater_means + ratings.mean()
    # These are the three mean squares of a two-way analysis of variance.
    between_subjects = raters * subject_means.var(ddof=1)
    between_raters = subjects * rater_means.var(ddof=1)
    error = (residuals**2).sum() / (subjects - 1) / (raters - 1)
    denominator = between_subjects + (raters - 1) * error + raters * (between_raters - error) / subjects
    return float((between_subjects - error) / denominator) if denominator > 0 else None


def factor_importance(scores: Floats, factors: Mapping[str, Sequence[Any]]) -> dict[str, float | None]:
    """Return how far the AIC of a regression on categorical factors rises without each. The largest matters most."""
    levels = {name: np.unique(values, return_inverse=True)[1] for name, values in factors.items()}

    def aic(names: list[str]) -> float:
        indicators = (np.eye(levels[name].max() + 1)[levels[name]] for name in names)
        design = np.column_stack([np.ones(len(scores)), *indicators])
        coefficients, _, rank, _ = np.linalg.lstsq(design, scores)
        error = float(np.mean((scores - design @ coefficients) ** 2))
        return len(scores) * math.log(error) + 2 * int(rank) if error > 1e-24 else math.nan

    # The factors keep their order, since that of the columns decides the last digits of a fit.
    with_all = aic(list(levels))
    rises = {}
    for name in levels:
        others = [other for other in levels if other != name]
        rises[name] = _finite(aic(others) - with_all)
    return rises


def compare_treatments(scores: Mapping[str, Floats]) -> dict[str, Any] | None:
    """Run the test that suits the number of treatments, whose scores are paired by position."""
    names = list(scores)
    table = np.column_stack(list(scores.values()))
    if min(table.shape) < 2:
        return None
    mean_ranks = dict(zip(names, stats.rankdata(-table, axis=1).mean(axis=0).tolist(), strict=True))
    if len(names) == 2:
        return {"test": "wilcoxon", **wilcoxon(*table.T)._asdict(), "mean_ranks": mean_ranks, "pairs": []}
    overall = friedman(table)
    pairs = []
    if overall.p is not None:
        p_values = conover(table)
        pairs = [
            {"first": names[first], "second": names[second], "p": p_values[first][second]}
            for second in range(len(names))
            for first in range(second)
        ]
    return {"test": "friedman", **overall._asdict(), "mean_ranks": mean_ranks, "pairs": pairs}
