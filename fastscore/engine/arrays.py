"""Row scores for counts that are already side by side: NumPy arrays, or the columns of one frame."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastscore.core.errors import InputError, quoted
from fastscore.core.keywords import MetricKeywords
from fastscore.core.settings import Metric, Resources, keywords
from fastscore.core.validation import reject_unknown
from fastscore.engine.consumers.wide import score_addresses
from fastscore.engine.faults import BadCounts
from fastscore.engine.plan import rules_for
from fastscore.kernels.dense import ColumnSums
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.metric import MAX_TOTAL, Rows, Rules
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import array_addresses, frame_addresses, is_readable_in_place
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.counts import NATIVE_COUNTS
from fastscore.tables.source import SIDES

CELLS_PER_TASK = 4_000_000
ROWS_PER_TASK = 32_768


class RowScores(NamedTuple):
    """One value for each row."""

    score: Floats
    jsd: Floats
    mpp: Floats
    bp: Floats
    rcp: Floats


def score_arrays(
    truth: ArrayLike, release: ArrayLike, *, threads: int | None = None, **settings: Unpack[MetricKeywords]
) -> RowScores:
    """Score each row of a release against the same row of the truth.

    Both are rows × categories, of any numeric type and memory order. NaN, and a negative count
    in the release, are 0. `settings` are those of the row score: `metric`, `threshold`,
    `presence_penalty`, `bias_threshold`, `bias_penalty`, `bins`, `rank_penalty` and `rank_mode`.

    score = 1 − min(jsd + mpp + bp + rcp, 1), after Srinivasan, The Confusion Matrix Evaluation Metric.

    >>> score_arrays([[1, 7]], [[2, 14]]).score
    array([1.])
    """
    sides = [_as_array(counts, side) for counts, side in zip((truth, release), SIDES, strict=True)]
    if sides[0].shape != sides[1].shape:
        raise InputError(f"The truth has the shape {sides[0].shape} and the release {sides[1].shape}; they must match.")
    height, categories = sides[0].shape
    rules, scores = _rules(settings, categories), RowScores(*np.empty((len(RowScores._fields), height)))
    step = min(max(CELLS_PER_TASK // categories, 64), ROWS_PER_TASK)

    def score_from(start: int) -> None:
        parts = [side[start : start + step] for side in sides]
        parts = [part if is_readable_in_place(part) else part.astype(np.float64) for part in parts]
        try:
            rows = _score(array_addresses(parts[0]), array_addresses(parts[1]), len(parts[0]), rules)
        except BadCounts:
            raise _bad_count(parts, start) from None
        for name, values in scores._asdict().items():
            values[start : start + step] = getattr(rows, name)

    with Pool(Resources.pick({"threads": threads, "memory": "1GB"}).threads) as pool:
        pool.run(partial(score_from, start) for start in range(0, height, step))
    return scores


def row_score(
    truth: Sequence[str | pl.Expr], release: Sequence[str | pl.Expr], **settings: Unpack[MetricKeywords]
) -> pl.Expr:
    """A Polars expression named `score`, from the columns of each side in the same order of categories.

    It works row by row, so it stays lazy and streams. `settings` are as for `score_arrays`.

    >>> pl.DataFrame({"a": [1], "b": [7], "x": [2], "y": [14]}).select(row_score(["a", "b"], ["x", "y"])).item()
    1.0
    """
    truth, release = ([side] if isinstance(side, str | pl.Expr) else list(side) for side in (truth, release))
    if len(truth) != len(release) or not truth:
        raise InputError(
            f"The truth has {len(truth)} columns and the release {len(release)}; each category needs both."
        )
    rules = _rules(settings, len(truth))
    columns = [
        pl.selectors.by_name(column).as_expr() if isinstance(column, str) else column for column in (*truth, *release)
    ]
    return pl.map_batches(columns, partial(_score_series, rules), pl.Float64, is_elementwise=True).alias("score")


def _rules(settings: MetricKeywords, categories: int) -> Rules:
    reject_unknown(settings, keywords(Metric))
    return rules_for(Metric.pick(settings), categories)


def _score(truth: Ints, release: Ints, height: int, rules: Rules) -> Rows:
    return score_addresses(
        truth, release, np.zeros(height, np.int32), rules, ColumnSums.zeros(len(truth), 0), Rows.empty(height, empty)
    )


def _score_series(rules: Rules, columns: Sequence[pl.Series]) -> pl.Series:
    categories, height = rules.categories, max(map(len, columns)) if all(map(len, columns)) else 0
    if len(columns) != 2 * categories:
        raise InputError("Each expression given to row_score must be one column.")
    counts = {}
    for position, column in enumerate(columns):
        if not column.dtype.is_numeric() and column.dtype != pl.Null:
            raise InputError(f"Column {quoted(column.name)} holds {column.dtype.base_type()} values, not counts.")
        whole = column if len(column) == height or not height else column.new_from_index(0, height)  # A literal.
        counts[str(position)] = whole if column.dtype.base_type() in NATIVE_COUNTS else whole.cast(pl.Float64)
    if not height:
        return pl.Series(dtype=pl.Float64)
    frame = pl.DataFrame(counts)
    try:
        with frame_addresses(frame, np.arange(2 * categories)) as table:
            return pl.Series(_score(table[:categories], table[categories:], height, rules).score)
    except BadCounts:
        raise _bad_count(np.hsplit(frame.cast(pl.Float64).to_numpy(), 2), None) from None


def _as_array(counts: ArrayLike, side: str) -> NDArray[Any]:
    try:
        array = (
            np.ma.filled(counts.astype(float), np.nan) if isinstance(counts, np.ma.MaskedArray) else np.asarray(counts)
        )
        array = array.astype(np.float64) if array.dtype == object else array
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"The {side} is not a rectangular array of numbers.") from None
    if array.dtype.kind not in "iufb":
        raise InputError(f"The {side} holds {array.dtype} values, not counts.")
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(f"The {side} must be 2-D, rows × categories, and has the shape {array.shape}.")
    return array


def _bad_count(sides: Sequence[NDArray[Any]], start: int | None) -> InputError:
    for side, counts in zip(SIDES, sides, strict=True):
        for cause, is_faulty in (("an infinite", np.isinf(counts)), ("a negative", (counts < 0) & (side == "truth"))):
            if is_faulty.any():
                row, column = np.argwhere(is_faulty)[0]
                place = f"column {column}" if start is None else f"row {start + row}, column {column}"
                return InputError(f"The {side} has {cause} count in {place}, counting from 0.")
    return InputError(
        f"A row's total reaches the limit of 2^53 (about {MAX_TOTAL:.0e}), past which sums are not exact."
    )
