"""Whether the difference between two mean scores could be chance. `diff` and the ranking of groups both ask this."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

ROUNDING = 1e-9  # Sums of the same fractions differ by less, whatever their order.


class Interval(NamedTuple):
    """The 95% interval of B's mean score less A's."""

    change: float
    reach: float  # To either side.
    units: int

    @property
    def could_be_chance(self) -> bool:
        """Whether it holds 0."""
        return abs(self.change) <= self.reach + ROUNDING

    @property
    def in_words(self) -> str:
        """What a sentence says of the difference."""
        return "could be chance" if self.could_be_chance else "is more than chance would explain"


def paired_interval(lines: pl.LazyFrame, unit: Sequence[str]) -> Interval | None:
    """Take the lines that share the keys of a `unit` for one independent pair. One unit alone gives no interval.

    Each line has an `a_score` that is the mean of `a_rows` scores, and likewise for B. A side that lacks it has nulls.
    """
    from scipy.special import stdtrit

    means, parts = [], []
    for side in "ab":
        rows, score = pl.col(f"{side}_rows"), pl.col(f"{side}_score")
        sums = lines.select(rows=rows.sum(), scores=(rows * score).sum())
        all_rows, all_scores = sums.collect(engine="streaming").row(0)
        if not all_rows:
            return None
        means.append(all_scores / all_rows)
        parts.append((rows * (score - means[-1]) / all_rows).fill_null(0))
    units = lines.group_by(unit).agg(residual=(parts[1] - parts[0]).sum())
    count, squares = units.select(pl.len(), (pl.col("residual") ** 2).sum()).collect(engine="streaming").row(0)
    if count < 2:
        return None
    reach = float(stdtrit(count - 1, 0.975)) * (squares * count / (count - 1)) ** 0.5
    return Interval(means[1] - means[0], reach, count)
