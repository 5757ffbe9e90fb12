"""On which scale, if any, the values of a variable that is held as codes are amounts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats
from fastscore.kernels.records import FIRST_MARK
from fastscore.tables.columns import amounts
from fastscore.tables.columns.amounts import SCALES, Scale
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tabulations.marginals.held import comparable_bits

_FIRST_LOOK = 64  # Most text shows in this many values that it is nothing else.


class _ScaleFit(NamedTuple):
    """How many of some different values are amounts on a scale, and how many are marks."""

    amounts: int
    marks: int


def _fit(values: pl.Series, scale: Scale) -> _ScaleFit:
    numbers, marks = amounts.read(values, scale)
    return _ScaleFit(
        amounts=int(np.count_nonzero(~np.isnan(numbers))), marks=0 if marks is None else len(marks.drop_nulls())
    )


def scale_of(in_truth: pl.Series) -> Scale | None:
    """Return the scale on which the truth's different values are amounts, but for a few marks."""
    fitting = []
    for scale in SCALES:
        if len(in_truth) > _FIRST_LOOK and _fit(in_truth.head(_FIRST_LOOK), scale).marks > MOST_MARKS:
            continue
        fit = _fit(in_truth, scale)
        if fit.amounts and not fit.marks:
            return scale
        if fit.amounts and fit.marks <= MOST_MARKS:
            fitting.append((fit.amounts, scale))
    if not fitting:
        return None
    _, best_scale = max(fitting)
    return best_scale


def scale_of_numeric(name: str, in_truth: pl.Series) -> Scale:
    """Return the scale on which a variable that the user calls numeric has most amounts, however many its marks."""
    most_amounts, best_scale = max((_fit(in_truth, scale).amounts, scale) for scale in SCALES)
    if not most_amounts:
        raise InputError(f"--numeric names {quoted(name)}, but the truth has no number or date in it.")
    return best_scale


def amounts_of_codes(values: pl.Series, scale: Scale) -> tuple[Floats, pl.Series]:
    """Return what would be held for each code if its variable were held as amounts, and the text of each mark."""
    numbers, marks = amounts.read(values, scale)
    held = comparable_bits(numbers)
    if marks is None:
        return held, values.clear(len(values))
    is_mark = marks.is_not_null().to_numpy()
    held.view(np.int64)[is_mark] = FIRST_MARK + np.flatnonzero(is_mark)
    return held, marks
