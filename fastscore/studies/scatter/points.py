"""A table of points, binned piece by piece, so that it need not fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, in_flags, quoted
from fastscore.core.status import Status
from fastscore.guards.evidence import Extreme
from fastscore.kernels.binning import bin_points
from fastscore.kernels.jit import Floats
from fastscore.runtime.pool import Pool
from fastscore.studies.scatter.design import FARTHEST
from fastscore.tables.arranging.layout import Layout, missing_column, numeric_columns
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.faults import placing
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES, Piece, Source, find_column, sentence, values_of

Range = tuple[float, float]
Value = TypeVar("Value")

PIECE_BYTES = 16_000_000


class BinnedPoints(NamedTuple):
    """A table's grids, and what became of its lines."""

    grids: dict[int, Floats]  # By the number of bins a side. Axis 0 is x.
    lines: dict[str, int]  # How many are `inside` the ranges, `outside` them, and `missing` a coordinate.


class Points:
    """One side's table, with two columns of coordinates and, if it is a table of cells, one of counts."""

    def __init__(self, inputs: Inputs, side: int, axes: Sequence[str], count: str | None) -> None:
        source = inputs.sources[side]
        self._is_truth = SIDES[side] == "truth"
        axis_columns = _axis_columns(source, side, axes)
        if len({*axis_columns, count}) < 3:
            raise InputError("--x, --y and --count must name different columns.")
        if self._is_truth and not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to draw.")
        self.count = count
        self._source = source
        self._axes = [inputs.types.column(source, name) for name in axis_columns]
        layout = Layout(
            kind="long" if count else "records", by={}, map=axis_columns, time=[], counts=[count] if count else []
        )
        self.table = Table(side, source, layout, keys=[], reading=inputs.reading)
        self.extremes: list[Extreme] = []  # Known once its extent has been found.
        self._label_columns = _label_columns(source, used=[*axis_columns, count])

    def extent(self, pool: Pool, status: Status) -> list[Range]:
        """Return the range of each axis, over the points that can be drawn. A constant axis gets a width of 1."""

        def ranges_of_piece(x: Floats, y: Floats, _: Floats) -> list[Range]:
            is_drawn = np.isfinite(x) & np.isfinite(y)
            axes = (x, y) if is_drawn.all() else (x[is_drawn], y[is_drawn])
            return [(values.min(initial=np.inf), values.max(initial=-np.inf)) for values in axes]

        status.begin("Finding the ranges")
        ends = np.array(list(self._map_pieces(ranges_of_piece, pool, status)))  # pieces × axes × (low, high)
        lows = ends[..., 0].min(axis=0).tolist()
        highs = ends[..., 1].max(axis=0).tolist()
        if lows[0] > highs[0]:
            raise InputError(f"{sentence(self._source.label)} has no point with both coordinates.")

        self.extremes = []
        ranges = []
        for axis, low, high in zip(self._axes, lows, highs, strict=True):
            self.extremes += [Extreme(self.table.side, low, axis.name), Extreme(self.table.side, high, axis.name)]
            ranges.append((low, high) if low < high else (low - 0.5, high + 0.5))
        return ranges

    def distinct(self, most: int, pool: Pool, status: Status) -> list[Floats]:
        """Return each axis's finite coordinates, in order. An axis with over `most`, as points have, gives none."""
        status.begin("Finding the cells")
        seen: list[Floats] = [np.empty(0), np.empty(0)]
        for coordinates in self._map_pieces(lambda x, y, _: (x, y), pool, status):
            for axis, values in enumerate(coordinates):
                if len(seen[axis]) <= most:
                    seen[axis] = np.union1d(seen[axis], values[abs(values) <= FARTHEST])
        return [values if len(values) <= most else np.empty(0) for values in seen]

    def binned(self, ranges: Sequence[Range], sizes: Sequence[int], pool: Pool, status: Status) -> BinnedPoints:
        """Bin the points into a grid of each size, in one pass."""
        x_range, y_range = ranges
        edges = {size: (_edges("x", x_range, size), _edges("y", y_range, size)) for size in sizes}

        def bin_piece(x: Floats, y: Floats, weights: Floats) -> BinnedPoints:
            grids = {size: np.zeros((size, size)) for size in sizes}
            for size, (x_edges, y_edges) in edges.items():
                inside = bin_points(x, y, weights, x_edges, y_edges, grids[size])  # It is the same for every size.
            missing = 0 if inside == len(x) else int(np.count_nonzero(np.isnan(x) | np.isnan(y)))
            return BinnedPoints(grids, {"inside": inside, "outside": len(x) - inside - missing, "missing": missing})

        status.begin("Binning")
        nothing = np.empty(0)
        total = bin_piece(x=nothing, y=nothing, weights=nothing)
        for part in self._map_pieces(bin_piece, pool, status):
            for size in sizes:
                total.grids[size] += part.grids[size]
            for fate, lines in part.lines.items():
                total.lines[fate] += lines
        return total

    def _map_pieces(self, function: Callable[..., Value], pool: Pool, status: Status) -> Iterator[Value]:
        """Apply a function to the x, y and weights of each piece. A missing coordinate is NaN."""

        def task(piece: Piece) -> Value:
            raw = piece.read()
            for name in self._label_columns:
                self.table.note_totals(name, values_of(raw, name))
            with placing(piece.locate):
                x, y = (_coordinates(raw, axis) for axis in self._axes)
            lines = len(x)
            status.count += lines
            status.done += piece.share
            weights = self._weights(raw, piece) if self.count else np.empty(0)
            return function(x, y, np.ascontiguousarray(weights))

        return pool.stream(partial(task, piece) for piece in self.table.raw_pieces(PIECE_BYTES, self._label_columns))

    def _weights(self, raw: pl.DataFrame, piece: Piece) -> Floats:
        """Return the count of each line, where a blank is 0."""
        counts = self.table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64).to_numpy()
        is_bad = abs(counts) >= 2**53
        if self._is_truth:
            is_bad |= counts < 0
        if is_bad.any():
            raise InputError(
                f"In {piece.locate(int(is_bad.argmax()))}, column {quoted(self.count)}: "
                "a count must be below 2^53, and in the truth not negative."
            )
        return np.asarray(np.nan_to_num(counts))


