"""Measuring the cells of a marginal, for many groups at once.

A cell's *word* is its place in a dense grid whose axes are the group and then the marginal's columns.
"""

import math
from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Floats2, Floats3, Ids, Ints, Ints2, inline, kernel, step
from fastscore.kernels.lanes import flat

# The sums over a marginal's cells. A cell has the counts t and r, and the shares p and q.
CELLS = 0  # How many either side has.
IN_TRUTH = 1
IN_BOTH = 2
GAPS = 3  # Σ |p − q|, in the group's unit.
PROPENSITY_ERRORS = 4  # Σ (r − c (t + r))² / (t + r), where c is the release's share of all the records.
SQUARES = 5  # For the truth and then the release: Σ n_ij² / (n_i n_j) of a pair, and otherwise 0.
DEVIATIONS = 7  # Σ √(p (1 − p))
INVENTED = 8  # Σ r over the cells that the truth lacks.
IMPOSSIBLE = 9  # The same over those of a pair in which independent columns would put LEAST_EXPECTED true records.
GAPS_WITHIN = 10  # Σ |p − q| with shares of the cell's map segment, over the segments that both sides have.
SUMS = 11

LEAST_EXPECTED = 20
ODD_RATIO = 3.0  # A pair's cell is odd if one side has this many times the other's share, and its levels do not.
LEAST_ODD_COUNT = 5.0

GAP, TRUTH, RELEASE = range(3)  # What is kept of one of the worst cells.
KEPT = 3
SURPRISE = GAP  # What the oddest cell has in place of a gap.
TRUTH_UNIQUE, UNIQUE_MATCHES, NEW_RECORDS, TRUTH_TWINS, UNIQUE_HITS = range(5)  # What whole records show.
COPY_SUMS = 5


class Margins(NamedTuple):
    """What measuring a cell needs to know of the groups, and of the single columns."""

    sizes: Ints  # [column]: how many levels it has.
    starts: Ints  # [column]: its first level among those of all the columns.
    ranks: Ids  # [level]: its place among the labels of its column.
    counts: Floats3  # [group, level, side]
    totals: Floats2  # [group, side]
    factors: Floats2  # [group, side]: what turns a count into a share, in the group's unit.
    sample_sizes: Floats2  # [group, sample]


class MarginalSums(NamedTuple):
    """What is added up over the cells of one marginal."""

    sums: Floats2  # [group, sum]
    worst: Floats3  # [group, cell, field]: a heap with the least gap on top. A free place has a negative gap.
    worst_words: Ints2  # [group, cell]: the words that they would have with ranks for levels, and no group.
    segment_gaps: Floats2  # [group, level of the map]. It has no levels unless those gaps are wanted.
    oddest: Floats2  # [group, field]: the odd cell that chance is least likely to give. Without one, it is zeros.
    oddest_words: Ints  # [group]: as in `worst_words`.


class SampleSums(NamedTuple):
    """What random samples of the truth are expected to miss. Small counts recur, so at first they are only tallied."""

    cells_with_count: Floats2  # [group, count]
    gaps: Floats2  # [group, sample]: Σ |p − q|


@kernel
def sum_axes(truth: Floats, release: Floats, sizes: Ints, is_kept: Ints, space: Ints2, out: Floats2) -> None:
    """Add each side's grid, whose axes have some `sizes`, to `out` [cell, side], which has only the kept axes.

    `space` [2, axis] comes zeroed.
    """
    strides, levels, sums = flat(space[0]), flat(space[1]), flat(out)
    last = len(sizes) - 1
    stride = 2
    for axis in range(last, -1, -1):
        if is_kept[axis]:
            strides[axis] = stride
            stride *= sizes[axis]
    place = 0
    for first in range(0, len(truth), sizes[last]):
        for level in range(sizes[last]):
            sums[place + level * strides[last]] += flat(truth)[first + level]
            sums[place + level * strides[last] + 1] += flat(release)[first + level]
        for axis in range(last - 1, -1, -1):  # The other axes turn as the wheels of a counter do.
            levels[axis] += 1
            place += strides[axis]
            if levels[axis] < sizes[axis]:
                break
            place -= levels[axis] * strides[axis]
            levels[axis] = 0


