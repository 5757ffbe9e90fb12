"""What the truth makes of each variable, over all its lines: an identifier, a categorical column, or one with bins."""

import re
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tables.columns.amounts import Scale
from fastscore.tables.columns.cuts import range_of
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.counting import MarginalCounter
from fastscore.tabulations.marginals.held import HeldRecords, HeldWrongly, Variable
from fastscore.tabulations.marginals.levels import categorical_column, may_be_respelt, numeric_column, quantile_cut
from fastscore.tabulations.marginals.scales import amounts_of_codes, scale_of, scale_of_numeric
from fastscore.tabulations.marginals.spreads import MOST_BINS, AmountShape, spread_of_amounts, spread_of_codes

NEARLY_UNIQUE = 0.9  # The share of its lines with a value of their own that makes text an identifier.
EXPECTED_REPEATS = 7  # Whole numbers that should have had this many repeats, and have none, were handed out.
_IDENTIFYING_NAME = re.compile(r"(?:^|[\W_])(?i:id|no)\.?$|[a-z](?:Id|ID|No)$")


def settle_kind(place: int, variable: Variable, records: HeldRecords, workspace: Workspace) -> BinnedColumn | None:
    """Return a variable with its levels, which are the same for every group. None stands for an identifier."""
    return _Settler(place, variable, records, workspace).settle()


@dataclass(frozen=True)
class _Settler:
    """Settles one variable."""

    place: int
    variable: Variable
    records: HeldRecords
    workspace: Workspace

    def settle(self) -> BinnedColumn | None:
        """Return the variable with its levels, or None if it is an identifier."""
        book = self.variable.book
        texts = book.labels.to_series() if len(book) else pl.Series(dtype=pl.String)
        is_in_truth = self.variable.is_in_truth()
        in_truth = texts if is_in_truth.all() else texts.filter(is_in_truth)
        if in_truth.has_nulls():
            in_truth = in_truth.drop_nulls()
        if self.variable.scale:
            return self._settle_amounts(self.variable.scale, marks=texts, true_marks=in_truth)
        return self._settle_codes(values=texts, in_truth=in_truth)

    def _settle_amounts(self, scale: Scale, marks: pl.Series, true_marks: pl.Series) -> BinnedColumn | None:
        variable = self.variable
        spread = spread_of_amounts(self.place, self.records, self.workspace)
        shape = spread.true_shape
        if _are_handed_out(variable, scale, shape):
            return None
        if variable.cut:
            _check_cut_applies(variable, shape, true_marks)
        elif shape.distinct <= MOST_BINS or len(true_marks) > MOST_MARKS:
            raise HeldWrongly(self.place, None)
        cut = variable.cut or quantile_cut(shape.quantiles)
        column = numeric_column(self.place, variable, cut, scale, marks=marks, numbers=None)
        if not shape.distinct:  # The truth has the labels of the cut's bands, and no numbers.
            return replace(column, scale=None)
        return replace(column, spread=spread)

    def _settle_codes(self, values: pl.Series, in_truth: pl.Series) -> BinnedColumn | None:
        variable = self.variable
        has_few = len(in_truth) <= MOST_BINS
        is_surely_categorical = has_few and variable.stated_kind is None and not _IDENTIFYING_NAME.search(variable.name)
        scale = None if is_surely_categorical and not may_be_respelt(values) else self._scale(in_truth)
        as_categorical = partial(categorical_column, self.place, variable, in_truth, scale)
        if scale is None:
            if variable.may_identify and not has_few and self._is_nearly_unique(values, len(in_truth)):
                return None
            return as_categorical()
        if is_surely_categorical:
            return as_categorical()

        numbers, marks = amounts_of_codes(values, scale)
        spread = spread_of_codes(numbers, *self._count_codes(values))
        shape = spread.true_shape
        if _are_handed_out(variable, scale, shape):
            return None
        if not shape.distinct or (shape.distinct <= MOST_BINS and variable.stated_kind is None):
            return as_categorical()
        cut = quantile_cut(shape.quantiles)
        column = numeric_column(self.place, variable, cut, scale, marks=marks, numbers=numbers)
        return replace(column, spread=spread)

    def _scale(self, in_truth: pl.Series) -> Scale | None:
        if self.variable.stated_kind == "categorical":
            return None
        if self.variable.stated_kind == "numeric":
            return scale_of_numeric(self.variable.name, in_truth)
        return scale_of(in_truth)

    def _is_nearly_unique(self, values: pl.Series, distinct: int) -> bool:
        """Tell whether the truth's `distinct` values are nearly as many as its lines that have a value."""
        _, lines = self._count_codes(values)
        return bool(distinct >= NEARLY_UNIQUE * lines[0, values.is_not_null().to_numpy(), 0].sum())

    def _count_codes(self, values: pl.Series) -> tuple[Floats, Floats]:
        """Return the weight [1, code, side] of each of the variable's `values`, and how many lines have each."""
        column = BinnedColumn(self.variable.name, self.place, labels=values)
        counter = MarginalCounter([column], self.records, self.workspace)
        return counter.margins()[0], counter.line_margins()[0]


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
