"""Cutting a numeric column into bands."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.validation import listed, number
from fastscore.kernels.jit import Floats, Ids
from fastscore.tables.columns.amounts import Amounts
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.numbers import AMBIGUOUS

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?"
# A range includes its ends `from` and `to`, and excludes its ends `above` and `below`.
_FROM = f"(?P<from>{_NUMBER})"
_ABOVE = f"(?P<above>{_NUMBER})"
_TO = f"(?P<to>{_NUMBER})"
_BELOW = f"(?P<below>{_NUMBER})"
_RANGES = [
    re.compile(spelling)
    for spelling in (
        rf"{_FROM} ?(?:\+|plus|(?:and|or|&) (?:over|more|older|above|up|higher))",
        rf"(?:>=|≥|at least) ?{_FROM}",
        rf"(?:>|over|above|more than|older than) ?{_ABOVE}",
        rf"(?:<|under|below|less than|younger than) ?{_BELOW}",
        rf"(?:<=|≤|up to|at most) ?{_TO}",
        rf"{_TO} (?:and|or|&) (?:under|less|fewer|younger|below|lower)",
        rf"{_FROM} ?(?:-|–|to) ?{_TO}",
        rf"{_FROM} ?(?:to under|to less than|to <|- ?<) ?{_BELOW}",
        rf"(?:\[{_FROM}|\({_ABOVE}), ?(?:{_TO}\]|{_BELOW}\))",
    )
]
# What may stand around a range's numbers: "aged", "years old", a currency, and commas between thousands.
_DECORATION = re.compile(r"^aged? | ?(?:years?|yrs?)(?: old)?|[$€£]|(?<=[0-9]),(?=[0-9]{3}(?![0-9\])]))")


def range_of(text: str) -> tuple[float, float] | None:
    """Return the least and the greatest number that a text such as `90+`, `under 5` or `15 to 19` stands for.

    Return None if the text is no range.
    """
    bare = _DECORATION.sub("", text.lower()).strip()
    for spelling in _RANGES:
        if match := spelling.fullmatch(bare):
            ends = {end: float(value) for end, value in match.groupdict().items() if value}
            low = math.nextafter(ends["above"], math.inf) if "above" in ends else ends.get("from", -math.inf)
            high = math.nextafter(ends["below"], -math.inf) if "below" in ends else ends.get("to", math.inf)
            return (low, high) if low <= high else None
    return None


def _with_decimal_points(marks: pl.Series, column: Column) -> pl.Series:
    """Respell the ranges of a column that has decimal commas, in which `2.000-2.999` is about thousands."""
    is_interval = marks.str.contains(r"^[\[(]")  # In `[10,20)`, the comma parts the ends.
    is_marked = (marks.str.contains("[0-9][.,][0-9]") & ~is_interval).fill_null(False)
    if not is_marked.any():
        return marks
    decimal = column.decimal_mark(marks.filter(is_marked))
    if decimal == ".":
        return marks
    if decimal is None:
        is_doubtful = is_marked & marks.str.contains(r"[.,][0-9]{3}\b")
        if is_doubtful.any():
            raise column.fault(f"the range {AMBIGUOUS}", is_doubtful)
    ungrouped = marks.str.replace_all(r"\.([0-9]{3})\b", "${1}")
    with_points = ungrouped.str.replace_all("([0-9]),([0-9])", "${1}.${2}")
    return with_points.zip_with(is_marked, marks)


@dataclass(frozen=True)
class Cut:
    """The rising edges that part a column's numbers into bands. Each edge belongs to the band above it."""

    edges: tuple[float, ...]

    @classmethod
    def parse(cls, column: str, edges: object) -> "Cut":
        """Read a list of edges, or text with commas between them."""
        values = tuple(number("cut", edge, -1e300, 1e300) for edge in listed(edges))
        if not values or any(low >= high for low, high in pairwise(values)):
            raise InputError(f"--cut needs rising numbers for {quoted(column)}, such as {column}=30,45,60.")
        return cls(values)

    @property
    def levels(self) -> list[str]:
        """The labels of the bands, in order."""
        edges = [repr(edge).removesuffix(".0") for edge in self.edges]
        return [
            f"under {edges[0]}",
            *(f"{low} to under {high}" for low, high in pairwise(edges)),
            f"{edges[-1]} or more",
        ]

    def bands_of(self, numbers: Floats) -> Ids:
        """Return the band of each number. That of NaN is one past the last."""
        bands = np.searchsorted(self.edges, numbers, side="right").astype(np.int32)
        bands[np.isnan(numbers)] = len(self.edges) + 1
        return bands

    def read(self, values: pl.Series, column: Column) -> Amounts:
        """Return a column's amounts, with its ranges in the form that `range_of` reads. Each must fit in one band."""
        amounts, marks = column.amounts(values)
        if marks is not None:
            marks = _with_decimal_points(marks, column)
            self._bands_of_ranges(marks, column)  # This refuses a range that spans an edge.
        return Amounts(amounts, marks)

    def _bands_of_ranges(self, marks: pl.Series, column: Column) -> pl.Series:
        """Return the band that wholly holds each mark that is a range, and null for the others."""
        band_of_mark = {}
        for mark in marks.drop_nulls().unique(maintain_order=True):
            if ends := range_of(mark):
                first_band, last_band = self.bands_of(np.array(ends)).tolist()
                if first_band != last_band:
                    cause = f"{quoted(mark)} spans an edge of --cut, so no band holds it. Move the edge, or mend it"
                    raise column.fault(cause, marks == mark)
                band_of_mark[mark] = first_band
        return marks.replace_strict(band_of_mark, default=None, return_dtype=pl.Int32)

    def labels_of(self, values: pl.Series, column: Column) -> pl.Series:
        """Return the label of each value's band, and null for a blank. A mark that is no range is refused."""
        amounts, marks = self.read(values, column)
        bands = pl.Series(self.bands_of(amounts))
        if marks is not None:
            bands_of_ranges = self._bands_of_ranges(marks, column)
            is_unplaced = marks.is_not_null() & bands_of_ranges.is_null()
            if is_unplaced.any():
                cause = "the value is not a number, so --cut cannot place it. Mend it, or name it with --missing-values"
                raise column.fault(cause, is_unplaced)
            bands = bands_of_ranges.fill_null(bands)
        return pl.Series([*self.levels, None]).gather(bands)
