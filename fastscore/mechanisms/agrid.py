"""The adaptive grid, of Qardaji, Yang and Li: dense blocks are measured more finely."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.validation import number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import Seed, noisy, start

TOTAL_SHARE = 0.05


def agrid(
    counts: ArrayLike, epsilon: float, *, seed: Seed = None, sensitivity: float = 1, total: float | None = None
) -> Floats:
    """Measure blocks of a 2-D array with half of ε, and their pieces with the other half. For simulation only.

    Give `total` only if the number of records is public. Otherwise 5% of ε goes on estimating it.

    >>> agrid([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = start("agrid", counts, epsilon, sensitivity, seed, axes=[2], size=96)
    if total is None:
        total = max(noisy(counts.sum(keepdims=True), 1 / (TOTAL_SHARE * epsilon), noise).item(), 0.0)
        epsilon *= 1 - TOTAL_SHARE
    blocks_across = max(10, math.floor(math.sqrt(number("total", total, high=2**63) * epsilon / 10) / 4))
    side = max(1, math.floor(math.sqrt(counts.size / blocks_across**2)))

    x, y = (axis.ravel() for axis in np.indices(counts.shape))
    heights, widths = (np.minimum(side, length - np.arange(0, length, side)) for length in counts.shape)
    block = x // side * len(widths) + y // side
    height, width = heights.repeat(len(widths)), np.tile(widths, len(heights))
    coarse = noisy(np.bincount(block, counts.ravel()).astype(np.float64), 2 / epsilon, noise)

    pieces_across = np.maximum(1, np.floor(np.sqrt(coarse.clip(0) * (epsilon / 2) / 5)))
    piece_side = np.maximum(1, np.floor(np.sqrt(height * width / pieces_across**2))).astype(np.int64)
    across = -(-width // piece_side)
    pieces = -(-height // piece_side) * across
    piece = (
        (pieces.cumsum() - pieces)[block]
        + x % side // piece_side[block] * across[block]
        + y % side // piece_side[block]
    )
    fine = noisy(np.bincount(piece, counts.ravel()).astype(np.float64), 2 / epsilon, noise)

    owner = np.arange(len(pieces)).repeat(pieces)
    summed = np.bincount(owner, fine)
    blended = (pieces_across**2 * coarse + summed) / (pieces_across**2 + 1)
    fine += ((blended - summed) / pieces)[owner]
    return np.asarray((fine / np.bincount(piece))[piece].reshape(counts.shape))
