"""Grids of counts, as the measures take them and as they are drawn."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.core.errors import InputError

Floats = NDArray[np.float64]


class UndefinedMeasureError(InputError):
    """A well-formed plot on which a measure has no value, for want of a positive count or of memory."""


def as_numbers(values: ArrayLike, name: str) -> Floats:
    """Finite floats. They may share memory with `values`, so never write to them."""
    if np.ma.is_masked(values):
        raise InputError(f"The {name} has masked values. Fill them first.")
    try:
        given = np.asarray(values)
        numbers = given.astype(np.float64, copy=False) if given.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None:
        raise InputError(f"The {name} must be a regular array of real numbers.")
    if not np.isfinite(numbers).all():
        raise InputError(f"The {name} has a missing or infinite value.")
    return numbers


def as_grid(grid: ArrayLike, name: str = "grid") -> Floats:
    """A finite grid of two dimensions and at least one cell."""
    cells = as_numbers(grid, name)
    if cells.ndim != 2 or not cells.size:
        raise InputError(f"The {name} must have two dimensions and at least one cell, but its shape is {cells.shape}.")
    return cells


def as_pair(truth: ArrayLike, release: ArrayLike) -> tuple[Floats, Floats]:
    """Two grids of one shape."""
    first, second = as_grid(truth, "truth"), as_grid(release, "release")
    if first.shape != second.shape:
        raise InputError(f"The truth's shape is {first.shape} and the release's {second.shape}. They must be the same.")
    return first, second


def shaded(grid: Floats) -> Floats:
    """From 0 at the grid's own minimum to 1 at its maximum. A constant grid is blank."""
    low, high = grid.min() / 2, grid.max() / 2  # Halves, whose difference cannot overflow.
    shades: Floats = (grid / 2 - low) / (high - low) if high > low else np.zeros(grid.shape)
    return shades


def nearest_cells(cells: int, pixels: int) -> NDArray[np.intp]:
    """The cell under the centre of each pixel of one axis."""
    return (2 * np.arange(pixels) + 1) * cells // (2 * pixels)


def enlarged(grid: Floats, shape: tuple[int, ...]) -> Floats:
    """The grid drawn on `shape` pixels, by nearest neighbour."""
    return grid[nearest_cells(grid.shape[0], shape[0])][:, nearest_cells(grid.shape[1], shape[1])]


def shares(grid: Floats, name: str) -> Floats:
    """The grid with its negative counts clipped, scaled to sum to 1."""
    if grid.max() <= 0:
        raise UndefinedMeasureError(f"The {name} has no positive count, so this measure is undefined.")
    clipped = grid.clip(min=0) / grid.max()
    normalised: Floats = clipped / clipped.sum()
    return normalised
