"""Colour scales: how counts become shades. They come after the noise, so they cost no privacy."""

import re
from collections.abc import Callable

import numpy as np

from fastscore.core.validation import choice
from fastscore.kernels.jit import Bytes, Floats
from fastscore.visual.grids import shaded

SHADES = 8  # Of a binned scale, unless it says.
# A tie goes to the earlier, which is the plainer.
SCALES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda counts: counts,
    "clipped": lambda counts: counts.clip(0),
    "square": lambda counts: counts.clip(0) ** 2,
    "sqrt": lambda counts: np.sqrt(counts.clip(0)),
    "log": lambda counts: np.log1p(counts.clip(0)),
}


def checked_scale(flag: str, name: object) -> str:
    """One of SCALES, `binned`, or `binned:N` for N shades."""
    if not re.fullmatch(r"binned:([2-9]|[1-9][0-9])", str(name)):
        choice(flag, name, [*SCALES, "binned"])
    return str(name)


def _in_steps(counts: Floats, shades: int) -> Floats:
    """Equal steps from 0 to the largest count, so that noise smaller than a step is not drawn at all."""
    return np.asarray(np.minimum(np.floor(counts.clip(0) * shades / max(counts.max(), 1e-300)), shades - 1))


def drawn(counts: Floats, scale: str) -> Floats:
    """Shades, from 0 for the least count to 1 for the largest."""
    return shaded(
        SCALES[scale](counts) if scale in SCALES else _in_steps(counts, int(scale.partition(":")[2] or SHADES))
    )


def grey_levels(counts: Floats, scale: str) -> Bytes:
    """Shades from 0 to 255, flattened."""
    return np.rint(255 * drawn(counts, scale)).astype(np.uint8).ravel()
