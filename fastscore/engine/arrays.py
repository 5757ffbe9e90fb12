"""Row scores for counts that are already side by side: NumPy arrays, or the columns of one frame."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fastscore.core.errors import InputError, plural, quoted
from fastscore.core.keywords import MetricKeywords
from fastscore.core.settings import Metric, Resources, keywords
from fastscore.core.validation import reject_unknown
from fastscore.engine.consumers.wide import score_addresses
from fastscore.engine.faults import BadCounts
from fastscore.engine.plan import rules_for
from fastscore.kernels.dense import ColumnSums
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.metric import MAX_TOTAL, Rows, Rules
from fastscore.results.display import Displayed, grid_of
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import array_addresses, frame_addresses, is_readable_in_place
from fastscore.runtime.pool import Pool
from fastscore.tables.arranging.counts import NATIVE_COUNTS

if TYPE_CHECKING:
    from rich.console import RenderableType

CELLS_PER_TASK = 4_000_000
LEAST_ROWS_PER_TASK = 64
MOST_ROWS_PER_TASK = 32_768


class _RowArrays(NamedTuple):
    score: Floats
    jsd: Floats
    mpp: Floats
    bp: Floats
    rcp: Floats


class RowScores(Displayed, _RowArrays):
    """The score and its four penalties, with one value for each row."""

    __slots__ = ()

    def _subject(self) -> str:
        return plural(len(self.score), "row")

    def _figures(self) -> list[str]:
        return ["score"]

    def _view(self) -> "RenderableType":
        arrays = self._asdict().items() if len(self.score) else []
        lines = [(name, values.mean(), values.min(), values.max()) for name, values in arrays]
        return grid_of([(self._subject(), "mean", "least", "greatest"), *lines])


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
    truth_counts, release_counts = _as_array(truth, "truth"), _as_array(release, "release")
    if truth_counts.shape != release_counts.shape:
        raise InputError(
            f"The truth has the shape {truth_counts.shape} and the release {release_counts.shape}; they must match."
        )
    height, categories = truth_counts.shape
    rules = _rules(settings, categories)
    scores = RowScores(*np.empty((len(RowScores._fields), height)))
    step = min(max(CELLS_PER_TASK // categories, LEAST_ROWS_PER_TASK), MOST_ROWS_PER_TASK)

    def score_from(start: int) -> None:
        stretch = slice(start, start + step)
        truth_part, release_part = _readable(truth_counts[stretch]), _readable(release_counts[stretch])
        try:
            rows = _score(array_addresses(truth_part), array_addresses(release_part), len(truth_part), rules)
        except BadCounts:
            raise _bad_count(truth_part, release_part, first_row=start) from None
        for name, values in scores._asdict().items():
            values[stretch] = getattr(rows, name)

    resources = Resources.pick({"threads": threads, "memory": "1TB"})  # Nothing is held, so memory sets no limit.
    with Pool(resources.threads) as pool:
        pool.run(partial(score_from, start) for start in range(0, height, step))
    return scores


def row_score(
    truth: Sequence[str | pl.Expr], release: Sequence[str | pl.Expr], **settings: Unpack[MetricKeywords]
) -> pl.Expr:
    """Return a Polars expression named `score`, from the columns of each side in the same order of categories.

    It works row by row, so it stays lazy and streams. `settings` are as for `score_arrays`.

    >>> pl.DataFrame({"a": [1], "b": [7], "x": [2], "y": [14]}).select(row_score(["a", "b"], ["x", "y"])).item()
    1.0
    """
    truth_columns, release_columns = _as_expressions(truth), _as_expressions(release)
    if len(truth_columns) != len(release_columns) or not truth_columns:
        raise InputError(
            f"The truth has {len(truth_columns)} columns and the release {len(release_columns)}; "
            "each category needs both."
        )
    score = partial(_score_series, _rules(settings, len(truth_columns)))
    return pl.map_batches([*truth_columns, *release_columns], score, pl.Float64, is_elementwise=True).alias("score")


def _as_expressions(side: Sequence[str | pl.Expr]) -> list[pl.Expr]:
    """Return one side's columns as expressions. A name means exactly that column, and is never a pattern."""
    columns = [side] if isinstance(side, str | pl.Expr) else side
    return [pl.selectors.by_name(column).as_expr() if isinstance(column, str) else column for column in columns]


def _rules(settings: MetricKeywords, categories: int) -> Rules:
    reject_unknown(settings, keywords(Metric))
    return rules_for(Metric.pick(settings), categories)


def _score(truth: Ints, release: Ints, height: int, rules: Rules) -> Rows:
    """Score two tables of column addresses, with no sums by time."""
    times = np.zeros(height, np.int32)
    unused_sums = ColumnSums.zeros(len(truth), 0)
    return score_addresses(truth, release, times, rules, unused_sums, Rows.empty(height, empty))


def _score_series(rules: Rules, columns: Sequence[pl.Series]) -> pl.Series:
    """Score the truth's columns, which come first, against the release's."""
    categories = rules.categories
    if len(columns) != 2 * categories:
        raise InputError("Each expression given to row_score must be one column.")
    for column in columns:
        if not column.dtype.is_numeric() and column.dtype != pl.Null:
            raise InputError(f"Column {quoted(column.name)} holds {column.dtype.base_type()} values, not counts.")
    if any(column.is_empty() for column in columns):
        return pl.Series(dtype=pl.Float64)
    height = max(map(len, columns))
    frame = pl.DataFrame({str(position): _as_counts(column, height) for position, column in enumerate(columns)})
    try:
        with frame_addresses(frame) as addresses:
            return pl.Series(_score(addresses[:categories], addresses[categories:], height, rules).score)
    except BadCounts:
        truth, release = np.hsplit(frame.cast(pl.Float64).to_numpy(), 2)
        raise _bad_count(truth, release, first_row=None) from None


def _as_counts(column: pl.Series, height: int) -> pl.Series:
    """Return a column at its full height, in a type that the kernel reads."""
    if len(column) != height:  # It is a literal.
        column = column.new_from_index(0, height)
    return column if column.dtype.base_type() in NATIVE_COUNTS else column.cast(pl.Float64)


def _as_array(counts: ArrayLike, side: str) -> NDArray[Any]:
    try:
        if isinstance(counts, np.ma.MaskedArray):
            array = np.ma.filled(counts.astype(float), np.nan)
        else:
            array = np.asarray(counts)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"The {side} is not a rectangular array of numbers.") from None
    if array.dtype.kind not in "iufb":
        raise InputError(f"The {side} holds {array.dtype} values, not counts.")
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(f"The {side} must be 2-D, rows × categories, and has the shape {array.shape}.")
    return array


def _readable(counts: NDArray[Any]) -> NDArray[Any]:
    return counts if is_readable_in_place(counts) else counts.astype(np.float64)


def _bad_count(truth: NDArray[Any], release: NDArray[Any], first_row: int | None) -> InputError:
    """Return the error for some rows that the kernel has refused. `first_row` is None if their place is not known."""
    for side, cause, is_faulty in (
        ("truth", "an infinite", np.isinf(truth)),
        ("truth", "a negative", truth < 0),
        ("release", "an infinite", np.isinf(release)),
    ):
        if is_faulty.any():
            row, column = np.argwhere(is_faulty)[0]
            place = f"column {column}" if first_row is None else f"row {first_row + row}, column {column}"
            return InputError(f"The {side} has {cause} count in {place}, counting from 0.")
    return InputError(
        f"A row's total reaches the limit of 2^53 (about {MAX_TOTAL:.0e}), past which sums are not exact."
    )
