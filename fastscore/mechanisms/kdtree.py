"""The k-d tree of Xiao, Xiong and Yuan, as Hill et al. describe it: boxes that look even share one measurement."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.validation import number
from fastscore.kernels.jit import Floats, Ints, inline, kernel, step
from fastscore.mechanisms.common import Seed, noisy, release_groups, start

LOW, HIGH = range(2)


class Boxes(NamedTuple):
    """A stack of the boxes that wait to be cut."""

    bounds: Ints  # [box, LOW | HIGH, axis]
    margins: Floats  # [box, offset of an axis + index]: the box's totals along each axis
    sums: Floats  # [box]: Σ x·ln x over its cells
    offsets: Ints
    shape: Ints
    cell: Ints  # An index for each axis.


def kdtree(
    counts: ArrayLike,
    epsilon: float,
    *,
    seed: Seed = None,
    sensitivity: float = 1,
    entropy_threshold: float = 0.9,
    information_gain: float = 0.0001,
) -> Floats:
    """Cut a noisy copy into boxes with half of ε, and measure them with the other half. For simulation only.

    A box is left whole once its entropy / ln(cells) reaches `entropy_threshold`, or its best cut gains
    less than `information_gain`. A cut's gain is the Kullback-Leibler divergence, in nats, of the two
    halves' shares of the counts from their shares of the cells.

    >>> kdtree([[900, 0], [40, 300]], epsilon=1, seed=1).shape
    (2, 2)
    """
    counts, epsilon, noise = start("kdtree", counts, epsilon, sensitivity, seed)
    limits = number("entropy_threshold", entropy_threshold, high=1), number("information_gain", information_gain)
    values = noisy(counts.ravel(), 2 / epsilon, noise).clip(0)
    shape, depth = np.array(counts.shape), counts.size.bit_length() + 2
    bounds = np.zeros((depth, 2, counts.ndim), np.int64)
    bounds[0, HIGH] = shape
    boxes = Boxes(bounds, np.zeros((depth, shape.sum())), np.zeros(depth), shape.cumsum() - shape, shape, shape * 0)
    leaves = np.empty(counts.size, np.int64)
    partition(values, *limits, boxes, leaves)
    return release_groups(counts, leaves, epsilon / 2, noise)


@inline
def x_log_ratio(x: float, y: float) -> float:
    """x·ln(x / y), and 0 at x = 0."""
    return x * math.log(x / y) if x > 0 else 0.0


@step
def cells_in(boxes: Boxes, box: int) -> int:
    """A box's size. Also puts `cell` at its first corner."""
    cells = 1
    for axis in range(len(boxes.shape)):
        boxes.cell[axis] = boxes.bounds[box, LOW, axis]
        cells *= boxes.bounds[box, HIGH, axis] - boxes.bounds[box, LOW, axis]
    return cells


@inline
def position_of(boxes: Boxes) -> int:
    """Where `cell` is in the flat array."""
    position = 0
    for axis in range(len(boxes.shape)):
        position = position * boxes.shape[axis] + boxes.cell[axis]
    return position


@inline
def move_on(boxes: Boxes, box: int) -> None:
    """Step `cell` through a box, like an odometer."""
    for axis in range(len(boxes.shape) - 1, -1, -1):
        boxes.cell[axis] += 1
        if boxes.cell[axis] < boxes.bounds[box, HIGH, axis]:
            break
        boxes.cell[axis] = boxes.bounds[box, LOW, axis]


@inline
def span(boxes: Boxes, box: int, axis: int) -> slice:
    """Where in `margins` a box's totals along an axis are."""
    first = boxes.offsets[axis]
    return slice(first + boxes.bounds[box, LOW, axis], first + boxes.bounds[box, HIGH, axis])


@step
def total_in(boxes: Boxes, box: int) -> float:
    """A box's total."""
    margin, total = boxes.margins[box][span(boxes, box, 0)], 0.0
    for i in range(len(margin)):
        total += margin[i]
    return total


@step
def measure(values: Floats, boxes: Boxes, box: int) -> None:
    """Add up a box, and take it away from the one under it, out of which it was cut.

    Only the smaller half of a cut is ever scanned, so the whole tree costs N log N even if it is lopsided.
    """
    for axis in range(len(boxes.shape)):
        margin = boxes.margins[box][span(boxes, box, axis)]
        for i in range(len(margin)):
            margin[i] = 0.0
    boxes.sums[box] = 0.0
    for _ in range(cells_in(boxes, box)):
        value = values[position_of(boxes)]
        for axis in range(len(boxes.shape)):
            boxes.margins[box, boxes.offsets[axis] + boxes.cell[axis]] += value
            if box:
                boxes.margins[box - 1, boxes.offsets[axis] + boxes.cell[axis]] -= value
        boxes.sums[box] += x_log_ratio(value, 1.0)
        move_on(boxes, box)
    if box:
        boxes.sums[box - 1] -= boxes.sums[box]


@step
def best_cut(boxes: Boxes, box: int, total: float) -> tuple[float, int, int]:
    """The greatest gain, its axis, and how far along that axis the cut is."""
    best = -1.0, 0, 0
    for axis in range(len(boxes.shape)):
        margin, before = boxes.margins[box][span(boxes, box, axis)], 0.0
        for cut in range(1, len(margin)):
            before += margin[cut - 1]
            of_counts, of_cells = before / total, cut / len(margin)
            gain = x_log_ratio(of_counts, of_cells) + x_log_ratio(1 - of_counts, 1 - of_cells)
            if gain > best[0] + 1e-9:
                best = gain, axis, cut
    return best


@kernel
def partition(values: Floats, entropy_threshold: float, least_gain: float, boxes: Boxes, leaves: Ints) -> None:
    """Give each cell the number of its leaf."""
    measure(values, boxes, 0)
    rounding = 1e-14 * total_in(boxes, 0)  # What subtraction can leave in an empty box.
    box = leaf = 0
    while box >= 0:
        cells, total = cells_in(boxes, box), total_in(boxes, box)
        gain, axis, cut = -1.0, 0, 0
        if cells > 1 and total > rounding:
            entropy = math.log(total) - boxes.sums[box] / total
            if entropy < (entropy_threshold - 1e-9) * math.log(cells):
                gain, axis, cut = best_cut(boxes, box, total)
        if gain < least_gain:
            for _ in range(cells):
                leaves[position_of(boxes)] = leaf
                move_on(boxes, box)
            box, leaf = box - 1, leaf + 1
            continue
        for other in range(len(boxes.shape)):
            boxes.bounds[box + 1, LOW, other] = boxes.bounds[box, LOW, other]
            boxes.bounds[box + 1, HIGH, other] = boxes.bounds[box, HIGH, other]
        low, high = boxes.bounds[box, LOW, axis], boxes.bounds[box, HIGH, axis]
        smaller_ends_at_cut = 2 * cut <= high - low
        boxes.bounds[box + 1, HIGH if smaller_ends_at_cut else LOW, axis] = low + cut
        boxes.bounds[box, LOW if smaller_ends_at_cut else HIGH, axis] = low + cut
        box += 1
        measure(values, boxes, box)
