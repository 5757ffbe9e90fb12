"""Each group's signed errors: that of its total, and that of the part in which it is most clearly off."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fastscore.core.measures import TOTALS
from fastscore.report.html.views import collect
from fastscore.report.ranking.ranker import Totals
from fastscore.results.summary import KeyValue, as_json

LEAST_SHARE = 0.01  # Of the truth. A smaller part says more about noise than about bias.
ROUNDING = 1e-9
_TRUTH = pl.col("truth_total")
_ERROR = (pl.col("release_total") - _TRUTH) / _TRUTH

Keys = tuple[KeyValue, ...]


class SignedErrors(NamedTuple):
    """Errors as shares of the truth, by a group's keys."""

    of_total: dict[Keys, float]
    of_part: dict[Keys, tuple[float, str]]  # With the part's name.


def size_class_of(nouns: pl.Expr) -> pl.Expr:
    """Name each line's class by its true total, as in 'areas of 10 to under 100'."""
    digits = _TRUTH.clip(1).log10().floor()
    low = pl.when(digits > 0).then(10**digits).otherwise(0)
    low, high = (edge.round().cast(pl.Int128) for edge in (low, 10 ** (digits + 1)))
    return pl.format("{} of {} to under {}", nouns, low, high)


def signed_errors(totals: Totals, by: Sequence[str]) -> SignedErrors:
    """Work them out. The clearest part has the largest squared error over its truth, so that size counts too."""
    sums = pl.col(*TOTALS).sum()
    errors = SignedErrors({}, {})
    parts = pl.concat(
        lines.group_by(*by, "part").agg(sums, order=pl.lit(order)) for order, lines in enumerate(totals.parts)
    )
    if totals.whole is None:
        parts = parts.with_columns(whole=1.0)
    else:
        whole = collect(totals.whole.group_by(by).agg(sums).filter(_TRUTH > 0))
        for *keys, error in whole.select(*by, _ERROR).rows():
            errors.of_total[tuple(map(as_json, keys))] = error
        parts = parts.join(whole.lazy().select(*by, whole=_TRUTH), on=by, nulls_equal=True)
    notable = collect(parts.filter((_TRUTH / pl.col("whole")) >= LEAST_SHARE, _ERROR.abs() > ROUNDING))
    clearest = notable.sort(-(_ERROR**2 * _TRUTH).round_sig_figs(9), "order", "part").unique(by, keep="first")
    for *keys, error, part in clearest.select(*by, _ERROR, "part").rows():
        errors.of_part[tuple(map(as_json, keys))] = error, part
    return errors