@inline
def log_choose(n: float, k: float) -> float:
    """Return the natural logarithm of n choose k."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@step
def _add_expected_gaps(count: float, cells: float, margins: Margins, group: int, out: Floats2) -> None:
    """Add to `out` [group, sample] the mean of Σ |X/n − K/N| over samples of n from a group's N records.

    There are `cells` with K = `count` records each, of which a sample draws a hypergeometric X. The mean absolute
    deviation of X is 2 m (N − K − n + m) P(X = m) / N, where m is the least whole number above its mean.
    """
    total = max(np.rint(margins.totals[group, 0]), 1.0)
    count = min(count, total)
    for sample in range(out.shape[1]):
        n = margins.sample_sizes[group, sample]
        m = np.floor(n * count / total) + 1
        rest = total - count - n + m
        if m <= min(count, n) and rest > 0:
            log_samples_with_m = log_choose(count, m) + log_choose(total - count, n - m)
            chance = math.exp(log_samples_with_m - log_choose(total, n))
            out[group, sample] += cells * 2 * m * rest * chance / total / n


@kernel
def finish_samples(margins: Margins, out: SampleSums) -> None:
    """Add the expected gaps of the cells that were only tallied."""
    for group in range(len(out.gaps)):
        for count in range(1, out.cells_with_count.shape[1]):
            if out.cells_with_count[group, count]:
                _add_expected_gaps(float(count), out.cells_with_count[group, count], margins, group, out.gaps)


@inline
def _is_worse(gap: float, word: int, other_gap: float, other_word: int) -> bool:
    """Tell whether one cell comes before another among the worst. Of two with one gap, the lesser word does."""
    return (gap > other_gap) | ((gap == other_gap) & (word < other_word))


@inline
def _offer(gap: float, t: float, r: float, word: int, group: int, out: MarginalSums) -> None:
    """Put a cell among its group's worst in place of the best of those, if it is worse."""
    size = out.worst.shape[1]
    worst, words = flat(out.worst[np.uint64(group)]), flat(out.worst_words[np.uint64(group)])
    if not _is_worse(gap, word, worst[GAP], words[0]):
        return
    place, child = 0, 1
    while child < size:
        other = min(child + 1, size - 1)
        child += _is_worse(worst[KEPT * child + GAP], words[child], worst[KEPT * other + GAP], words[other])
        if not _is_worse(gap, word, worst[KEPT * child + GAP], words[child]):
            break
        for field in range(KEPT):
            worst[KEPT * place + field] = worst[KEPT * child + field]
        words[place] = words[child]
        place, child = child, 2 * child + 1
    worst[KEPT * place + GAP], worst[KEPT * place + TRUTH], worst[KEPT * place + RELEASE] = gap, t, r
    words[place] = word


@inline
def _offer_odd(surprise: float, t: float, r: float, word: int, group: int, out: MarginalSums) -> None:
    oddest = flat(out.oddest[group])
    if _is_worse(surprise, word, oddest[SURPRISE], out.oddest_words[group]):
        oddest[SURPRISE], oddest[TRUTH], oddest[RELEASE] = surprise, t, r
        out.oddest_words[group] = word


@inline
def _are_far_apart(a: float, b: float) -> bool:
    return (a >= ODD_RATIO * b) | (b >= ODD_RATIO * a)


@step
def _measure_pair(
    t: float, r: float, levels: tuple[int, int], word: int, group: int, margins: Margins, out: MarginalSums
) -> None:
    """Add what only a cell of a pair has, since it is measured against its two `levels`."""
    sums, first, second = flat(out.sums[group]), margins.counts[group, levels[0]], margins.counts[group, levels[1]]
    true_product, release_product = first[0] * second[0], first[1] * second[1]
    n, m = margins.totals[group, 0], margins.totals[group, 1]
    if t > 0:
        sums[SQUARES] += t * t / true_product
    elif true_product >= LEAST_EXPECTED * n:
        sums[IMPOSSIBLE] += r
    if r > 0:
        sums[SQUARES + 1] += r * r / release_product
    if t + r < LEAST_ODD_COUNT or not (true_product > 0 and release_product > 0):
        return
    if _are_far_apart(t * m, r * n) and _are_far_apart(t * n / true_product, r * m / release_product):
        in_truth = t * math.log(t / n * (n + m) / (t + r)) if t > 0 else 0.0
        in_release = r * math.log(r / m * (n + m) / (t + r)) if r > 0 else 0.0
        _offer_odd(in_truth + in_release, t, r, word, group, out)


