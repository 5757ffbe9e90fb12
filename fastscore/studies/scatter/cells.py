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
ON_AN_EDGE = 0.02  # Of a bin: what rounding a corner to a few decimals does.


def _text_grid(path: str) -> Floats | None:
    with suppress(OSError, ValueError), open(path, encoding="utf-8-sig") as file:
        first = file.readline(LONGEST_LINE)
        separator = next((mark for mark in ";\t," if mark in first), None)

        def numbers(line: str) -> list[float]:
            return list(map(float, (line.replace(",", ".") if separator == ";" else line).split(separator)))

        top = numbers(first)
        rows = [top, *map(numbers, islice(filter(str.strip, file), len(top)))]
        if len(rows) == len(top) >= LEAST_TEXT_BINS:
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
    """A release that is a grid: an array, a list of rows, a .npy file, or a text file of numbers without a header."""
    if isinstance(release, str | os.PathLike) and not stores.is_url(release):
        path = stores.local_path(release)
        release = _file_grid(path) if os.path.isfile(path) else None
    is_rows = isinstance(release, list | tuple) and any(isinstance(row, list | tuple | np.ndarray) for row in release)
    if not (is_rows or isinstance(release, np.ndarray)):
        return None
    grid = as_numbers(release, "release")
    if not (grid.ndim == 2 and 2 <= grid.shape[0] == grid.shape[1] <= MOST_BINS and (abs(grid) < 2**53).all()):
        raise InputError(
            f"A release that is a grid must be square, 2 to {MOST_BINS:,} bins a side, and of counts below 2^53."
        )
    return grid


def around_corners(values: Floats, span: Range, size: int) -> Range:
    """The range over which to bin cells. Lower edges get half a bin's room, or rounding would drop some a bin."""
    width = (span[1] - span[0]) / size
    places = (values - span[0]) / width
    are_corners = len(values) and (abs(places - places.round()) < ON_AN_EDGE).all() and places.max() < size - 0.5
    return (span[0] - width / 2, span[1] - width / 2) if are_corners else span


def misfit(axis: str, values: Floats, span: Range, size: int) -> list[str]:
    """A warning if the cells' distinct coordinates are evenly spaced, yet skip bins or share them."""
    inside = values[(values >= span[0]) & (values <= span[1])]
    if len(gaps := np.diff(inside)) < 2:
        return []
    usual = gaps[abs(gaps / np.median(gaps) - 1) < 0.25]  # The others leap over empty cells that were left out.
    if 2 * len(usual) <= len(gaps):
        return []
    bins = np.digitize(inside, np.linspace(*span, size + 1)[1:-1])
    if np.array_equal(np.diff(bins), np.rint(gaps / usual.mean())):
        return []
    own = round((span[1] - span[0]) / usual.mean())
    cause = "lie on the bins' edges" if own == size else f"are spaced for {own:,} bins, not {size:,}"
    warning = (
        f"Along {axis}, the release's cells {cause}, so the picture that was judged may not be yours. "
        f"Give their centres, and the --grid and --{axis}-range that they were made with."
    )
    return [warning]
