"""Nested levels: whether each published parent is the sum of its lines at the next length."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from fastscore.engine.plan import GROUP
from fastscore.tabulations.values import state
from fastscore.tabulations.values.functions import ROUNDING
from fastscore.tabulations.values.parts import POSITION

LEAST_GAP = 1e-9

_RELEASE, _IS_PARENT = pl.col("release"), pl.col("is_parent")


def family_lines(cells: pl.DataFrame, code: str, lengths: Sequence[int]) -> pl.DataFrame:
    """List each cell under its own keys as a parent, and under its parent's as a child.

    The cells have their keys and a `release`, which is null if it is withheld.
    """
    length = pl.col(code).str.len_chars()
    parents = cells.lazy().filter(length < lengths[-1], _RELEASE.is_not_null()).with_columns(is_parent=True)
    length_of_parent = length.replace_strict({child: parent for parent, child in pairwise(lengths)})
    children = cells.lazy().filter(length > lengths[0])
    return pl.concat(
        [parents, children.with_columns(pl.col(code).str.head(length_of_parent), is_parent=False)]
    ).collect()


def sums_of_families(lines: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Find the gaps of whole families, and add the figures up by POSITION and GROUP."""
    families = (
        lines.lazy()
        .group_by(POSITION, GROUP, *keys)
        .agg(
            is_whole=_IS_PARENT.any() & ~_IS_PARENT.all() & _RELEASE.is_not_null().all(),
            gap=pl.when(_IS_PARENT).then(_RELEASE).otherwise(-_RELEASE).sum().abs(),
            rounding=(ROUNDING * _RELEASE.abs().sum()).clip(0, 0.5),
        )
        .filter("is_whole")
    )
    gap = pl.when(pl.col("gap") > pl.col("rounding")).then("gap").otherwise(0.0)
    sums = {state.PARENTS: pl.len(), state.INCONSISTENT: (gap > LEAST_GAP).sum(), state.LARGEST_GAP: gap.max()}
    return families.group_by(POSITION, GROUP).agg(total.alias(str(field)) for field, total in sums.items()).collect()
