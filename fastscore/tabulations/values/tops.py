"""Top lists: how far the release's largest categories in each map and time segment are the true ones."""

from collections.abc import Sequence

import polars as pl

from fastscore.engine.plan import GROUP
from fastscore.tabulations.values import state
from fastscore.tabulations.values.parts import POSITION

_TRUTH, _RELEASE = pl.col("truth"), pl.col("release")


def candidates(cells: pl.DataFrame, segment: Sequence[str], length: int) -> pl.DataFrame:
    """Keep the cells that could be on either side's list of a segment, whatever other cells that has."""
    ranks = pl.col("truth", "release").rank("min", descending=True).over(GROUP, *segment)
    return cells.filter(pl.any_horizontal(ranks <= length))


def sums_of_lists(cells: pl.DataFrame, segment: Sequence[str], length: int) -> pl.DataFrame:
    """Compare the lists of whole segments, and add the figures up by POSITION and GROUP.

    The cells have a `truth` and a `release`, either of which may be null, and the `text` of their category.
    """
    keys = [POSITION, GROUP, *segment]

    def top_list(side: pl.Expr) -> pl.LazyFrame:
        in_order = cells.lazy().filter(side.is_not_null()).sort(-side, "text")
        return in_order.with_columns(place=pl.int_range(1, pl.len() + 1).over(keys)).filter(pl.col("place") <= length)

    gain = (_TRUTH.clip(0) / (pl.col("place") + 1).log(2)).sum()
    true_lists = top_list(_TRUTH).group_by(keys).agg(length=pl.len(), least=_TRUTH.min(), true_gain=gain)
    released = top_list(_RELEASE).join(true_lists, on=keys, nulls_equal=True)
    released_lists = released.group_by(keys).agg(hits=(pl.col("least") <= _TRUTH).sum(), gain=gain)
    segments = true_lists.join(released_lists, on=keys, how="left", nulls_equal=True)
    has_gain = pl.col("true_gain") > 0
    sums = {
        state.SEGMENTS: pl.len(),
        state.OVERLAP: (pl.col("hits") / pl.col("length")).sum(),
        state.RANKED_SEGMENTS: has_gain.sum(),
        state.NDCG: (pl.col("gain") / pl.col("true_gain")).filter(has_gain).sum(),
    }
    return segments.group_by(POSITION, GROUP).agg(total.alias(str(field)) for field, total in sums.items()).collect()
