"""A logistic model of weighted cells, for statsmodels to fit."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special
from statsmodels.base.model import LikelihoodModel

from fastscore.kernels.jit import Floats, Ints


def _dummies(shape: Sequence[int], coded: Sequence[Ints]) -> Floats:
    """A line for each combination of some predictors' levels, and a column for each coded level."""
    places = np.indices(shape).reshape(len(shape), math.prod(shape))
    columns = [own[:, None] == levels for own, levels in zip(places, coded, strict=True)]
    return np.column_stack([np.empty((math.prod(shape), 0)), *columns])


class CellLogit(LikelihoodModel):  # type: ignore[misc]
    """An intercept, and a coefficient for each `coded` level of each axis.

    The table is seen as a matrix, with some predictors down it and the rest across. The design of all cells is then
    never built, which makes a fit many times faster than statsmodels' own GLM of the same cells.
    """

    def __init__(self, events: Floats, totals: Floats, coded: Sequence[Ints]) -> None:
        shape = totals.shape
        down = min(range(len(shape) + 1), key=lambda axes: math.prod(shape[:axes]) + math.prod(shape[axes:]))
        self._down = np.column_stack([np.ones(math.prod(shape[:down])), _dummies(shape[:down], coded[:down])])
        self._across = _dummies(shape[down:], coded[down:])
        self._events, self._totals = (table.reshape(len(self._down), -1) for table in (events, totals))
        self.size = self._down.shape[1] + self._across.shape[1]
        super().__init__(np.zeros(1))  # Statsmodels divides by the length of this, so any will do.

    def log_odds(self, params: Floats) -> Floats:
        """Of each cell."""
        first = self._down.shape[1]
        return np.asarray((self._down @ params[:first])[:, None] + self._across @ params[first:])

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
        """XᵀWX, in four blocks."""
        down, across = self._down, self._across
        both = down.T @ weights @ across
        return np.block(
            [[down.T * weights.sum(axis=1) @ down, both], [both.T, across.T * weights.sum(axis=0) @ across]]
        )

    def near_maximum(self) -> Floats:
        """By a trust region, which is slower than Newton's full steps but cannot overshoot."""
        found = optimize.minimize(
            lambda params: -self.loglike(params),
            np.zeros(self.size),
            method="trust-exact",
            jac=lambda params: -self.score(params),
            hess=lambda params: -self.hessian(params),
        )
        return np.asarray(found.x)

    def is_identified(self) -> bool:
        """Whether the cells that hold records tell every coefficient apart."""
        return bool(np.linalg.matrix_rank(self._gram(np.sign(self._totals)), hermitian=True) == self.size)

    def is_separated(self) -> bool:
        """Whether some direction raises the likelihood for ever: a linear program, after Konis."""
        sides = []
        for sign, counts in ((1, self._events), (-1, self._totals - self._events)):
            rows, columns = np.nonzero(counts)
            sides.append(
                sign * sparse.hstack([sparse.csr_array(self._down)[rows], sparse.csr_array(self._across)[columns]])
            )
        signed = sparse.vstack(sides)
        best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(signed.shape[0]), bounds=(-1, 1))
        return bool(best.success and best.fun < -1e-6)
