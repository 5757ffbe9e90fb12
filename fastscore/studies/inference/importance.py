"""Feature importance by extremely randomised trees, on weighted cells."""

import numpy as np

from fastscore.kernels.jit import Floats, Ints


def importances(table: Floats, trees: int, seed: np.random.SeedSequence) -> Floats:
    """Each predictor's share of the fall in impurity, with its levels' places as its values.

    Gini impurity is twice the variance of a 0 or 1. So a regression tree on each cell's rate, weighted by its records,
    gains what a classifier on the records would. The trees are grown one by one: scikit-learn's forest spends far
    longer on seeds and checks than a small table's tree takes, and changes the process's warning filters.
    """
    import sklearn
    from sklearn.tree import ExtraTreeRegressor

    totals = table[..., 0] + table[..., 1]
    cells = np.nonzero(totals)
    places, weights = np.array(cells, np.float32).T, totals[cells]
    rates, gains = table[..., 1][cells] / weights, np.zeros(totals.ndim)
    tree = ExtraTreeRegressor(max_features="sqrt", random_state=np.random.RandomState(np.random.MT19937(seed)))
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(trees if len(weights) else 0):
            gains += tree.fit(places, rates, weights, check_input=False).tree_.compute_feature_importances()
    return gains / gains.sum() if gains.any() else gains


def ranking(shares: Floats) -> Ints:
    """Predictors from the most important to the least."""
    return np.argsort(-shares, kind="stable")
