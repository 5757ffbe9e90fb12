"""Colour scales: how counts become shades. They come after the noise, so they cost no privacy."""

import re
from collections.abc import Callable

import numpy as np

from fastscore.core.validation import choice
from fastscore.kernels.jit import Bytes, Floats
from fastscore.visual.grids import shaded

SHADES = 8  # How many shades a binned scale has, unless its name gives a number.
# When two scales do equally well, the earlier is chosen, which is the plainer.
SCALES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda counts: counts,
    "clipped": lambda counts: counts.clip(0),
    "square": lambda counts: counts.clip(0) ** 2,
    "sqrt": lambda counts: np.sqrt(counts.clip(0)),
    "log": lambda counts: np.log1p(counts.clip(0)),
}


def checked_scale(flag: str, name: object) -> str:
    """Return the name of a scale, which must be one of SCALES, `binned`, or `binned:N` for N shades."""
    if not re.fullmatch(r"binned:([2-9]|[1-9][0-9])", str(name)):
        choice(flag, name, [*SCALES, "binned"])
    return str(name)


def _in_steps(counts: Floats, shades: int) -> Floats:
    """Cut counts into equal steps from 0 to the largest, so that noise smaller than a step is not drawn at all."""
    largest = max(counts.max(), 1e-300)  # It must not be 0, since it divides.
    steps = np.floor(counts.clip(0) * shades / largest)
    return np.asarray(np.minimum(steps, shades - 1))


def drawn(counts: Floats, scale: str) -> Floats:
    """Return the shade of each count in a colour scale, from 0 for the least to 1 for the largest."""
    if scale in SCALES:
        return shaded(SCALES[scale](counts))
    _, _, shades = scale.partition(":")
    return shaded(_in_steps(counts, int(shades or SHADES)))


def grey_levels(counts: Floats, scale: str) -> Bytes:
    """Return the shades as whole numbers from 0 to 255, flattened."""
    return np.rint(255 * drawn(counts, scale)).astype(np.uint8).ravel()
