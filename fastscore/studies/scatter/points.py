"""A table of points, binned piece by piece, so that it need not fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.core.status import Status
from fastscore.guards.evidence import Extreme
from fastscore.kernels.binning import bin_points
from fastscore.kernels.jit import Floats, read_only
from fastscore.runtime.pool import Pool
from fastscore.studies.scatter.design import FARTHEST
from fastscore.tables.arranging.layout import Layout, missing_column, numeric_columns
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.faults import placing
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SIDES, Piece, find_column, sentence, values_of

Range = tuple[float, float]
Value = TypeVar("Value")

PIECE_BYTES = 16_000_000


class BinnedPoints(NamedTuple):
    """A table's grids, and what became of its lines."""

    grids: dict[int, Floats]  # By the number of bins a side. Axis 0 is x.
    lines: dict[str, int]  # inside, outside and missing


class Points:
    """Two columns of coordinates and, for a table of cells, one of counts."""

    def __init__(self, inputs: Inputs, side: int, axes: Sequence[str], count: str | None) -> None:
        source, names = inputs.sources[side], []
        for axis, name in zip("xy", axes, strict=True):
            if (stored := find_column(name, source.sample.columns)) is None:
                fault = missing_column(name, axis, source, SIDES[side])
                raise InputError(f"{fault} A grid must be square, with no header or index.") if side else fault
            names.append(stored)
        if len({*names, count}) < 3:
            raise InputError("--x, --y and --count must name different columns.")
        if not source.sample.height and not side:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to draw.")
        self.count, self._source = count, source
        self._axes = [inputs.types.column(source, name) for name in names]
        layout = Layout("long" if count else "records", {}, names, [], counts=[count] if count else [])
        self.table = Table(side, source, layout, [], inputs.reading)
        self.extremes: list[Extreme] = []  # Known once its extent has been found.
        # Where a spreadsheet labels its line of totals.
        first = [name for name in source.sample.columns[:1] if source.separator and name not in (*names, count)]
        self._labels = [name for name, share in numeric_columns(source.sample, first).items() if share != 1]

    def _each(self, function: Callable[..., Value], pool: Pool, status: Status) -> Iterator[Value]:
        """Apply a function to the x, y and weights of each piece. A missing coordinate is NaN."""

        def task(piece: Piece) -> Value:
            raw = piece.read()
            for name in self._labels:
                self.table.note_totals(name, values_of(raw, name))
            with placing(piece.locate):
                x, y = (read_only(self._coordinates(values_of(raw, axis.name), axis)) for axis in self._axes)
            status.count, status.done = status.count + len(x), status.done + piece.share
            return function(x, y, read_only(self._weights(raw, piece) if self.count else np.empty(0)))

        return pool.stream(partial(task, piece) for piece in self.table.raw_pieces(PIECE_BYTES, self._labels))

    @staticmethod
    def _coordinates(values: pl.Series, axis: Column) -> Floats:
        coordinates, marks = axis.amounts(values)
        if marks is not None:
            cause = "the value is not a number. Mend it, name its mark with --missing-values, or leave it blank"
            raise axis.fault(cause, marks.is_not_null())
        return coordinates

    def _weights(self, raw: pl.DataFrame, piece: Piece) -> Floats:
        counts = self.table.counts(raw, piece.locate).to_series().alias("").cast(pl.Float64).to_numpy()
        is_bad = (abs(counts) >= 2**53) | ((counts < 0) & (self.table.side == 0))
        if is_bad.any():
            raise InputError(
                f"In {piece.locate(int(is_bad.argmax()))}, column {quoted(self.count)}: "
                "a count must be below 2^53, and in the truth not negative."
            )
        return np.asarray(np.nan_to_num(counts))

    def extent(self, pool: Pool, status: Status) -> list[Range]:
        """The range of each axis, over the points that can be drawn."""

        def of_piece(x: Floats, y: Floats, _: Floats) -> list[Range]:
            drawn = np.isfinite(x) & np.isfinite(y)
            axes = (x, y) if drawn.all() else (x[drawn], y[drawn])
            return [(values.min(initial=np.inf), values.max(initial=-np.inf)) for values in axes]

        status.begin("Finding the ranges")
        found = np.array(list(self._each(of_piece, pool, status)))
        ranges = list(zip(found[..., 0].min(axis=0).tolist(), found[..., 1].max(axis=0).tolist(), strict=True))
        if ranges[0][0] > ranges[0][1]:
            raise InputError(f"{sentence(self._source.label)} has no point with both coordinates.")
        ends = ((axis.name, end) for axis, span in zip(self._axes, ranges, strict=True) for end in span)
        self.extremes = [Extreme(self.table.side, end, name) for name, end in ends]
        return [(low, high) if low < high else (low - 0.5, high + 0.5) for low, high in ranges]

    def distinct(self, most: int, pool: Pool, status: Status) -> list[Floats]:
        """Each axis's finite coordinates, in order. There are none if it has over `most`, as points do."""
        status.begin("Finding the cells")
        found: list[Floats] = [np.empty(0)] * 2
        for axes in self._each(lambda x, y, _: (x, y), pool, status):
            found = [
                seen if len(seen) > most else np.union1d(seen, values[abs(values) <= FARTHEST])
                for seen, values in zip(found, axes, strict=True)
            ]
        return [seen[:0] if len(seen) > most else seen for seen in found]

    def binned(self, ranges: Sequence[Range], sizes: Sequence[int], pool: Pool, status: Status) -> BinnedPoints:
        """A grid of each size, in one pass."""
        edges = {size: [_edges(axis, own, size) for axis, own in zip("xy", ranges, strict=True)] for size in sizes}

        def of_piece(x: Floats, y: Floats, weights: Floats) -> BinnedPoints:
            grids = {size: np.zeros((size, size)) for size in sizes}
            for size, grid in grids.items():
                inside = bin_points(x, y, weights, edges[size][0], edges[size][1], grid)
            missing = 0 if inside == len(x) else int(np.count_nonzero(np.isnan(x) | np.isnan(y)))
            return BinnedPoints(grids, {"inside": inside, "outside": len(x) - inside - missing, "missing": missing})

        status.begin("Binning")
        total = of_piece(*[read_only(np.empty(0))] * 3)
        for part in self._each(of_piece, pool, status):
            for size in sizes:
                total.grids[size] += part.grids[size]
            for fate, lines in part.lines.items():
                total.lines[fate] += lines
        return total


def _edges(axis: str, span: Range, size: int) -> Floats:
    is_usable = span[1] - span[0] > 1 / FARTHEST and max(map(abs, span)) <= FARTHEST
    if is_usable and (np.diff(edges := np.linspace(*span, size + 1)) > 0).all():
        return edges
    raise InputError(f"The range of {axis} is too narrow or too wide to cut into {size} bins. Set --{axis}-range.")
