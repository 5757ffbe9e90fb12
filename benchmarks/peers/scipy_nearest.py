"""The distance to the nearest record by SciPy's `cdist`, which lets go of the lock, in two threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

QUERIES_AT_ONCE = 10


class Search:
    """Holds a truth in the form that `cdist` takes without a copy."""

    def __init__(self, truth: pl.DataFrame, categorical: list[str]) -> None:
        self._categorical = categorical
        self._ranges = (truth.drop(categorical).max() - truth.drop(categorical).min()).to_numpy()
        self._levels, self._amounts = self._arrays(truth)

    def _arrays(self, records: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        levels = np.ascontiguousarray(records.select(self._categorical).to_numpy(), float)
        return levels, np.ascontiguousarray(records.drop(self._categorical).to_numpy() / self._ranges)

    def _nearest(self, queries: pl.DataFrame) -> np.ndarray:
        levels, amounts = self._arrays(queries)
        distances = cdist(levels, self._levels, "hamming")
        distances *= len(self._categorical)
        distances += cdist(amounts, self._amounts, "cityblock")
        return distances.min(axis=1) / queries.width

    def distances(self, queries: pl.DataFrame) -> np.ndarray:
        """Each query's distance to its nearest true record."""
        with ThreadPoolExecutor(2) as threads:
            return np.concatenate(list(threads.map(self._nearest, queries.iter_slices(QUERIES_AT_ONCE))))
