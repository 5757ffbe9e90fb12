"""What the page of `values` draws from a value's cells. Its positions are shares of a chart's width or height."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.report.html.views import collect
from fastscore.tabulations.values.design import Tolerance
from fastscore.tabulations.values.view import amount

SHOWN_POINTS = 1200
WORST_POINTS = 30  # These are always among them.
BARS = 41
TINY = 1e-100  # Nothing smaller is told from 0.
SKEW = 50  # Where the largest size is so many times the median, the axes are logarithmic.

_ERROR = pl.col("error")


class Scatter(NamedTuple):
    """The release against the truth."""

    points: list[tuple[float, float, bool]]  # Each with whether it is beyond its tolerance.
    ticks: list[tuple[float, str]]
    is_logarithmic: bool


class Spread(NamedTuple):
    """How the errors are spread. The outer bars also have all that lie beyond them."""

    bars: list[tuple[float, float]]  # The height of the cells that are not beyond their tolerance, and of all cells.
    ticks: list[tuple[float, str]]
    limits: list[float]  # Where the tolerance is, if it is the same for all cells.
    unit: str


def scatter_of(cells: pl.LazyFrame, count: int) -> Scatter:
    """Place some of `count` compared cells, which are chosen by their figures and so alike on every run."""
    numbered = cells.with_columns(draw=pl.struct(pl.all()).hash()).select("truth", "release", "error", "within", "draw")
    worst = numbered.top_k(WORST_POINTS, by=[_ERROR.abs(), "draw"])
    shown = collect(pl.concat([numbered.top_k(min(count, SHOWN_POINTS), by="draw"), worst]).unique("draw").sort("draw"))
    values = shown.select("truth", "release").to_numpy()
    sizes = abs(values[abs(values) > TINY])
    is_logarithmic = bool(len(sizes) and sizes.max() > SKEW * np.median(sizes))
    unit = np.quantile(sizes, 0.05) if is_logarithmic else 1.0
    scaled = np.arcsinh(values / unit) if is_logarithmic else values  # It is a logarithm that goes through 0.
    low, high = scaled.min(), scaled.max()
    if high - low < TINY:
        low, high = low - max(abs(low), 1), high + max(abs(high), 1)
    if is_logarithmic:
        powers = 10.0 ** np.arange(np.ceil(np.log10(unit * 3)), np.log10(sizes.max()))
        powers = powers[:: len(powers) // 3 + 1]
        marks: Floats = np.concatenate([-powers, [0], powers])
    else:
        step = _round_up((high - low) / 4)
        marks = step * (np.ceil(low / step) + np.arange(5))
    places = ((np.arcsinh(marks / unit) if is_logarithmic else marks) - low) / (high - low)
    ticks = [(place, amount(mark)) for place, mark in zip(places.tolist(), marks, strict=True) if 0 <= place <= 1]
    is_far = (~shown["within"].fill_null(True)).to_list()
    points = [(x, y, far) for (x, y), far in zip(((scaled - low) / (high - low)).tolist(), is_far, strict=True)]
    return Scatter(points, ticks, is_logarithmic)


def spread_of(cells: pl.LazyFrame, figures: dict[str, float | None], tolerance: Tolerance | None) -> Spread:
    """Count the errors in bars, in the unit of the tolerance: as they are, or as percents of the truth."""
    error, unit, usual = _ERROR, "", figures["p95_abs_error"] or 0
    if tolerance is not None and tolerance.is_percent and figures["p95_relative_error"] is not None:
        error, unit, usual = 100 * _ERROR / pl.col("truth").abs(), "%", 100 * figures["p95_relative_error"]
    limit = tolerance.amount if tolerance is not None and (unit or not tolerance.is_percent) else 0
    step = _round_up(1.4 * (max(usual, limit) or figures["max_abs_error"] or 1) / (BARS // 2))
    bar = (error / step).fill_nan(0).clip(-(BARS // 2), BARS // 2).round().cast(pl.Int64) + BARS // 2
    counts = collect(cells.group_by(bar=bar).agg(near=pl.col("within").fill_null(True).sum(), all=pl.len()))
    heights = np.zeros((BARS, 2))
    heights[counts["bar"].to_numpy()] = counts.select("near", "all").to_numpy()

    def place(error: float) -> float:
        return error / step / BARS + 0.5

    ticks = [(place(bars * step), amount(bars * step) + unit) for bars in (-20, -10, 0, 10, 20)]
    bars = [(near, whole) for near, whole in (heights / heights.max()).tolist()]
    return Spread(bars, ticks, [place(-limit), place(limit)] if limit else [], unit)


def _round_up(step: float) -> float:
    """Return the next of 1, 2, 5, 10 and so on, so that whole errors fill the bars evenly."""
    power = 10 ** np.floor(np.log10(max(step, TINY)))
    return float(next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= step))
