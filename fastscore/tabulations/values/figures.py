"""From sums to figures."""

import numpy as np

from fastscore.engine.finishing.series import LINE_OF_FIT
from fastscore.kernels import tally
from fastscore.kernels import values as kernels
from fastscore.kernels.jit import Floats
from fastscore.runtime.allocation import empty
from fastscore.tabulations.values import state
from fastscore.tabulations.values.catalogue import OF_VALUES
from fastscore.tabulations.values.result import ValueFigures
from fastscore.tabulations.values.state import ValueSums


def _ratio(part: Floats, whole: Floats) -> Floats:
    """Divide, with NaN where there is nothing to divide by."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole, out=empty(len(part))))


def error_figures(sums: Floats) -> dict[str, Floats]:
    """Return the measures of `by_part` for each line of some sums of errors. An undefined one is NaN."""
    fields = empty(sums.shape[::-1])
    fields[:] = sums.T
    compared, withheld, spurious = fields[kernels.COMPARED], fields[kernels.WITHHELD], fields[kernels.SPURIOUS]
    return {
        "compared": compared,
        "withheld": withheld,
        "spurious": spurious,
        "withheld_rate": _ratio(withheld, compared + withheld),
        "spurious_rate": _ratio(spurious, compared + spurious),
        "mae": _ratio(fields[kernels.ABSOLUTE], compared),
        "rmse": np.sqrt(_ratio(fields[kernels.SQUARED], compared)),
        "mean_error": _ratio(fields[kernels.SIGNED], compared),
        "max_abs_error": np.where(compared > 0, fields[kernels.LARGEST], np.nan),
        "within": _ratio(fields[kernels.WITHIN], fields[kernels.JUDGED]),
        "same_sign": _ratio(fields[kernels.SAME_SIGN], compared),
    }


def fit_of(tallies: Floats, measure: str) -> Floats:
    """Return the r2 or the correlation of some tallies, each on only the points that it has."""
    fits = empty((3, len(tallies)))
    tally.fit_series(tallies, tallies[:, tally.N].copy(), fits)
    return np.asarray(fits[LINE_OF_FIT[measure]])


def value_figures(sums: ValueSums, quantiles: list[dict[str, float]]) -> list[ValueFigures]:
    """Return one value's figures for each line of its sums. `quantiles` has those of each line that exist."""
    others = sums.others.T
    by_measure = error_figures(sums.errors) | {
        "correlation": fit_of(sums.moments, "correlation"),
        "top_overlap": _ratio(others[state.OVERLAP], others[state.SEGMENTS]),
        "top_ndcg": _ratio(others[state.NDCG], others[state.RANKED_SEGMENTS]),
        "inconsistent_rate": _ratio(others[state.INCONSISTENT], others[state.PARENTS]),
        "max_gap": np.where(others[state.PARENTS] > 0, others[state.LARGEST_GAP], np.nan),
    }
    figures = []
    for line, of_line in enumerate(quantiles):
        found = {name: float(values[line]) for name, values in by_measure.items()} | of_line
        figures.append({name: _as_json(found.get(name, np.nan), name) for name in OF_VALUES})
    return figures


def _as_json(figure: float, measure: str) -> float | None:
    if np.isnan(figure):
        return None
    return int(figure) if OF_VALUES[measure].is_count else figure
