"""The second paper's analysis as it was done: expand a table to records, and fit those."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from statsmodels.discrete.discrete_model import Logit


def expanded(table: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each variable's level in each record."""
    return np.unravel_index(np.repeat(np.arange(table.size), table.ravel().astype(int)), table.shape)


def odds_ratios(table: np.ndarray, responses: int) -> np.ndarray:
    """For a table of split × predictors × responses: each response's and split's odds ratios, end to end."""
    found = []
    for part in table:
        columns = expanded(part)
        dummies = (np.eye(length)[own, 1:] for own, length in zip(columns[:-responses], part.shape, strict=False))
        design = np.column_stack([np.ones(len(columns[0])), *dummies])
        found.append([Logit(y, design, check_rank=False).fit(disp=False).params[1:] for y in columns[-responses:]])
    return np.exp(np.swapaxes(found, 0, 1)).ravel()


def forest_importances(table: np.ndarray, trees: int) -> np.ndarray:
    """For a table of predictors × response."""
    *predictors, response = expanded(table)
    return ExtraTreesClassifier(trees, random_state=0).fit(np.column_stack(predictors), response).feature_importances_
