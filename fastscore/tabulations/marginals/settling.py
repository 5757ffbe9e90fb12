"""What the truth makes of each variable, over all its lines: an identifier, a categorical column, or one with bins."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import range_of
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.held import HeldRecords, NeedsCodes, SumsBySide, Variable, weights_of
from fastscore.tabulations.marginals.levels import categorical_column, numeric_column, quantile_cut
from fastscore.tabulations.marginals.scales import amounts_of_codes, scale_of, scale_of_numeric
from fastscore.tabulations.marginals.sorting import MOST_BINS, AmountPortion, AmountShape, SortedAmounts

NEARLY_UNIQUE = 0.9  # The share of its lines with a value of their own that makes text an identifier.
EXPECTED_REPEATS = 7  # Whole numbers that should have had this many repeats, and have none, were handed out.
_IDENTIFYING_NAME = re.compile(r"(?:^|[\W_])(?i:id|no)\.?$|[a-z](?:Id|ID|No)$")


def settle_kinds(
    variables: Sequence[Variable], records: HeldRecords, workspace: Workspace
) -> list[BinnedColumn | None]:
    """Return each variable with its levels, which are the same for every group. None stands for an identifier."""
    memory = _memory_of_a_task(records, workspace)
    settlers = [_Settler(place, variable, records, memory) for place, variable in enumerate(variables)]
    return list(records.pool.stream(settler.settle for settler in settlers))


def with_distances_in(
    records: HeldRecords, columns: Sequence[BinnedColumn], workspace: Workspace
) -> list[BinnedColumn]:
    """Return the same columns, with the Kolmogorov-Smirnov distances that they have in one group's records."""
    memory = _memory_of_a_task(records, workspace)

    def with_distance(column: BinnedColumn) -> BinnedColumn:
        if not column.is_numeric:
            return column
        return replace(column, ks=_sorted_amounts(column.place, column.numbers, records, memory).ks_distance())

    return list(records.pool.stream(partial(with_distance, column) for column in columns))


def _memory_of_a_task(records: HeldRecords, workspace: Workspace) -> int:
    return workspace.resources.memory // 3 // records.pool.threads


@dataclass(frozen=True)
class _Settler:
    """Settles one variable. Variables are settled side by side, so each has one thread."""

    place: int
    variable: Variable
    records: HeldRecords
    memory: int

    def settle(self) -> BinnedColumn | None:
        """Return the variable with its levels, or None if it is an identifier."""
        book = self.variable.book
        texts = book.labels.to_series() if len(book) else pl.Series(dtype=pl.String)
        in_truth = texts.filter(self.variable.is_in_truth()).drop_nulls()
        if self.variable.scale:
            return self._settle_amounts(self.variable.scale, marks=texts, true_marks=in_truth)
        return self._settle_codes(values=texts, in_truth=in_truth)

    def _settle_amounts(self, scale: Scale, marks: pl.Series, true_marks: pl.Series) -> BinnedColumn | None:
        variable = self.variable
        amounts = _sorted_amounts(self.place, None, self.records, self.memory)
        shape = amounts.shape()
        if _are_handed_out(variable, scale, shape):
            return None
        if variable.cut:
            _check_cut_applies(variable, shape, true_marks)
        elif shape.distinct <= MOST_BINS or len(true_marks) > MOST_MARKS:
            raise NeedsCodes(self.place)
        cut = variable.cut or quantile_cut(shape.quantiles)
        column = numeric_column(self.place, variable, cut, scale, marks=marks, numbers=None)
        if not shape.distinct:  # The truth has the labels of the cut's bands, and no numbers.
            return replace(column, scale=None)
        return replace(column, ks=amounts.ks_distance(), extremes=shape.extremes)

    def _settle_codes(self, values: pl.Series, in_truth: pl.Series) -> BinnedColumn | None:
        variable = self.variable
        scale = self._scale(in_truth)
        as_categorical = partial(categorical_column, self.place, variable, in_truth, scale)
        has_few = len(in_truth) <= MOST_BINS
        if scale is None:
            if variable.may_identify and not has_few and self._is_nearly_unique(values, len(in_truth)):
                return None
            return as_categorical()
        if has_few and variable.stated_kind is None and not _IDENTIFYING_NAME.search(variable.name):
            return as_categorical()

        numbers, marks = amounts_of_codes(values, scale)
        amounts = _sorted_amounts(self.place, numbers, self.records, self.memory)
        shape = amounts.shape()
        if _are_handed_out(variable, scale, shape):
            return None
        if not shape.distinct or (shape.distinct <= MOST_BINS and variable.stated_kind is None):
            return as_categorical()
        cut = quantile_cut(shape.quantiles)
        column = numeric_column(self.place, variable, cut, scale, marks=marks, numbers=numbers)
        return replace(column, ks=amounts.ks_distance(), extremes=shape.extremes)

    def _scale(self, in_truth: pl.Series) -> Scale | None:
        if self.variable.stated_kind == "categorical":
            return None
        if self.variable.stated_kind == "numeric":
            return scale_of_numeric(self.variable.name, in_truth)
        return scale_of(in_truth)

    def _is_nearly_unique(self, values: pl.Series, distinct: int) -> bool:
        """Tell whether the truth's `distinct` values are nearly as many as its lines that have a value."""
        true_lines, _ = _count_codes(self.place, len(values), self.records).lines.both(len(values))
        return bool(distinct >= NEARLY_UNIQUE * true_lines[values.is_not_null().to_numpy()].sum())


