"""One logistic regression with treatment coding, on a table whose last axis is no event and event."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fastscore.kernels.jit import Flags, Floats, Ints

# The reasons for which a fit is flagged.
EMPTIED = "emptied_level"
SEPARATION = "separation"
COLLINEAR = "collinear"
NOT_CONVERGED = "not_converged"
FLAGS = (EMPTIED, SEPARATION, COLLINEAR, NOT_CONVERGED)

MOST_STEPS = 50
SURE_LOG_ODDS = 15  # Past this, Newton's steps may have stopped only because they rounded to 0.


class Fit(NamedTuple):
    """A regression's figures for every level of every predictor, end to end. They are NaN without an estimate."""

    log_odds_ratio: Floats
    standard_error: Floats
    p: Floats
    tests: int  # How many levels have records, not counting a reference for each predictor.
    flag: str | None

    def significant(self, alpha: float) -> Flags:
        """Mark the levels that are significant at `alpha`, with Bonferroni's correction."""
        return self.p < alpha / max(self.tests, 1)


def margins(table: Floats) -> list[Floats]:
    """Return each predictor's counts as levels × (no event, event), summed over the other predictors."""
    by_predictor = []
    for length in table.shape[:-1]:
        by_level = table.reshape(length, -1)  # Along each line, no event and event alternate.
        no_events = by_level[:, 0::2].sum(axis=1)
        events = by_level[:, 1::2].sum(axis=1)
        by_predictor.append(np.column_stack([no_events, events]))
        table = by_level.sum(axis=0)  # The next predictor's axis now comes first.
    return by_predictor


def levels_with_records(table_margins: list[Floats]) -> list[Flags]:
    """Mark, for each predictor, the levels that have any record."""
    return [np.asarray(margin.any(axis=1)) for margin in table_margins]


def first_places(table: Floats) -> Ints:
    """Return where each predictor's levels start in the arrays of a `Fit`."""
    return np.cumsum([0, *table.shape[:-2]])


def regress(table: Floats, references: Sequence[int], expected: Sequence[Flags] = ()) -> Fit:
    """Fit the levels that have records. `expected` marks, for each predictor, those that ought to have."""
    table_margins = margins(table)
    present = levels_with_records(table_margins)
    mixed, mixed_margins = _without_pure_levels(table, table_margins)

    flag = None
    if any((is_expected & ~is_present).any() for is_expected, is_present in zip(expected, present, strict=False)):
        flag = EMPTIED
    elif mixed is not table:
        flag = SEPARATION

    figures = np.full((3, sum(table.shape[:-1])), np.nan)
    if mixed.any():
        coded, has_reference = _treatment_coding(mixed_margins, references)
        estimates, failure = _estimate(mixed, coded)
        flag = flag or failure
        if estimates is not None:
            places = np.concatenate([start + levels for start, levels in zip(first_places(table), coded, strict=True)])
            has_odds_ratio = np.repeat(has_reference, [len(levels) for levels in coded])
            figures[:, places] = np.where(has_odds_ratio, estimates, np.nan)

    log_odds_ratio, standard_error, p = figures
    tests = sum(max(int(is_present.sum()) - 1, 0) for is_present in present)
    return Fit(log_odds_ratio, standard_error, p, tests, flag)


def _without_pure_levels(table: Floats, table_margins: list[Floats]) -> tuple[Floats, list[Floats]]:
    """Empty the levels that have only one outcome, and return the table and its margins. It is copied if it changes.

    Such a level has an infinite estimate. In that limit, the other estimates are those of the remaining cells.
    """
    while True:
        pure_by_predictor = [margin.any(axis=1) & ~margin.all(axis=1) for margin in table_margins]
        if not any(is_pure.any() for is_pure in pure_by_predictor):
            return table, table_margins
        table = table.copy()
        for axis, is_pure in enumerate(pure_by_predictor):
            np.moveaxis(table, axis, 0)[is_pure] = 0
        table_margins = margins(table)


def _treatment_coding(table_margins: list[Floats], references: Sequence[int]) -> tuple[list[Ints], list[bool]]:
    """Return, for each predictor, the levels that get a coefficient, and whether its reference has records.

    Without its reference, a predictor is still adjusted for, against its first level, but has no odds ratios.
    """
    coded = []
    has_reference = []
    for is_present, reference in zip(levels_with_records(table_margins), references, strict=True):
        levels = np.flatnonzero(is_present)
        has_reference.append(bool(is_present[reference]))
        coded.append(levels[levels != reference] if is_present[reference] else levels[1:])
    return coded, has_reference


def _estimate(table: Floats, coded: list[Ints]) -> tuple[Floats | None, str | None]:
    """Return the figures of each coded level or, if there are none, the flag that says why."""
    from fastscore.studies.inference.cell_logit import CellLogit

    events = np.ascontiguousarray(table[..., 1])
    totals = table[..., 0] + table[..., 1]
    model = CellLogit(events, totals, coded)
    if not model.is_identified():
        return None, COLLINEAR
    with np.errstate(all="ignore"):
        figures = _newton(model, start=np.zeros(model.size))
        is_doubtful = figures is None or abs(model.log_odds(figures[0])).max() > SURE_LOG_ODDS
        if is_doubtful and model.is_separated():
            return None, SEPARATION
        if figures is None:  # There is a maximum, and the steps overshot it.
            figures = _newton(model, start=model.near_maximum())
    if figures is None:
        return None, NOT_CONVERGED
    return figures[:, 1:], None  # The first is the intercept.


def _newton(model: Any, start: Floats) -> Floats | None:
    """Return three rows, of the estimates, standard errors and p-values, or None if the steps do not converge."""
    try:
        fitted = model.fit(start, method="newton", maxiter=MOST_STEPS, disp=False, warn_convergence=False)
    except np.linalg.LinAlgError:
        return None
    if fitted.normalized_cov_params is None:
        return None
    # Statsmodels' own `bse` and `pvalues` swap the process's warning filters, which threads must not do.
    errors = np.sqrt(np.diag(fitted.normalized_cov_params))
    p = 2 * special.ndtr(-abs(fitted.params / errors))
    figures = np.array([fitted.params, errors, p])
    return figures if fitted.mle_retvals["converged"] and np.isfinite(figures).all() else None
