"""The adaptive grid, of Qardaji, Yang and Li: dense blocks are measured more finely."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.validation import number
from fastscore.kernels.jit import Floats, Ints
from fastscore.mechanisms.common import Seed, check_arguments, noisy, spread_evenly

TOTAL_SHARE = 0.05  # The share of ε that goes on estimating the number of records.
BLOCK_CONSTANT, PIECE_CONSTANT = 10, 5  # The paper's c and c₂, which set how fine its two grids are.


def agrid(
    counts: ArrayLike, epsilon: float, *, seed: Seed = None, sensitivity: float = 1, total: float | None = None
) -> Floats:
    """Measure blocks of a 2-D array with half of ε, and their pieces with the other half. For simulation only.

    Give `total` only if the number of records is public. Otherwise 5% of ε goes on estimating it.

    >>> agrid([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = check_arguments("agrid", counts, epsilon, sensitivity, seed, axes=[2], bytes_per_cell=96)
    if total is None:
        noisy_total = noisy(counts.sum(keepdims=True), 1 / (TOTAL_SHARE * epsilon), noise).item()
        total = max(noisy_total, 0.0)
        epsilon *= 1 - TOTAL_SHARE
    total = number("total", total, high=2**63)

    # Cut the array into square blocks, and measure each.
    blocks_across = max(10, math.floor(math.sqrt(total * epsilon / BLOCK_CONSTANT) / 4))
    side = max(1, math.floor(math.sqrt(counts.size / blocks_across**2)))
    heights = _block_lengths(counts.shape[0], side)
    widths = _block_lengths(counts.shape[1], side)
    x, y = np.indices(counts.shape).reshape(2, -1)
    block_of_cell = x // side * len(widths) + y // side
    block_totals = noisy(np.bincount(block_of_cell, counts.ravel()).astype(np.float64), 2 / epsilon, noise)

    # Cut each block into square pieces, the more the fuller it looks, and measure each. These arrays are [block].
    height = heights.repeat(len(widths))
    width = np.tile(widths, len(heights))
    wanted_across = np.maximum(1, np.floor(np.sqrt(block_totals.clip(0) * (epsilon / 2) / PIECE_CONSTANT)))
    piece_side = np.maximum(1, np.floor(np.sqrt(height * width / wanted_across**2))).astype(np.int64)
    pieces_across = _divide_rounding_up(width, piece_side)
    pieces_in_block = _divide_rounding_up(height, piece_side) * pieces_across
    first_piece = pieces_in_block.cumsum() - pieces_in_block
    piece_of_cell = (
        first_piece[block_of_cell]
        + x % side // piece_side[block_of_cell] * pieces_across[block_of_cell]
        + y % side // piece_side[block_of_cell]
    )
    piece_totals = noisy(np.bincount(piece_of_cell, counts.ravel()).astype(np.float64), 2 / epsilon, noise)

    # A block has now been measured twice. Move its pieces so that they add up to a blend of the two.
    block_of_piece = np.arange(len(pieces_in_block)).repeat(pieces_in_block)
    summed_pieces = np.bincount(block_of_piece, piece_totals)
    blended = (wanted_across**2 * block_totals + summed_pieces) / (wanted_across**2 + 1)
    piece_totals += ((blended - summed_pieces) / pieces_in_block)[block_of_piece]
    return spread_evenly(piece_totals, piece_of_cell, counts.shape)


def _block_lengths(cells: int, side: int) -> Ints:
    """Return the length of each block along an axis. The last may be shorter than `side`."""
    return np.minimum(side, cells - np.arange(0, cells, side))


def _divide_rounding_up(dividends: Ints, divisors: Ints) -> Ints:
    return -(-dividends // divisors)
