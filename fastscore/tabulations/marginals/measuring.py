"""What is added up over the cells of each marginal, so that the cells can come in any portions.

`kernels/marginals.py` defines these sums, and `figures.py` turns them into figures.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, combinations
from typing import NamedTuple, Self

import numpy as np

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.kernels.marginals import MarginalSums, SampleSums
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.design import Marginal

SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # Of the truth, in the samples.
WORST_CELLS = 24  # Of one marginal.
TALLIED_COUNTS = 1 << 14  # The groups share so many places for small counts.
LEAST_TALLIED_COUNTS = 64  # Of one group.
_WHOLE_GRID = np.empty(0, np.int64)
_NO_SAMPLES = SampleSums(np.empty((0, 0)), np.empty((0, 0)))


class Cells(NamedTuple):
    """Some cells of one marginal."""

    words: Ints  # Their places in its grid.
    counts: Floats  # Of the release.

    def joined(self, other: "Cells") -> "Cells":
        return Cells(np.concatenate([self.words, other.words]), np.concatenate([self.counts, other.counts]))


@dataclass
class MarginalsState:
    """What some cells of some marginals have shown, in each group of a batch."""

    samples: SampleSums  # Over the marginals of the headline.
    by_marginal: dict[Marginal, MarginalSums] = field(default_factory=dict)
    # [group, level of the map]: Σ min(1, Σ |p − q| / Σ p) over the finished marginals that have the map and a pair.
    segment_losses: Floats | None = None
    impossible: dict[Marginal, Cells] = field(default_factory=dict)  # For each pair that has any.

    def merge(self, other: Self) -> None:
        """Take in what other cells have shown."""
        for ours, theirs in zip(self.samples, other.samples, strict=True):
            np.add(ours, theirs, out=ours)
        for marginal, sums in other.by_marginal.items():
            if marginal in self.by_marginal:
                kernels.merge_sums(sums, self.by_marginal[marginal])
            else:
                self.by_marginal[marginal] = sums
        if other.segment_losses is not None:
            self.add_losses(other.segment_losses)
        for pair, cells in other.impossible.items():
            self.impossible[pair] = self.impossible[pair].joined(cells) if pair in self.impossible else cells

    def add_losses(self, losses: Floats) -> None:
        """Take in the segments' losses in more marginals."""
        if self.segment_losses is None:
            self.segment_losses = losses
        else:
            self.segment_losses += losses


def bytes_per_group(columns: Sequence[BinnedColumn], marginals: int) -> int:
    """Estimate the memory that measuring so many marginals takes for each group of a batch."""
    levels = sum(column.size + column.unbinned.size for column in columns)
    return 8 * (4 * levels + marginals * (kernels.SUMS + 4 * WORST_CELLS + 4) + LEAST_TALLIED_COUNTS)


def headline_marginals(columns: Sequence[BinnedColumn]) -> tuple[list[Marginal], list[Marginal]]:
    """Return every pair of some columns, and the map with each pair of the others."""
    pairs: list[Marginal] = list(combinations(range(len(columns)), 2))
    map_column = map_column_of(columns)
    if map_column is None:
        return pairs, []
    return pairs, [tuple(sorted((*pair, map_column))) for pair in pairs if map_column not in pair]


def map_column_of(columns: Sequence[BinnedColumn]) -> int | None:
    """Return the place of the map among some columns, if there is one."""
    return next((place for place, column in enumerate(columns) if column.segments is not None), None)


