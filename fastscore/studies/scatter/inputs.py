"""Reading of the user's truth and release into grids of counts."""

from typing import Any, NamedTuple

import numpy as np

from fastscore.core.errors import InputError, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading, Resources, keywords
from fastscore.core.status import Status
from fastscore.core.validation import names
from fastscore.guards.evidence import Evidence
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Floats
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies.scatter.cells import around_corners, as_matrix, misfit_warning
from fastscore.studies.scatter.design import MOST_BINS, ScatterDesign
from fastscore.studies.scatter.points import BinnedPoints, Points, Range
from fastscore.tables.arranging.layout import missing_column
from fastscore.tables.deriving.one_file import find_count, with_a_count_each
from fastscore.tables.inputs import Inputs, open_sources
from fastscore.tables.source import SIDES, Source, find_column

MOST_COORDINATES = 16 * MOST_BINS  # An axis with more distinct values than this holds points, and not cells.


class Grids(NamedTuple):
    """All that the study needs of its tables."""

    truth: dict[int, Floats]  # By the number of bins a side.
    release: dict[int, Floats]  # Empty unless a release was brought.
    ranges: list[Range]  # The range of x, and that of y.
    lines: dict[str, dict[str, int]]  # For each side that is a table, what became of its lines.
    warnings: list[str]


def read_grids(
    data: TableLike,
    release: Any,
    design: ScatterDesign,
    reading: Reading,
    resources: Resources,
    status: Status,
    *,
    grid_given: bool,
) -> Grids:
    """Bin the truth, and the release if there is one, over the same ranges.

    A release is a table of points, a table of cells with their counts, or a matrix that is a grid already.
    """
    if isinstance(data, np.ndarray | dict):
        raise InputError("The points must be a path or a frame, such as polars.DataFrame({'x': x, 'y': y}).")
    axes = (design.x, design.y)
    matrix = None if reading.release_columns else as_matrix(release)
    release_is_table = release is not None and matrix is None
    tables = [data, release] if release_is_table else [data]

    with Workspace(resources) as workspace, Pool(resources.threads) as pool:
        sources = open_sources(tables, Columns(), reading, workspace, header_names=axes)
        sources = with_a_count_each(sources, names(design.count))
        inputs = Inputs(sources, Columns(), reading)
        count_columns, warnings = _count_columns(sources, design.count, axes)
        sides = [Points(inputs, side, axes, count_column) for side, count_column in enumerate(count_columns)]
        truth = sides[0]
        release_is_cells = release_is_table and bool(count_columns[1])
        sizes = _grid_sizes(design, matrix, release_is_cells=release_is_cells, grid_given=grid_given)

        if design.x_range and design.y_range:
            ranges = [design.x_range, design.y_range]
        else:
            x_extent, y_extent = truth.extent(pool, status)
            ranges = [design.x_range or x_extent, design.y_range or y_extent]
            warnings.append("A range was taken from the truth, which is not private. Set --x-range and --y-range.")
            if matrix is not None or release_is_cells:
                warnings.append("The release's bins were taken to span that range. If they do not, no figure is right.")

        binned = {"truth": truth.binned(ranges, sizes, pool, status)}
        if release_is_cells:
            binned["release"], misfits = _bin_cells(sides[1], ranges, sizes[0], pool, status)
            warnings += misfits
        elif release_is_table:
            binned["release"] = sides[1].binned(ranges, sizes, pool, status)

        tables_read = [points.table for points in sides]
        flags = keywords(ScatterDesign, Reading)
        warnings += review(Evidence(inputs, tables_read, flags, sums_lines=False, extremes=truth.extremes))

    if not binned["truth"].lines["inside"]:
        raise InputError("No point of the truth lies within the ranges. Check --x-range and --y-range.")
    if not binned["truth"].grids[sizes[0]].any():
        raise InputError("No point of the truth within the ranges has a count above 0. Check --count.")
    for side, points in binned.items():
        warnings += _left_out_warnings(side, points.lines)

    release_grids: dict[int, Floats] = {}
    if matrix is not None:
        release_grids = {len(matrix): matrix}
    elif release_is_table:
        release_grids = binned["release"].grids
    lines = {side: points.lines for side, points in binned.items()}
    return Grids(truth=binned["truth"].grids, release=release_grids, ranges=ranges, lines=lines, warnings=warnings)


def _count_columns(
    sources: list[Source], named: str | None, axes: tuple[str, str]
) -> tuple[list[str | None], list[str]]:
    """Return each side's column of counts, if it has one, and a warning about a column that may hold counts.

    Unless the column is `named`, only a release's `count` is taken as one, and only if the truth has no such column.
    """
    spare_in_truth = _spare_columns(sources[0], axes)
    if named:
        count_columns = [find_count(named, source.sample.columns) for source in sources]
        if not any(count_columns):
            raise missing_column(named, "count", sources[-1], SIDES[len(sources) - 1])
    else:
        count_columns = [None] * len(sources)
        if unused := find_column("count", spare_in_truth):
            return count_columns, [_unused_warning(unused)]

    if len(sources) > 1 and not count_columns[1]:
        spare_in_release = _spare_columns(sources[1], axes)
        count_columns[1] = find_column("count", spare_in_release)
        only_in_release = (name for name in spare_in_release if not find_column(name, spare_in_truth))
        if not count_columns[1] and (unused := next(only_in_release, None)):
            return count_columns, [_unused_warning(unused)]
    return count_columns, []


def _spare_columns(source: Source, axes: tuple[str, str]) -> list[str]:
    """Return the columns of a source that are not its coordinates."""
    return [name for name in source.sample.columns if not find_column(name, axes)]


def _unused_warning(column: str) -> str:
    return f"Column {quoted(column)} was not used: each line is one point. If it holds weights, set --count."


def _grid_sizes(
    design: ScatterDesign, matrix: Floats | None, *, release_is_cells: bool, grid_given: bool
) -> tuple[int, ...]:
    """Return the numbers of bins a side. A release that is binned already has only one, which --grid must match."""
    if release_is_cells and not (grid_given and len(design.grid) == 1):
        raise InputError("The release is a table of cells: give its one number of bins a side with --grid.")
    if matrix is None:
        return design.grid
    if grid_given and design.grid != (len(matrix),):
        raise InputError(f"The release is a grid of {len(matrix)} bins a side: leave out --grid.")
    return (len(matrix),)


def _bin_cells(
    cells: Points, ranges: list[Range], size: int, pool: Pool, status: Status
) -> tuple[BinnedPoints, list[str]]:
    """Bin a table of cells, and return with it the warnings that its cells were not made with these bins."""
    spans = []
    warnings = []
    for axis, coordinates, given_span in zip("xy", cells.distinct(MOST_COORDINATES, pool, status), ranges, strict=True):
        span = around_corners(coordinates, given_span, size)
        spans.append(span)
        if warning := misfit_warning(axis, coordinates, span, size):
            warnings.append(warning)
    return cells.binned(spans, [size], pool, status), warnings


def _left_out_warnings(side: str, lines: dict[str, int]) -> list[str]:
    causes = {"outside": "lie outside the ranges", "missing": "lack a coordinate"}
    return [
        f"Some points of the {side} {cause}, and were left out. The summary's lines.{side}.{fate} counts them."
        for fate, cause in causes.items()
        if lines[fate]
    ]
