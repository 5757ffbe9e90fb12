"""Faults that a batch notices but cannot place. `diagnose` turns them into messages."""

import numpy as np
import polars as pl

from fastscore.core.errors import Signal
from fastscore.kernels.metric import MAX_TOTAL, Rows


class BadCounts(Signal):
    """A count is infinite, or negative in the truth, or a total is past the limit."""


class RepeatedKeys(Signal):
    """Some keys come twice in one table."""

    def __init__(self, keys: pl.DataFrame, category: pl.DataFrame) -> None:
        super().__init__(keys, category)
        self.keys = keys  # Map and time keys of rows to look at.
        self.category = category  # The parts of the category that is repeated.


def check_totals(rows: Rows, lowest: float, invalid: int = 0) -> None:
    """Refuse scored rows that had bad counts, given their lowest count and how many a kernel found invalid.

    An infinite count makes an infinite total, so the kernels need not look for it.
    """
    totals_are_exact = np.max(rows.truth_total) < MAX_TOTAL and np.max(rows.release_total) < MAX_TOTAL  # NaN is not.
    if invalid or lowest <= -MAX_TOTAL or not totals_are_exact:
        raise BadCounts
