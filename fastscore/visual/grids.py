"""Checking grids of counts, and turning them into the shades, pixels or shares that the measures compare."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.core.errors import InputError

Floats = NDArray[np.float64]


class UndefinedMeasureError(InputError):
    """A measure has no value for a well-formed plot, because no count is positive or there is too little memory."""


def as_numbers(values: ArrayLike, name: str) -> Floats:
    """Return the values as finite floats, or refuse them under their `name`.

    The result may share memory with `values`, so never write to it.
    """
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
    """Return a grid as finite floats, and refuse it unless it has two dimensions and at least one cell."""
    cells = as_numbers(grid, name)
    if cells.ndim != 2 or not cells.size:
        raise InputError(f"The {name} must have two dimensions and at least one cell, but its shape is {cells.shape}.")
    return cells


def as_pair(truth: ArrayLike, release: ArrayLike) -> tuple[Floats, Floats]:
    """Return both grids as finite floats, and refuse them unless they have one shape."""
    truth = as_grid(truth, "truth")
    release = as_grid(release, "release")
    if truth.shape != release.shape:
        raise InputError(
            f"The truth's shape is {truth.shape} and the release's {release.shape}. They must be the same."
        )
    return truth, release


def shaded(grid: Floats) -> Floats:
    """Scale a grid to run from 0 at its minimum to 1 at its maximum. A constant grid becomes all 0."""
    low, high = grid.min() / 2, grid.max() / 2  # Halves, whose difference cannot overflow.
    shades: Floats = (grid / 2 - low) / (high - low) if high > low else np.zeros(grid.shape)
    return shades


def nearest_cells(cells: int, pixels: int) -> NDArray[np.intp]:
    """Return the cell under the centre of each pixel of one axis."""
    return (2 * np.arange(pixels) + 1) * cells // (2 * pixels)


def enlarged(grid: Floats, shape: tuple[int, ...]) -> Floats:
    """Draw a grid on `shape` pixels, each of which takes the value of its nearest cell."""
    rows = nearest_cells(grid.shape[0], shape[0])
    columns = nearest_cells(grid.shape[1], shape[1])
    return grid[rows][:, columns]


def shares(grid: Floats, name: str) -> Floats:
    """Clip a grid's negative counts, and scale it to sum to 1."""
    if grid.max() <= 0:
        raise UndefinedMeasureError(f"The {name} has no positive count, so this measure is undefined.")
    clipped = grid.clip(min=0) / grid.max()  # Scaled first, so that the sum cannot overflow.
    normalised: Floats = clipped / clipped.sum()
    return normalised
