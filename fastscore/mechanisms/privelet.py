"""Privelet, of Xiao, Wang and Gehrke: noise on Haar wavelet coefficients."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.validation import listed, whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import Seed, check_arguments, check_room, noisy


def privelet(
    counts: ArrayLike,
    epsilon: float,
    *,
    seed: Seed = None,
    sensitivity: float = 1,
    plain_axes: int | Sequence[int] = (),
) -> Floats:
    """Add Lap(Π(a + 1) / ε) to the Haar coefficients of axes padded to 2^a. For simulation only.

    `plain_axes` are left untransformed, which suits short ones.

    >>> privelet([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = check_arguments("privelet", counts, epsilon, sensitivity, seed)
    untransformed = _checked_axes(plain_axes, counts.ndim)
    levels_of_axis = {}
    padded_shape = list(counts.shape)
    for axis, length in enumerate(counts.shape):
        if axis not in untransformed:
            levels_of_axis[axis] = (length - 1).bit_length()
            padded_shape[axis] = 1 << levels_of_axis[axis]
    check_room("privelet", math.prod(padded_shape), bytes_each=40)
    unpadded = tuple(slice(length) for length in counts.shape)
    values = np.zeros(padded_shape)
    values[unpadded] = counts

    for axis in levels_of_axis:
        _haar_transform(np.moveaxis(values, axis, 0))
    coefficients_per_record = math.prod(levels + 1 for levels in levels_of_axis.values())
    values = noisy(values, coefficients_per_record / epsilon, noise)
    for axis in levels_of_axis:
        _undo_haar_transform(np.moveaxis(values, axis, 0))
    return values[unpadded].copy()


def _checked_axes(plain_axes: int | Sequence[int], dimensions: int) -> set[int]:
    """Return the axes as numbers from 0. A negative one counts from the end."""
    axes = [whole_number("plain_axes", axis, -dimensions, dimensions - 1) for axis in listed(plain_axes)]
    return {axis % dimensions for axis in axes}


def _haar_transform(values: Floats) -> None:
    """Replace each pair along the first axis by its sum and its difference, and do the same again to the sums."""
    while len(values) > 1:
        evens, odds = values[::2], values[1::2]
        evens[:], odds[:] = evens + odds, evens - odds
        values = evens


def _undo_haar_transform(values: Floats) -> None:
    if len(values) > 1:
        sums, differences = values[::2], values[1::2]
        _undo_haar_transform(sums)
        values[::2], values[1::2] = (sums + differences) / 2, (sums - differences) / 2
