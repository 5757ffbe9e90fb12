"""Privelet, of Xiao, Wang and Gehrke: noise on Haar wavelet coefficients."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.validation import listed, whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import Seed, check_room, noisy, start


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
    counts, epsilon, noise = start("privelet", counts, epsilon, sensitivity, seed)
    plain = {
        whole_number("plain_axes", axis, -counts.ndim, counts.ndim - 1) % counts.ndim for axis in listed(plain_axes)
    }
    levels = {axis: (length - 1).bit_length() for axis, length in enumerate(counts.shape) if axis not in plain}
    shape = [1 << levels[axis] if axis in levels else length for axis, length in enumerate(counts.shape)]
    check_room("privelet", math.prod(shape), 40)
    original = tuple(map(slice, counts.shape))
    values = np.zeros(shape)
    values[original] = counts
    for axis in levels:
        _transform(np.moveaxis(values, axis, 0))
    values = noisy(values, math.prod(a + 1 for a in levels.values()) / epsilon, noise)
    for axis in levels:
        _invert(np.moveaxis(values, axis, 0))
    return values[original].copy()


def _transform(values: Floats) -> None:
    """Pairs become their sum and difference, and again for the sums."""
    while len(values) > 1:
        values[::2], values[1::2] = values[::2] + values[1::2], values[::2] - values[1::2]
        values = values[::2]


def _invert(values: Floats) -> None:
    if len(values) > 1:
        _invert(values[::2])
        values[::2], values[1::2] = (values[::2] + values[1::2]) / 2, (values[::2] - values[1::2]) / 2
