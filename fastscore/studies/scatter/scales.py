"""Colour scales: how counts become shades. They come after the noise, so they cost no privacy."""

from collections.abc import Callable

import numpy as np

from fastscore.kernels.jit import Bytes, Floats
from fastscore.visual.grids import shaded

# A tie goes to the earlier, which is the plainer.
SCALES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda counts: counts,
    "clipped": lambda counts: counts.clip(0),
    "square": lambda counts: counts.clip(0) ** 2,
    "sqrt": lambda counts: np.sqrt(counts.clip(0)),
    "log": lambda counts: np.log1p(counts.clip(0)),
}


def drawn(counts: Floats, scale: str) -> Floats:
    """Shades, from 0 for the least count to 1 for the largest."""
    return shaded(SCALES[scale](counts))


def grey_levels(counts: Floats, scale: str) -> Bytes:
    """Shades from 0 to 255, flattened."""
    return np.rint(255 * drawn(counts, scale)).astype(np.uint8).ravel()