def _axis_columns(source: Source, side: int, axes: Sequence[str]) -> list[str]:
    """Return the names under which a source holds x and y, and refuse a source that lacks one."""
    stored_names = []
    for keyword, name in zip("xy", axes, strict=True):
        stored_name = find_column(name, source.sample.columns)
        if stored_name is None:
            fault = missing_column(name, keyword, source, SIDES[side])
            if SIDES[side] == "release":  # It may have been meant as a grid.
                raise InputError(f"{in_flags(fault)} A grid must be square, with no header or index.")
            raise fault
        stored_names.append(stored_name)
    return stored_names


def _label_columns(source: Source, used: Sequence[str | None]) -> list[str]:
    """Return the first column of a text file, if it is spare and holds text: a spreadsheet labels its totals there."""
    first = source.sample.columns[0]
    candidates = [first] if source.separator and first not in used else []
    return [name for name, share in numeric_columns(source.sample, candidates).items() if share != 1]


def _coordinates(raw: pl.DataFrame, axis: Column) -> Floats:
    """Return a piece's coordinates along one axis, and refuse a value that is not a number."""
    coordinates, marks = axis.amounts(values_of(raw, axis.name))
    if marks is not None:
        cause = "the value is not a number. Mend it, name its mark with --missing-values, or leave it blank"
        raise axis.fault(cause, marks.is_not_null())
    return np.ascontiguousarray(coordinates)


def _edges(axis: str, span: Range, size: int) -> Floats:
    """Return the edges of `size` equal bins, and refuse a range in which floats cannot tell them apart."""
    low, high = span
    if high - low > 1 / FARTHEST and max(abs(low), abs(high)) <= FARTHEST:
        edges = np.linspace(low, high, size + 1)
        if (np.diff(edges) > 0).all():
            return edges
    raise InputError(f"The range of {axis} is too narrow or too wide to cut into {size} bins. Set --{axis}-range.")
