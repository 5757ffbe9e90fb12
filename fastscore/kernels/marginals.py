"""Counting the cells of many marginals, and what a sample of the truth is expected to miss."""

import math

import numpy as np

from fastscore.kernels.jit import Floats, Ids, Ids2, Ints, Ints2, inline, kernel
from fastscore.kernels.lanes import flat

BLOCK = 2048  # Lines whose places fit the first cache.


@kernel
def count_grids(
    codes: Ids2, weights: Floats, grids: Ints2, strides: Ints2, starts: Ints, places: Ids, out: Floats
) -> None:
    """Add each line of `codes` [column, line] to its cell of each dense grid, by its weight, or 1 if there are none.

    A grid's columns are a line of `grids` [grid, axis], padded with -1, and `strides` has the step of each. Its cells
    begin at its `starts` [grid] in the flat `out`. `places` is room for BLOCK cells.
    """
    lines = codes.shape[1]
    cell_of_line = flat(places)
    for first in range(0, lines, BLOCK):
        block_lines = min(BLOCK, lines - first)
        for grid in range(len(grids)):
            for i in range(block_lines):
                cell_of_line[i] = 0
            for axis in range(grids.shape[1]):
                if grids[grid, axis] >= 0:
                    column = flat(codes[grids[grid, axis], first:])
                    stride = np.int32(strides[grid, axis])
                    for i in range(block_lines):
                        cell_of_line[i] += column[i] * stride
            grid_counts = flat(out[starts[grid] :])
            if len(weights):
                for i in range(block_lines):
                    grid_counts[cell_of_line[i]] += flat(weights)[first + i]
            else:
                for i in range(block_lines):
                    grid_counts[cell_of_line[i]] += 1.0


@kernel
def pack_words(codes: Ids2, sizes: Ints, out: Ints) -> None:
    """Write each line of `codes` [column, line] as one number, whose digits have the bases `sizes` [column]."""
    for first in range(0, codes.shape[1], BLOCK):
        block_lines = min(BLOCK, codes.shape[1] - first)
        words = flat(out[first:])
        for i in range(block_lines):
            words[i] = 0
        for column in range(len(sizes)):
            digits = flat(codes[column, first:])
            base = sizes[column]
            for i in range(block_lines):
                words[i] = words[i] * base + digits[i]


@kernel
def add_weights(ids: Ids, weights: Floats, out: Floats) -> None:
    """Add `weights` [line] to `out` [id], as `bincount` does, but without the GIL."""
    for i in range(len(ids)):
        flat(out)[flat(ids)[i]] += flat(weights)[i]


@inline
def log_choose(n: float, k: float) -> float:
    """Return the natural logarithm of n choose k."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@kernel
def expected_gaps(counts: Floats, cells: Floats, total: float, sizes: Floats, out: Floats) -> None:
    """Add to `out` [sample] the mean of Σ |X/n − K/N| over samples of each of the `sizes` n, from N = `total` records.

    There are `cells[i]` cells with K = `counts[i]` records each, of which a sample draws a hypergeometric X. The mean
    absolute deviation of X is 2 m (N − K − n + m) P(X = m) / N, where m is the least whole number above its mean.
    """
    for sample in range(len(sizes)):
        n = sizes[sample]
        log_all_samples = log_choose(total, n)
        for i in range(len(counts)):
            m = np.floor(n * counts[i] / total) + 1
            rest = total - counts[i] - n + m
            if m <= min(counts[i], n) and rest > 0:
                log_samples_with_m = log_choose(counts[i], m) + log_choose(total - counts[i], n - m)
                chance = math.exp(log_samples_with_m - log_all_samples)
                out[sample] += cells[i] * 2 * m * rest * chance / total / n
