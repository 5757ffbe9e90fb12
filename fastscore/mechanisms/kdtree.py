"""The k-d tree of Xiao, Xiong and Yuan, as Hill et al. describe it: boxes that look even share one measurement."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastscore.core.validation import number
from fastscore.kernels.jit import Floats, Floats2, Ints, Ints3, inline, kernel, step
from fastscore.mechanisms.common import Seed, check_arguments, noisy, release_groups

LOW, HIGH = range(2)


class Boxes(NamedTuple):
    """A stack of the boxes that wait to be cut."""

    bounds: Ints3  # [box, LOW | HIGH, axis]
    margins: Floats2  # [box, offset of an axis + index]: the box's totals along each axis
    entropy_sums: Floats  # [box]: Σ x·ln x over its cells
    offsets: Ints  # [axis]: where its totals begin in a line of `margins`
    shape: Ints  # [axis]: the length of the whole array
    cursor: Ints  # [axis]: the index of the cell that is being visited

    @classmethod
    def for_array(cls, array: Floats) -> "Boxes":
        """Allocate a stack whose first box is the whole array."""
        shape = np.array(array.shape)
        depth = array.size.bit_length() + 2  # A box is at most half of the one that it was cut from.
        bounds = np.zeros((depth, 2, array.ndim), np.int64)
        bounds[0, HIGH] = shape
        return cls(
            bounds=bounds,
            margins=np.zeros((depth, shape.sum())),
            entropy_sums=np.zeros(depth),
            offsets=shape.cumsum() - shape,
            shape=shape,
            cursor=np.zeros_like(shape),
        )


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
    counts, epsilon, noise = check_arguments("kdtree", counts, epsilon, sensitivity, seed)
    entropy_threshold = number("entropy_threshold", entropy_threshold, high=1)
    information_gain = number("information_gain", information_gain)
    values = noisy(counts.ravel(), 2 / epsilon, noise).clip(0)
    leaf_of_cell = np.empty(counts.size, np.int64)
    partition(values, entropy_threshold, information_gain, Boxes.for_array(counts), leaf_of_cell)
    return release_groups(counts, leaf_of_cell, epsilon / 2, noise)


@inline
def x_log_ratio(x: float, y: float) -> float:
    """Return x·ln(x / y), which is 0 at x = 0."""
    return x * math.log(x / y) if x > 0 else 0.0


@step
def enter_box(boxes: Boxes, box: int) -> int:
    """Put the cursor at a box's first corner, and return how many cells the box has."""
    cells = 1
    for axis in range(len(boxes.shape)):
        boxes.cursor[axis] = boxes.bounds[box, LOW, axis]
        cells *= boxes.bounds[box, HIGH, axis] - boxes.bounds[box, LOW, axis]
    return cells


@inline
def cursor_position(boxes: Boxes) -> int:
    """Return where the cursor is in the flat array."""
    position = 0
    for axis in range(len(boxes.shape)):
        position = position * boxes.shape[axis] + boxes.cursor[axis]
    return position


@inline
def advance_cursor(boxes: Boxes, box: int) -> None:
    """Move the cursor to the next cell of a box, like an odometer."""
    for axis in range(len(boxes.shape) - 1, -1, -1):
        boxes.cursor[axis] += 1
        if boxes.cursor[axis] < boxes.bounds[box, HIGH, axis]:
            break
        boxes.cursor[axis] = boxes.bounds[box, LOW, axis]


@inline
def margin_span(boxes: Boxes, box: int, axis: int) -> slice:
    """Return where a box's totals along an axis are, in its line of `margins`."""
    first = boxes.offsets[axis]
    return slice(first + boxes.bounds[box, LOW, axis], first + boxes.bounds[box, HIGH, axis])


@step
def total_in(boxes: Boxes, box: int) -> float:
    """Return the sum of a box's cells."""
    margin = boxes.margins[box][margin_span(boxes, box, 0)]
    total = 0.0
    for i in range(len(margin)):
        total += margin[i]
    return total


