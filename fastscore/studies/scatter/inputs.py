"""From the user's tables to grids."""

from typing import Any, NamedTuple

import numpy as np

from fastscore.core.errors import InputError, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading, Resources, keywords
from fastscore.core.status import Status
from fastscore.guards.evidence import Evidence
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Floats
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.studies.scatter.cells import around_corners, as_matrix, misfit
from fastscore.studies.scatter.design import MOST_BINS, ScatterDesign
from fastscore.studies.scatter.points import BinnedPoints, Points, Range
from fastscore.tables.arranging.layout import missing_column
from fastscore.tables.inputs import Inputs, open_sources
from fastscore.tables.source import SIDES, Source, find_column


class Grids(NamedTuple):
    """All that the study needs of its tables."""

    truth: dict[int, Floats]  # By the number of bins a side.
    release: dict[int, Floats]
    ranges: list[Range]
    lines: dict[str, dict[str, int]]
    warnings: list[str]


def _count_columns(sources: list[Source], given: str | None, axes: tuple[str, str]) -> tuple[list[Any], list[str]]:
    """Each side's column of counts, if any, and warnings. Unasked, only a release's own `count` is taken as one."""
    spare = [[name for name in own.sample.columns if not find_column(name, axes)] for own in sources]
    found = [find_column(given, own.sample.columns) if given else None for own in sources]
    if given and not any(found):
        raise missing_column(given, "count", sources[-1], SIDES[len(sources) - 1])
    unused = None if given else find_column("count", spare[0])
    if len(sources) > 1 and not found[1] and not unused:
        found[1] = find_column("count", spare[1])
        added = [name for name in spare[1] if not find_column(name, spare[0])]
        unused = added[0] if added and not found[1] else None
    if not unused:
        return found, []
    return found, [f"Column {quoted(unused)} was not used: each line is one point. If it holds weights, set --count."]


def _bin_cells(
    cells: Points, ranges: list[Range], size: int, pool: Pool, status: Status
) -> tuple[BinnedPoints, list[str]]:
    """A table of cells, and warnings if they were not made with these bins."""
    axes = cells.distinct(16 * MOST_BINS, pool, status)
    spans = [around_corners(values, span, size) for values, span in zip(axes, ranges, strict=True)]
    warnings = [line for own in zip("xy", axes, spans, strict=True) for line in misfit(*own, size)]
    return cells.binned(spans, [size], pool, status), warnings


def _left_out(side: str, lines: dict[str, int]) -> list[str]:
    causes = {"outside": "lie outside the ranges", "missing": "lack a coordinate"}
    return [
        f"Some points of the {side} {cause}, and were left out. The summary's lines.{side}.{fate} counts them."
        for fate, cause in causes.items()
        if lines[fate]
    ]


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
    """Bin the truth, and the release if there is one, over the same ranges."""
    if isinstance(data, np.ndarray | dict):
        raise InputError("The points must be a path or a frame, such as polars.DataFrame({'x': x, 'y': y}).")
    matrix, axes = None if reading.release_columns else as_matrix(release), (design.x, design.y)
    tables = [data] if release is None or matrix is not None else [data, release]
    with Workspace(resources) as workspace, Pool(resources.threads) as pool:
        sources = open_sources(tables, Columns(), reading, workspace, header_names=axes)
        inputs = Inputs(sources, Columns(), reading)
        counts, warnings = _count_columns(sources, design.count, axes)
        sides = [Points(inputs, side, axes, count) for side, count in enumerate(counts)]
        if any(counts[1:]) and not (grid_given and len(design.grid) == 1):
            raise InputError("The release is a table of cells: give its one number of bins a side with --grid.")
        if matrix is not None and grid_given and design.grid != (len(matrix),):
            raise InputError(f"The release is a grid of {len(matrix)} bins a side: leave out --grid.")

        given = [design.x_range, design.y_range]
        if not all(given):
            given = [own or found for own, found in zip(given, sides[0].extent(pool, status), strict=True)]
            warnings.append("A range was taken from the truth, which is not private. Set --x-range and --y-range.")
            if matrix is not None or any(counts[1:]):
                warnings.append("The release's bins were taken to span that range. If they do not, no figure is right.")
        ranges = [span for span in given if span]
        sizes = design.grid if matrix is None else (len(matrix),)
        binned = [sides[0].binned(ranges, sizes, pool, status)]
        if any(counts[1:]):
            cells, misfits = _bin_cells(sides[1], ranges, sizes[0], pool, status)
            binned, warnings = [*binned, cells], warnings + misfits
        else:
            binned += [points.binned(ranges, sizes, pool, status) for points in sides[1:]]
        read = [points.table for points in sides]
        warnings += review(
            Evidence(inputs, read, keywords(ScatterDesign, Reading), sums_lines=False, extremes=sides[0].extremes)
        )
    if not binned[0].lines["inside"]:
        raise InputError("No point of the truth lies within the ranges. Check --x-range and --y-range.")
    if not binned[0].grids[sizes[0]].any():
        raise InputError("No point of the truth within the ranges has a count above 0. Check --count.")
    lines = {side: own.lines for side, own in zip(SIDES, binned, strict=False)}
    warnings += [warning for side, own in lines.items() for warning in _left_out(side, own)]
    releases = {len(matrix): matrix} if matrix is not None else binned[1].grids if len(binned) > 1 else {}
    return Grids(binned[0].grids, releases, ranges, lines, warnings)