class MarginalMeasurer:
    """What measuring any cell needs to know of a batch's single columns. Tasks share it, and only read it.

    A gap |p − q| is counted in a `unit` in which it is |t R − r T| for the totals T and R, up to a power of two. With
    whole counts it is then exact, so equal gaps are equal as floats, and so are their sums in any order.
    """

    def __init__(self, columns: Sequence[BinnedColumn], margins: Sequence[Floats]) -> None:
        self.margins = margins  # For each column, its counts [group, level, side].
        self.totals: Floats = np.stack([margins[-1][..., side].sum(axis=1) for side in range(2)], axis=1)
        self.map_column = map_column_of(columns)
        self.pairs, self.by_map = headline_marginals(columns)
        self.in_headline = set(self.by_map or self.pairs)

        self.divisors: Floats = np.where(self.totals > 0, self.totals, 1)  # A release of nothing has shares of 0.
        mantissas, exponents = np.frexp(self.divisors)
        self.unit: Floats = mantissas.prod(axis=1)  # [group]
        sizes = [column.size for column in columns]
        self._margins = kernels.Margins(
            sizes=np.array(sizes),
            starts=np.array([0, *accumulate(sizes)]),
            ranks=np.concatenate([column.rank_of_level for column in columns]),
            counts=np.concatenate(margins, axis=1),
            totals=self.totals,
            factors=np.ascontiguousarray(np.ldexp(mantissas[:, ::-1], -exponents)),
            sample_sizes=(self.totals[:, :1].round().clip(1) * SHARES).round().clip(1),
        )

    def start(self) -> MarginalsState:
        """Return the state of no cells."""
        groups = len(self.totals)
        tallied = min(max(TALLIED_COUNTS // groups, LEAST_TALLIED_COUNTS), int(self.totals[:, 0].max()) + 2)
        return MarginalsState(SampleSums(np.zeros((groups, tallied)), np.zeros((groups, len(SHARES)))))

    def measure_whole(self, grids: Iterable[tuple[Marginal, Floats]]) -> MarginalsState:
        """Add up some marginals, each of which comes with the counts [cell, side] of its whole grid."""
        state = self.start()
        for marginal, counts in grids:
            self._add(marginal, _WHOLE_GRID, counts, state)
            self.finish_segments(marginal, state)
        return state

    def measure_part(self, marginal: Marginal, words: Ints, counts: Floats) -> MarginalsState:
        """Add up some cells of one marginal, from their places in its grid and their counts [cell, side]."""
        state = self.start()
        self._add(marginal, words, counts, state)
        return state

    def _add(self, marginal: Marginal, words: Ints, counts: Floats, state: MarginalsState) -> None:
        groups = len(self.totals)
        is_in_headline = marginal in self.in_headline
        map_column = self.map_column if is_in_headline and self.by_map else None
        sums = state.by_marginal[marginal] = MarginalSums(
            sums=np.zeros((groups, kernels.SUMS)),
            worst=np.full((groups, WORST_CELLS, kernels.KEPT), -1.0),
            worst_words=np.zeros((groups, WORST_CELLS), np.int64),
            segment_gaps=np.zeros((groups, 0 if map_column is None else self.margins[map_column].shape[1])),
            oddest=np.zeros((groups, kernels.KEPT)),
            oddest_words=np.zeros(groups, np.int64),
        )
        samples = state.samples if is_in_headline else _NO_SAMPLES
        map_place = -1 if map_column is None else map_column
        kernels.measure_cells(words, counts, np.array(marginal), map_place, self._margins, samples, sums)
        if sums.sums[:, kernels.IMPOSSIBLE].any():
            state.impossible[marginal] = self._impossible_among(marginal, words, counts)

    def levels_of(self, pair: Marginal, words: Ints) -> tuple[Ints, ...]:
        """Return the group and the two levels of the cells at some places in a pair's grid."""
        return np.unravel_index(words, (len(self.totals), *(self.margins[column].shape[1] for column in pair)))

    def _impossible_among(self, pair: Marginal, words: Ints, counts: Floats) -> Cells:
        """Pick the cells that the kernel has added up as impossible."""
        invented = np.flatnonzero((counts[:, 0] == 0) & (counts[:, 1] > 0))
        words = words[invented] if len(words) else invented
        groups, first, second = self.levels_of(pair, words)
        products = self.margins[pair[0]][groups, first, 0] * self.margins[pair[1]][groups, second, 0]
        is_impossible = products >= kernels.LEAST_EXPECTED * self.totals[groups, 0]
        return Cells(words[is_impossible], counts[invented[is_impossible], 1])

    def finish_segments(self, marginal: Marginal, state: MarginalsState) -> None:
        """Turn the gaps of a marginal's segments into losses once all its cells are in, and let those gaps go."""
        sums = state.by_marginal[marginal]
        if self.map_column is None or not sums.segment_gaps.size:
            return
        true_shares = self.margins[self.map_column][..., 0] * self._margins.factors[:, :1]
        with np.errstate(invalid="ignore", divide="ignore"):
            state.add_losses(np.minimum(sums.segment_gaps / true_shares, 1))
        state.by_marginal[marginal] = sums._replace(segment_gaps=np.empty((len(self.totals), 0)))

    def finish_samples(self, state: MarginalsState) -> None:
        """Complete `state.samples.gaps`, once all the cells are in."""
        kernels.finish_samples(self._margins, state.samples)
