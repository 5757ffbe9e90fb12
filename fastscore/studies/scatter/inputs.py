"""From the user's tables to grids."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fastscore import stores
from fastscore.engine.pool import Pool
from fastscore.errors import InputError, quoted
from fastscore.kernels.jit import Floats
from fastscore.settings import Reading, Resources
from fastscore.status import Status
from fastscore.studies.scatter.design import MOST_BINS, Design
from fastscore.studies.scatter.points import Binned, Points, Range
from fastscore.tables.formats import open_source
from fastscore.tables.layout import missing_column
from fastscore.tables.source import Opening, Source, find_column
from fastscore.tables.table import SIDES
from fastscore.workspace import Workspace


class Grids(NamedTuple):
    """All that the study needs of its tables."""

    truth: dict[int, Floats]  # By the number of bins a side.
    release: dict[int, Floats]
    ranges: list[Range]
    lines: dict[str, dict[str, int]]
    warnings: list[str]


def as_matrix(release: Any) -> Floats | None:
    """A release that is already a grid: an array, a .npy file, or comma-separated numbers without a header."""
    if isinstance(release, str | os.PathLike) and not stores.is_url(release):
        path = stores.local_path(release)
        with suppress(OSError, ValueError, EOFError):
            if path.endswith(".npy"):
                release = np.load(path)
            elif os.path.isfile(path):
                with open(path, encoding="utf-8-sig") as file:
                    width = len(list(map(float, file.readline(1 << 16).split(","))))
                    lines = [line for _, line in zip(range(width + 9), file, strict=False) if line.strip()]
                if len(lines) == width - 1 > 2:  # A few points without a header are no grid.
                    release = np.loadtxt(path, delimiter=",", encoding="utf-8-sig")
    if not isinstance(release, np.ndarray):
        return None
    is_square = release.ndim == 2 and 2 <= release.shape[0] == release.shape[1] <= MOST_BINS
    if not (is_square and release.dtype.kind in "iuf" and (abs(release) < 2**53).all()):
        raise InputError(
            f"A release that is a grid must be square, 2 to {MOST_BINS:,} bins a side, and of finite counts."
        )
    return release.astype(np.float64)


def _count_columns(sources: list[Source], given: str | None, axes: tuple[str, str]) -> tuple[list[Any], list[str]]:
    """Each side's column of counts, if any, and warnings. Unasked, only a release's own `count` is taken as one."""
    found = [find_column(given or "count", source.sample.columns) for source in sources]
    if given and not any(found):
        raise missing_column(given, "count", sources[-1], SIDES[len(sources) - 1])
    if given or not found[0]:
        return found, []
    unused = f"Column {quoted(found[0])} was not used: each line is one point. If it holds weights, set --count."
    return [None] * len(sources), [unused] * (find_column(found[0], axes) is None)


def _left_out(side: str, lines: dict[str, int]) -> list[str]:
    causes = {"outside": "lie outside the ranges", "missing": "lack a coordinate"}
    return [
        f"Some points of the {side} {cause}, and were left out. The summary's lines.{side}.{fate} counts them."
        for fate, cause in causes.items()
        if lines[fate]
    ]


def read_grids(
    data: Any, release: Any, design: Design, grid_given: bool, reading: Reading, resources: Resources, status: Status
) -> Grids:
    """Bin the truth, and the release if there is one, over the same ranges."""
    matrix, axes = None if reading.release_columns else as_matrix(release), (design.x, design.y)
    tables = [data] if release is None or matrix is not None else [data, release]
    with Workspace(resources) as workspace, Pool(resources.threads) as pool:
        sources = [open_source(own, Opening(SIDES[side], reading, axes), workspace) for side, own in enumerate(tables)]
        counts, warnings = _count_columns(sources, design.count, axes)
        sides = [Points(side, source, axes, counts[side], reading) for side, source in enumerate(sources)]
        if any(counts[1:]) and not (grid_given and len(design.grid) == 1):
            raise InputError("The release is a table of cells: give its one number of bins a side with --grid.")
        if matrix is not None and grid_given and design.grid != (len(matrix),):
            raise InputError(f"The release is a grid of {len(matrix)} bins a side: leave out --grid.")

        given = [design.x_range, design.y_range]
        if not all(given):
            given = [own or found for own, found in zip(given, sides[0].extent(pool, status), strict=True)]
            warnings.append("A range was taken from the truth, which is not private. Set --x-range and --y-range.")
        ranges = [span for span in given if span]
        sizes = design.grid if matrix is None else (len(matrix),)
        binned: list[Binned] = [points.binned(ranges, sizes, pool, status) for points in sides]
    if not binned[0].grids[sizes[0]].any():
        raise InputError("No point of the truth lies within the ranges. Check --x-range and --y-range.")
    lines = {side: own.lines for side, own in zip(SIDES, binned, strict=False)}
    warnings += [warning for side, own in lines.items() for warning in _left_out(side, own)]
    releases = {len(matrix): matrix} if matrix is not None else binned[1].grids if len(binned) > 1 else {}
    return Grids(binned[0].grids, releases, ranges, lines, warnings)
