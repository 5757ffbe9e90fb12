"""Making a variable's levels, and their labels, once its kind is known."""

import datetime as dt
import math
import re
from itertools import pairwise

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.tables.columns import amounts
from fastscore.tables.columns.amounts import BLANKS_BESIDE_AMOUNTS, Scale
from fastscore.tables.columns.cuts import Cut, range_of
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.held import Variable
from fastscore.tabulations.marginals.scales import scale_of
from fastscore.tabulations.marginals.spreads import MOST_BINS

FEW_VALUES = 256
_LIKE_A_TIME = re.compile(r"[0-9]:[0-9]|^-?pt?[0-9]")
_LIKE_A_NUMBER = r"^[-+(]?[$€£¥]? ?-?[0-9][0-9.,' ]* ?[%$€£)]?$"


def categorical_column(place: int, variable: Variable, in_truth: pl.Series, scale: Scale | None) -> BinnedColumn:
    """Make a level of each value of a variable. Those `in_truth` may be a few amounts on a `scale`."""
    levels = variable.book.labels
    level_of_code = None
    scales = [scale] * levels.width
    if variable.stated_kind == "categorical":
        scales = [scale_of(part.filter(variable.is_in_truth()).drop_nulls().unique()) for part in levels]
    if any(scales):
        parts = [_in_one_spelling(part, on) if on else part for part, on in zip(levels, scales, strict=True)]
        level_of_code, levels = factorize(pl.DataFrame(parts))

    labels = levels.to_series()
    if levels.width > 1 or labels.has_nulls():
        labels = levels.select(pl.concat_str(pl.all().fill_null(""), separator=",")).to_series()
    has_many_numbers = False
    if not variable.stated_kind and scale is None and len(in_truth) > MOST_BINS:
        has_many_numbers = in_truth.str.contains(_LIKE_A_NUMBER).sum() > max(MOST_BINS, len(in_truth) / 2)
    return BinnedColumn(
        name=variable.name,
        place=place,
        labels=labels,
        of_code=level_of_code if levels.height < len(variable.book) else None,
        segments=levels if variable.is_map else None,
        has_many_numbers=has_many_numbers,
    )


def may_be_respelt(values: pl.Series) -> bool:
    """Tell whether a scale could change the levels of some values. If not, none need be looked for."""
    if len(values) > FEW_VALUES:
        return True
    texts = [value.lower() for value in values.to_list() if value is not None]
    return any(text in BLANKS_BESIDE_AMOUNTS or _LIKE_A_TIME.search(text) for text in texts)


def _in_one_spelling(values: pl.Series, scale: Scale) -> pl.Series:
    """Return the text of some amounts with a blank for the likes of `NA`, and one spelling of each time of day."""
    if scale == "times":
        times = pl.DataFrame({"value": values, "seconds": amounts.read(values, scale).numbers})
        first_spelling = pl.col("value").min().over("seconds")
        respelt = pl.when(pl.col("seconds").is_not_nan()).then(first_spelling).otherwise("value")
        values = times.select(respelt).to_series()
    is_blank = values.str.to_lowercase().is_in(BLANKS_BESIDE_AMOUNTS).fill_null(False)
    return values.set(is_blank, None)


def quantile_cut(quantiles: Floats) -> Cut:
    """Make bins between quantiles, of which the outer ones are open. A value that is two quantiles has its own bin."""
    values, repeats = np.unique(quantiles, return_counts=True)
    just_above = np.nextafter(values[repeats > 1], np.inf)
    return Cut(tuple(np.union1d(quantiles[1:-1], just_above).tolist()))


def numeric_column(
    place: int, variable: Variable, cut: Cut, scale: Scale, *, marks: pl.Series, numbers: Floats | None
) -> BinnedColumn:
    """Make a level of each bin, of the blank and of each mark.

    `marks` has the text of each code that is a mark. If the variable is held as codes, `numbers` has their amounts.
    """
    labels = [*(cut.levels if variable.cut else _bin_labels(cut, scale)), ""]
    level_of_code = np.zeros(len(marks), np.int32) if numbers is None else cut.bands_of(numbers)
    for mark, code in sorted((mark, code) for code, mark in enumerate(marks) if mark is not None):
        band = range_of(mark) if variable.cut else None
        if band:  # A side may already have the bands of the user's cut.
            level_of_code[code] = cut.bands_of(np.array(band))[0]
        else:
            level_of_code[code] = len(labels)
            labels.append(mark)
    return BinnedColumn(
        name=variable.name,
        place=place,
        labels=pl.Series(labels),
        of_code=level_of_code if len(level_of_code) else None,
        segments=pl.DataFrame({"0": [label or None for label in labels]}) if variable.is_map else None,
        cut=cut,
        scale=scale,
        numbers=numbers,
        is_cut_by_user=variable.cut is not None,
    )


def _bin_labels(cut: Cut, scale: Scale) -> list[str]:
    """Return the label of each bin, with short edges."""
    names = {edge: spelt(edge, scale) for edge in cut.edges}
    # The edge just above a value with a bin of its own is named after that value.
    just_above = {low: high for low, high in pairwise(cut.edges) if high == math.nextafter(low, math.inf)}
    for value, edge in just_above.items():
        names[edge] = f"over {spelt(value, scale)}"

    labels = [f"under {names[cut.edges[0]]}"]
    for low, high in pairwise(cut.edges):
        labels.append(names[low] if low in just_above else f"{names[low]} to under {names[high]}")
    last = cut.edges[-1]
    labels.append(names[last] if last in just_above.values() else f"{names[last]} or more")
    return labels


def spelt(edge: float, scale: Scale) -> str:
    """Write an amount briefly, as the number, date or time that it stands for."""
    if scale == "numbers":
        return f"{edge:.0f}" if 1e5 <= abs(edge) < 1e15 else f"{edge:.6g}"
    if scale == "times":
        return str(dt.timedelta(seconds=round(edge)))
    return str(np.datetime64(round(edge), "s")).replace("T", " ").removesuffix(" 00:00:00")