@kernel
def measure_cells(
    words: Ints,
    counts: Floats2,
    columns: Ints,
    map_column: int,
    margins: Margins,
    samples: SampleSums,
    out: MarginalSums,
) -> None:
    """Add some cells of the marginal of some `columns` to `out`, and to `samples` unless that has no groups.

    `counts` is [cell, side]. Without `words`, they are the whole grid.
    """
    for cell in range(len(counts)):
        t, r = flat(counts)[2 * cell], flat(counts)[2 * cell + 1]
        if t + r == 0:
            continue
        rest = np.uint64(flat(words)[cell] if len(words) else cell)
        ranked_word, stride, segment, first, second = 0, 1, 0, 0, 0
        for axis in range(len(columns) - 1, -1, -1):
            column = flat(columns)[axis]
            size = np.uint64(flat(margins.sizes)[column])
            level = int(np.int64(rest % size))
            rest //= size
            first, second = flat(margins.starts)[column] + level, first
            ranked_word += flat(margins.ranks)[first] * stride
            stride *= flat(margins.sizes)[column]
            if column == map_column:
                segment = level
        group = rest  # As it is unsigned, it needs no test for being negative.

        gap = abs(t * margins.factors[group, 0] - r * margins.factors[group, 1])
        synthetic_share = margins.totals[group, 1] / (margins.totals[group, 0] + margins.totals[group, 1])
        sums = flat(out.sums[group])
        sums[CELLS] += 1
        sums[IN_TRUTH] += t > 0
        sums[IN_BOTH] += (t > 0) & (r > 0)
        sums[GAPS] += gap
        sums[PROPENSITY_ERRORS] += (r - synthetic_share * (t + r)) ** 2 / (t + r)
        true_share = t / margins.totals[group, 0] if t > 0 else 0.0
        sums[DEVIATIONS] += math.sqrt(max(true_share * (1 - true_share), 0.0))
        sums[INVENTED] += r if t == 0 else 0.0
        if len(columns) == 2:
            _measure_pair(t, r, (first, second), ranked_word, int(np.int64(group)), margins, out)
        _offer(gap, t, r, ranked_word, int(np.int64(group)), out)
        if out.segment_gaps.shape[1]:
            out.segment_gaps[group, segment] += gap
            in_segment = margins.counts[group, flat(margins.starts)[map_column] + segment]
            if in_segment[0] > 0 and in_segment[1] > 0:
                sums[GAPS_WITHIN] += abs(t / in_segment[0] - r / in_segment[1])
        if len(samples.gaps):
            if np.rint(t) < samples.cells_with_count.shape[1]:
                samples.cells_with_count[group, int(np.rint(t))] += 1
            else:
                _add_expected_gaps(np.rint(t), 1.0, margins, int(np.int64(group)), samples.gaps)


@kernel
def merge_sums(other: MarginalSums, out: MarginalSums) -> None:
    """Take in the sums over other cells of the same marginal."""
    for group in range(len(out.sums)):
        for field in range(SUMS):
            out.sums[group, field] += other.sums[group, field]
        for segment in range(out.segment_gaps.shape[1]):
            out.segment_gaps[group, segment] += other.segment_gaps[group, segment]
        for cell in range(out.worst.shape[1]):
            kept, word = other.worst[group, cell], other.worst_words[group, cell]
            _offer(kept[GAP], kept[TRUTH], kept[RELEASE], word, group, out)
        odd = other.oddest[group]
        _offer_odd(odd[SURPRISE], odd[TRUTH], odd[RELEASE], other.oddest_words[group], group, out)


@kernel
def sort_worst(words: Ints2, out: Floats3) -> None:
    """Sort each list of `out` [list, cell, field], and its `words` [list, cell] too, with the worst cell last."""
    last = out.shape[1] - 1
    for number in range(len(out)):
        cells, of_cell = flat(out[number]), flat(words[number])
        for start in range(last - 1, -1, -1):  # A heap is nearly in this order, so each cell passes few.
            gap, t, r = cells[KEPT * start + GAP], cells[KEPT * start + TRUTH], cells[KEPT * start + RELEASE]
            word, place = of_cell[start], start
            while place < last and _is_worse(gap, word, cells[KEPT * (place + 1) + GAP], of_cell[place + 1]):
                for field in range(KEPT):
                    cells[KEPT * place + field] = cells[KEPT * (place + 1) + field]
                of_cell[place] = of_cell[place + 1]
                place += 1
            cells[KEPT * place + GAP], cells[KEPT * place + TRUTH], cells[KEPT * place + RELEASE] = gap, t, r
            of_cell[place] = word


@kernel
def add_copies(words: Ints, counts: Floats2, words_per_group: int, out: Floats2) -> None:
    """Add what some distinct records show to `out` [group, field], from their first words and their counts."""
    for record in range(len(words)):
        t, r = flat(counts)[2 * record], flat(counts)[2 * record + 1]
        sums = flat(out[flat(words)[record] // words_per_group if len(out) > 1 else 0])
        sums[TRUTH_UNIQUE] += t == 1
        sums[UNIQUE_MATCHES] += (t == 1) & (r > 0)
        sums[NEW_RECORDS] += r if t == 0 else 0.0
        sums[TRUTH_TWINS] += t if t == 2 else 0.0
        sums[UNIQUE_HITS] += r if t == 1 else 0.0