@step
def add_up_box(values: Floats, boxes: Boxes, box: int) -> None:
    """Add up a box, and take it away from the one under it, out of which it was cut.

    Only the smaller half of a cut is ever scanned, so the whole tree costs N log N even if it is lopsided.
    """
    for axis in range(len(boxes.shape)):
        margin = boxes.margins[box][margin_span(boxes, box, axis)]
        for i in range(len(margin)):
            margin[i] = 0.0
    boxes.entropy_sums[box] = 0.0
    for _ in range(enter_box(boxes, box)):
        value = values[cursor_position(boxes)]
        for axis in range(len(boxes.shape)):
            place = boxes.offsets[axis] + boxes.cursor[axis]
            boxes.margins[box, place] += value
            if box:
                boxes.margins[box - 1, place] -= value
        boxes.entropy_sums[box] += x_log_ratio(value, 1.0)
        advance_cursor(boxes, box)
    if box:
        boxes.entropy_sums[box - 1] -= boxes.entropy_sums[box]


@step
def best_cut(boxes: Boxes, box: int, total: float) -> tuple[float, int, int]:
    """Return the greatest gain of any cut of a box, that cut's axis, and how far along the axis it is."""
    best_gain = -1.0
    best_axis = best_place = 0
    for axis in range(len(boxes.shape)):
        margin = boxes.margins[box][margin_span(boxes, box, axis)]
        total_before = 0.0
        for place in range(1, len(margin)):
            total_before += margin[place - 1]
            count_share = total_before / total
            cell_share = place / len(margin)
            gain = x_log_ratio(count_share, cell_share) + x_log_ratio(1 - count_share, 1 - cell_share)
            if gain > best_gain + 1e-9:
                best_gain, best_axis, best_place = gain, axis, place
    return best_gain, best_axis, best_place


@inline
def cut_box(boxes: Boxes, box: int, axis: int, place: int) -> None:
    """Cut the top box in two. Its larger half stays where it is, and its smaller half goes on top of that."""
    for copied_axis in range(len(boxes.shape)):
        boxes.bounds[box + 1, LOW, copied_axis] = boxes.bounds[box, LOW, copied_axis]
        boxes.bounds[box + 1, HIGH, copied_axis] = boxes.bounds[box, HIGH, copied_axis]
    low, high = boxes.bounds[box, LOW, axis], boxes.bounds[box, HIGH, axis]
    if 2 * place <= high - low:
        lower_half, upper_half = box + 1, box
    else:
        lower_half, upper_half = box, box + 1
    boxes.bounds[lower_half, HIGH, axis] = low + place
    boxes.bounds[upper_half, LOW, axis] = low + place


@kernel
def partition(values: Floats, entropy_threshold: float, least_gain: float, boxes: Boxes, leaf_of_cell: Ints) -> None:
    """Cut boxes until none is worth cutting, and give each cell the number of the box that it ends up in."""
    add_up_box(values, boxes, 0)
    rounding = 1e-14 * total_in(boxes, 0)  # What subtraction can leave in an empty box.
    box = leaf = 0
    while box >= 0:
        cells = enter_box(boxes, box)
        total = total_in(boxes, box)
        gain = -1.0
        axis = place = 0
        if cells > 1 and total > rounding:
            entropy = math.log(total) - boxes.entropy_sums[box] / total
            if entropy < (entropy_threshold - 1e-9) * math.log(cells):
                gain, axis, place = best_cut(boxes, box, total)
        if gain < least_gain:
            for _ in range(cells):
                leaf_of_cell[cursor_position(boxes)] = leaf
                advance_cursor(boxes, box)
            leaf += 1
            box -= 1
        else:
            cut_box(boxes, box, axis, place)
            box += 1
            add_up_box(values, boxes, box)