@dataclass
class _CodeCounts:
    """How much some frames have of each code of a variable."""

    weights: SumsBySide = field(default_factory=SumsBySide)
    lines: SumsBySide = field(default_factory=SumsBySide)  # Only the truth's are counted.

    def merge(self, other: Self) -> None:
        self.weights.merge(other.weights)
        self.lines.merge(other.lines)


def _count_codes(place: int, codes: int, records: HeldRecords) -> _CodeCounts:
    def count(side: int, frame: pl.DataFrame) -> _CodeCounts:
        held, weights = frame.to_series(place).to_numpy(), weights_of(frame)
        weight_of_code = np.bincount(held, weights, codes)
        counts = _CodeCounts(weights=SumsBySide({side: weight_of_code.astype(np.float64)}))
        if side == 0:
            lines_of_code = weight_of_code if weights is None else np.bincount(held, minlength=codes)
            counts.lines = SumsBySide({side: lines_of_code.astype(np.float64)})
        return counts

    return records.merged(_CodeCounts, count, in_parallel=False)


def _sorted_amounts(place: int, numbers: Floats | None, records: HeldRecords, memory: int) -> SortedAmounts:
    """Sort a variable's amounts. If it is held as codes, `numbers` has the amount of each."""
    if numbers is None:
        return SortedAmounts(partial(_map_held_amounts, place, records), memory)
    counts = _count_codes(place, len(numbers), records)
    true_weights, release_weights = counts.weights.both(len(numbers))
    true_lines, _ = counts.lines.both(len(numbers))
    portions = [AmountPortion(0, numbers, true_weights, true_lines), AmountPortion(1, numbers, release_weights)]
    return SortedAmounts(lambda function: [function(portion) for portion in portions], memory)


def _map_held_amounts(place: int, records: HeldRecords, function: Callable[[AmountPortion], Any]) -> list[Any]:
    def task(side: int, frame: pl.DataFrame) -> Any:
        return function(AmountPortion(side, frame.to_series(place).to_numpy(), weights_of(frame)))

    return records.values(task, in_parallel=False)


def _check_cut_applies(variable: Variable, shape: AmountShape, true_marks: pl.Series) -> None:
    """Refuse a cut of a column in which the truth has many words, or nothing but words."""
    words = [mark for mark in true_marks if range_of(mark) is None]
    has_only_words = bool(words) and not shape.distinct and len(words) == len(true_marks)
    if len(words) > MOST_MARKS or has_only_words:
        raise InputError(
            f"In the truth, column {quoted(variable.name)} holds values such as {quoted(min(words))}, which is not a "
            "number, so --cut cannot place them."
        )


def _are_handed_out(variable: Variable, scale: Scale, shape: AmountShape) -> bool:
    """Tell whether the truth's numbers are whole and never repeat, and their name or density says that is no chance."""
    if not (variable.may_identify and scale == "numbers" and shape.is_whole):
        return False
    if shape.distinct < max(shape.lines, 2):
        return False
    if _IDENTIFYING_NAME.search(variable.name):
        return True
    least, lower_quartile, _, upper_quartile, greatest = shape.quantiles[:: MOST_BINS // 4]
    in_whole_range = _fewest_expected_repeats(shape.lines, greatest - least)
    in_middle_half = _fewest_expected_repeats(shape.lines / 2, upper_quartile - lower_quartile)
    return in_whole_range >= EXPECTED_REPEATS or in_middle_half >= EXPECTED_REPEATS


def _fewest_expected_repeats(lines: float, width: float) -> float:
    """Return how many pairs of whole numbers would be equal if spread evenly over a range. No spread gives fewer."""
    return float(lines * (lines - 1) / 2 / (width + 1))
