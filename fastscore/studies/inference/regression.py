"""One logistic regression with treatment coding, on a table whose last axis is no event and event."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fastscore.kernels.jit import Floats

EMPTIED, SEPARATION, COLLINEAR, NOT_CONVERGED = FLAGS = ("emptied_level", "separation", "collinear", "not_converged")
MOST_STEPS = 50
SURE_LOG_ODDS = 15  # Past this, Newton's steps may have stopped only because they rounded to 0.


class Fit(NamedTuple):
    """A value for every level of every predictor, end to end. It is NaN where there is no estimate."""

    log_odds_ratio: Floats
    standard_error: Floats
    p: Floats
    tests: int  # The levels that have records, but for a reference of each predictor.
    flag: str | None

    def significant(self, alpha: float) -> Any:
        """With Bonferroni's correction."""
        return self.p < alpha / max(self.tests, 1)


def margins(table: Floats) -> list[Floats]:
    """For each predictor, its levels × (no event, event)."""
    found = []
    for length in table.shape[:-1]:
        lines = table.reshape(length, -1)
        found.append(np.column_stack([lines[:, 0::2].sum(axis=1), lines[:, 1::2].sum(axis=1)]))
        table = lines.sum(axis=0)
    return found


def _without_pure_levels(table: Floats, by_level: list[Floats]) -> tuple[Floats, list[Floats]]:
    """A level with one outcome has an infinite estimate. In that limit, the others are those of the remaining cells."""
    while True:
        pure = [own.any(axis=1) & ~own.all(axis=1) for own in by_level]
        if not any(map(np.any, pure)):
            return table, by_level
        table = table.copy()
        for axis, levels in enumerate(pure):
            np.moveaxis(table, axis, 0)[levels] = 0
        by_level = margins(table)


def _newton(model: Any, start: Floats) -> Floats | None:
    """Each coefficient's estimate, standard error and p-value, if the steps converge."""
    try:
        found = model.fit(start, "newton", MOST_STEPS, disp=False, warn_convergence=False)
    except np.linalg.LinAlgError:
        return None
    if found.normalized_cov_params is None:
        return None
    # Statsmodels' own `bse` and `pvalues` swap the process's warning filters, which threads must not do.
    errors = np.sqrt(np.diag(found.normalized_cov_params))
    figures = np.array([found.params, errors, 2 * special.ndtr(-abs(found.params / errors))])
    return figures if found.mle_retvals["converged"] and np.isfinite(figures).all() else None


def _estimate(table: Floats, coded: list[Any]) -> tuple[Floats | None, str | None]:
    """The figures of each coded level, or why there are none."""
    from fastscore.studies.inference.cell_logit import CellLogit

    totals = table[..., 0] + table[..., 1]
    model = CellLogit(np.ascontiguousarray(table[..., 1]), totals, coded)
    if not model.is_identified():
        return None, COLLINEAR
    with np.errstate(all="ignore"):
        figures = _newton(model, np.zeros(model.size))
        if (figures is None or abs(model.log_odds(figures[0])).max() > SURE_LOG_ODDS) and model.is_separated():
            return None, SEPARATION
        if figures is None:  # There is a maximum, and the steps overshot it.
            figures = _newton(model, model.near_maximum())
    return (None, NOT_CONVERGED) if figures is None else (figures[:, 1:], None)


def regress(table: Floats, references: Sequence[int], expected: Sequence[Any] = ()) -> Fit:
    """Fit the levels that have records. `expected` marks, for each predictor, those that ought to have."""
    by_level = margins(table)
    present = [own.any(axis=1) for own in by_level]
    is_emptied = any((own & ~found).any() for own, found in zip(expected, present, strict=False))
    mixed, by_level = _without_pure_levels(table, by_level)
    flag = EMPTIED if is_emptied else SEPARATION if mixed is not table else None

    figures = np.full((3, sum(table.shape[:-1])), np.nan)
    if mixed.any():
        usable = [np.flatnonzero(own.any(axis=1)) for own in by_level]
        # Without its reference, a predictor is still adjusted for, but has no odds ratios.
        has_reference = [reference in own for reference, own in zip(references, usable, strict=True)]
        coded = [
            own[own != at] if has else own[1:] for own, at, has in zip(usable, references, has_reference, strict=True)
        ]
        found, failure = _estimate(mixed, coded)
        flag = flag or failure
        if found is not None:
            starts = np.cumsum([0, *table.shape[:-2]])
            places = np.concatenate([start + own for start, own in zip(starts, coded, strict=True)])
            figures[:, places] = np.where(np.repeat(has_reference, list(map(len, coded))), found, np.nan)
    return Fit(figures[0], figures[1], figures[2], sum(max(int(own.sum()) - 1, 0) for own in present), flag)
