"""Feature importance by extremely randomised trees, on weighted cells."""

import threading
import warnings
from contextlib import ExitStack

import numpy as np

from fastscore.kernels.jit import Floats, Ints


class _KeptFilters:
    """A context that keeps the process's warning filters while threads fit trees.

    Scikit-learn swaps the warning filters in each fit, and threads can swap them back in the wrong order.
    So the first thread to come in saves them, and the last to leave restores them.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads_inside = 0
        self._saved = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._threads_inside:
                self._saved.enter_context(warnings.catch_warnings())
            self._threads_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._threads_inside -= 1
            if not self._threads_inside:
                self._saved.close()


_KEPT_FILTERS = _KeptFilters()


def importances(table: Floats, trees: int, seed: np.random.SeedSequence) -> Floats:
    """Return each predictor's share of the fall in impurity, with its levels' places as its values.

    Gini impurity is twice the variance of a 0 or 1. So a regression tree on each cell's rate, weighted by its records,
    gains what a classifier on the records would. The trees are grown one by one: scikit-learn's forest spends far
    longer on seeds and checks than a small table's tree takes.
    """
    import sklearn
    from sklearn.tree import ExtraTreeRegressor

    totals = table[..., 0] + table[..., 1]
    cells = np.nonzero(totals)
    places = np.array(cells, np.float32).T
    weights = totals[cells]
    rates = table[..., 1][cells] / weights
    gains = np.zeros(totals.ndim)
    if len(weights) == 0:
        return gains

    tree = ExtraTreeRegressor(max_features="sqrt", random_state=np.random.RandomState(np.random.MT19937(seed)))
    with _KEPT_FILTERS, sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(trees):
            tree.fit(places, rates, sample_weight=weights, check_input=False)
            gains += tree.tree_.compute_feature_importances()
    return gains / gains.sum() if gains.any() else gains


def ranking(shares: Floats) -> Ints:
    """Return the places of the predictors, from the most important to the least."""
    return np.argsort(-shares, kind="stable")
