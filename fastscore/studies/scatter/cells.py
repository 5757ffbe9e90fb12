"""A release that is already binned: a grid of counts, or a table of cells."""

import os
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.kernels.jit import Floats
from fastscore.studies.scatter.design import MOST_BINS
from fastscore.studies.scatter.points import Range
from fastscore.visual.grids import as_numbers

LEAST_TEXT_BINS = 4  # Fewer lines of fewer numbers may be points without a header.
LONGEST_LINE = 64 * MOST_BINS
ON_AN_EDGE = 0.02  # The share of a bin by which rounding a corner to a few decimals may move it.


def _numbers_in(line: str, separator: str | None) -> list[float]:
    """Read a line of numbers. Between semicolons, a comma is the decimal mark."""
    if separator == ";":
        line = line.replace(",", ".")
    return list(map(float, line.split(separator)))


def _text_grid(path: str) -> Floats | None:
    """Read a text file as a square of numbers, or return None if it is anything else."""
    with suppress(OSError, ValueError), open(path, encoding="utf-8-sig") as file:
        first_line = file.readline(LONGEST_LINE)
        separator = next((mark for mark in ";\t," if mark in first_line), None)
        rows = [_numbers_in(first_line, separator)]
        width = len(rows[0])
        other_lines = (line for line in file if line.strip())
        # One line more than a square has is enough to show that the file is too long.
        rows += [_numbers_in(line, separator) for line in islice(other_lines, width)]
        if len(rows) == width >= LEAST_TEXT_BINS:
            return np.array(rows)
    return None


def _file_grid(path: str) -> Any:
    if not path.lower().endswith(".npy"):
        return _text_grid(path)
    try:
        with open(path, "rb") as file:
            return np.lib.format.read_array(file)
    except (ValueError, EOFError):
        raise InputError(f"The release ({path}) is damaged, or is not a NumPy array of numbers.") from None


def as_matrix(release: Any) -> Floats | None:
    """Return a release that is a grid as an array, or None for any other release.

    A grid is an array, a list of rows, a .npy file, or a text file of numbers without a header.
    """
    if isinstance(release, str | os.PathLike) and not stores.is_url(release):
        path = stores.local_path(release)
        release = _file_grid(path) if os.path.isfile(path) else None
    is_rows = isinstance(release, list | tuple) and any(isinstance(row, list | tuple | np.ndarray) for row in release)
    if not (is_rows or isinstance(release, np.ndarray)):
        return None
    grid = as_numbers(release, "release")
    is_square = grid.ndim == 2 and grid.shape[0] == grid.shape[1]
    if not (is_square and 2 <= len(grid) <= MOST_BINS and (abs(grid) < 2**53).all()):
        raise InputError(
            f"A release that is a grid must be square, 2 to {MOST_BINS:,} bins a side, and of counts below 2^53."
        )
    return grid


def around_corners(values: Floats, span: Range, size: int) -> Range:
    """Return the range over which to bin cells that have these coordinates.

    If the coordinates are the cells' lower edges, the range moves down by half a bin. Otherwise rounding would drop
    some of them into the bin below.
    """
    low, high = span
    width = (high - low) / size
    places = (values - low) / width
    are_on_edges = len(values) > 0 and (abs(places - places.round()) < ON_AN_EDGE).all()
    if are_on_edges and places.max() < size - 0.5:
        return low - width / 2, high - width / 2
    return span


def misfit_warning(axis: str, values: Floats, span: Range, size: int) -> str | None:
    """Return a warning if the cells' distinct coordinates are evenly spaced, yet skip bins or share them."""
    low, high = span
    inside = values[(values >= low) & (values <= high)]
    gaps = np.diff(inside)
    if len(gaps) < 2:
        return None
    usual_gaps = gaps[abs(gaps / np.median(gaps) - 1) < 0.25]  # The others leap over empty cells that were left out.
    if 2 * len(usual_gaps) <= len(gaps):
        return None

    spacing = usual_gaps.mean()
    inner_edges = np.linspace(low, high, size + 1)[1:-1]
    bins = np.digitize(inside, inner_edges)
    if np.array_equal(np.diff(bins), np.rint(gaps / spacing)):
        return None

    implied_size = round((high - low) / spacing)
    cause = "lie on the bins' edges" if implied_size == size else f"are spaced for {implied_size:,} bins, not {size:,}"
    return (
        f"Along {axis}, the release's cells {cause}, so the picture that was judged may not be yours. "
        f"Give their centres, and the --grid and --{axis}-range that they were made with."
    )
