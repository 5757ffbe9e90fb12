"""A logistic model of weighted cells, for statsmodels to fit."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from statsmodels.base.model import LikelihoodModel

from fastscore.kernels.jit import Floats, Ints


def _dummies(shape: Sequence[int], coded: Sequence[Ints]) -> Floats:
    """Return a design with a line for each combination of some predictors' levels, and a column per coded level."""
    combinations = math.prod(shape)
    places_by_axis = np.indices(shape).reshape(len(shape), combinations)
    columns = [places[:, None] == levels for places, levels in zip(places_by_axis, coded, strict=True)]
    no_columns = np.empty((combinations, 0))  # This makes the result floats, and serves when there is no predictor.
    return np.column_stack([no_columns, *columns])


def _squarest_split(shape: Sequence[int]) -> int:
    """Return how many of a table's first axes to lay down a matrix, so that its two sides are shortest in sum."""
    return min(range(len(shape) + 1), key=lambda axes: math.prod(shape[:axes]) + math.prod(shape[axes:]))


class CellLogit(LikelihoodModel):  # type: ignore[misc]
    """A logistic model with an intercept, and a coefficient for each `coded` level of each axis.

    The table is seen as a matrix, with some predictors down it and the rest across. The design of all cells is then
    never built, which makes a fit many times faster than statsmodels' own GLM of the same cells.
    """

    def __init__(self, events: Floats, totals: Floats, coded: Sequence[Ints]) -> None:
        shape = totals.shape
        split = _squarest_split(shape)
        intercept = np.ones(math.prod(shape[:split]))
        self._down = np.column_stack([intercept, _dummies(shape[:split], coded[:split])])
        self._across = _dummies(shape[split:], coded[split:])
        self._events = events.reshape(len(self._down), -1)
        self._totals = totals.reshape(len(self._down), -1)
        self.size = self._down.shape[1] + self._across.shape[1]
        super().__init__(np.zeros(1))  # Statsmodels divides by the length of this, so any will do.

    def log_odds(self, params: Floats) -> Floats:
        """Return the log odds of the event in each cell of the matrix."""
        split = self._down.shape[1]
        of_rows = self._down @ params[:split]
        of_columns = self._across @ params[split:]
        return np.asarray(of_rows[:, None] + of_columns)

    def loglike(self, params: Floats) -> float:
        log_odds = self.log_odds(params)
        return float((self._events * log_odds - self._totals * np.logaddexp(0, log_odds)).sum())

    def score(self, params: Floats) -> Floats:
        surplus = self._events - self._totals * special.expit(self.log_odds(params))
        return np.concatenate([surplus.sum(axis=1) @ self._down, surplus.sum(axis=0) @ self._across])

    def hessian(self, params: Floats) -> Floats:
        chance = special.expit(self.log_odds(params))
        return -self._gram(self._totals * chance * (1 - chance))

    def _gram(self, weights: Floats) -> Floats:
        """Return XᵀWX, where X is the design of all cells and W holds their weights. It is built in four blocks."""
        down_by_down = self._down.T * weights.sum(axis=1) @ self._down
        down_by_across = self._down.T @ weights @ self._across
        across_by_across = self._across.T * weights.sum(axis=0) @ self._across
        return np.block([[down_by_down, down_by_across], [down_by_across.T, across_by_across]])

    def near_maximum(self) -> Floats:
        """Approach the maximum by a trust region, which is slower than Newton's full steps but cannot overshoot."""
        optimum = optimize.minimize(
            lambda params: -self.loglike(params),
            np.zeros(self.size),
            method="trust-exact",
            jac=lambda params: -self.score(params),
            hess=lambda params: -self.hessian(params),
        )
        return np.asarray(optimum.x)

    def is_identified(self) -> bool:
        """Say whether the cells that hold records tell every coefficient apart."""
        return bool(np.linalg.matrix_rank(self._gram(np.sign(self._totals)), hermitian=True) == self.size)

    def is_separated(self) -> bool:
        """Say whether some direction raises the likelihood for ever. This is a linear program, after Konis."""
        with_events = self._design_where(self._events)
        with_no_events = self._design_where(self._totals - self._events)
        signed = sparse.vstack([with_events, -with_no_events])
        best = optimize.linprog(c=-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(signed.shape[0]), bounds=(-1, 1))
        return bool(best.success and best.fun < -1e-6)

    def _design_where(self, counts: Floats) -> Any:
        """Return the sparse design of the cells in which `counts` is not 0."""
        rows, columns = np.nonzero(counts)
        return sparse.hstack([sparse.csr_array(self._down)[rows], sparse.csr_array(self._across)[columns]])
