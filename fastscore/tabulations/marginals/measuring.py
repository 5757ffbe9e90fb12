"""What is added up over the cells of each marginal, so that the cells can come in any portions.

`figures.py` turns these sums into figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import combinations
from typing import Self

import numpy as np

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.tabulations.marginals.counting import MarginalCells
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.merging import add_by_key, merge_by_key

SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # Of the truth, in the samples.
WORST_CELLS = 24  # Of one marginal.


@dataclass
class CellSums:
    """The sums over some cells of one marginal. Every field merges by addition.

    A cell has the counts t and r, and the shares p and q, of the truth and of the release.
    """

    cells: float  # How many either side has.
    in_truth: float  # How many the truth has.
    in_both: float
    gaps: float  # Σ |p − q|
    propensity_errors: float  # Σ (r − c (t + r))² / (t + r), where c is the release's share of all the records.
    squares: Floats  # [side]: Σ n_ij² / (n_i n_j) of a pair, and otherwise 0.

    def merge(self, other: Self) -> None:
        """Add the sums over other cells."""
        for name in (sum_field.name for sum_field in fields(self)):
            setattr(self, name, getattr(self, name) + getattr(other, name))


@dataclass
class WorstCells:
    """The cells of one marginal whose shares differ most, in no order."""

    levels: list[Ints]  # For each of its columns, [cell].
    counts: Floats  # [side, cell]
    gaps: Floats  # [cell]: |p − q|

    @classmethod
    def among(cls, levels: Sequence[Ints], counts: Floats, gaps: Floats) -> Self:
        """Choose them from some cells."""
        chosen = np.argpartition(-gaps, min(WORST_CELLS, len(gaps)) - 1)[:WORST_CELLS]
        return cls([of_column[chosen] for of_column in levels], counts[:, chosen], gaps[chosen])

    def merge(self, other: Self) -> None:
        """Keep the worst of these cells and of other ones."""
        levels = [np.concatenate(of_column) for of_column in zip(other.levels, self.levels, strict=True)]
        worst = self.among(levels, np.hstack([other.counts, self.counts]), np.concatenate([other.gaps, self.gaps]))
        self.levels, self.counts, self.gaps = worst.levels, worst.counts, worst.gaps


@dataclass
class MarginalsState:
    """What some cells of some marginals have shown."""

    sums: dict[Marginal, CellSums] = field(default_factory=dict)
    worst: dict[Marginal, WorstCells] = field(default_factory=dict)
    segment_gaps: dict[Marginal, Floats] = field(default_factory=dict)  # Σ |p − q| in each level of the map.
    # For each of the SHARES, the Σ |p − q| that a sample is expected to have in the marginals of the headline.
    sample_gaps: Floats = field(default_factory=lambda: np.zeros(len(SHARES)))

    def merge(self, other: Self) -> None:
        """Take in what other cells have shown."""
        merge_by_key(self.sums, other.sums)
        merge_by_key(self.worst, other.worst)
        add_by_key(self.segment_gaps, other.segment_gaps)
        self.sample_gaps += other.sample_gaps


class MarginalMeasurer:
    """What measuring any cell needs to know of one group's single columns. Tasks share it, and only read it."""

    def __init__(self, margins: Sequence[Floats], map_column: int | None) -> None:
        self.margins = margins  # For each column, its counts [side, level].
        self.totals: Floats = margins[-1].sum(axis=1)  # [side]
        self.map_column = map_column
        self.pairs: list[Marginal] = list(combinations(range(len(margins)), 2))
        self.by_map: list[Marginal] = []  # The map with each pair of the other columns.
        if map_column is not None:
            self.by_map = [tuple(sorted((*pair, map_column))) for pair in self.pairs if map_column not in pair]
        self.in_headline = set(self.by_map or self.pairs)

    def shares(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return p and q, from counts [side, cell]. A release of nothing has shares of 0."""
        return counts[0] / self.totals[0], counts[1] / (self.totals[1] or 1)

    def measure(self, cells: MarginalCells) -> MarginalsState:
        """Add up some cells of one marginal."""
        marginal = cells.marginal
        truth_shares, release_shares = self.shares(cells.counts)
        gaps = abs(truth_shares - release_shares)
        state = MarginalsState(
            sums={marginal: self._sums(cells, gaps)},
            worst={marginal: WorstCells.among(cells.levels, cells.counts, gaps)},
        )
        if marginal in self.in_headline:
            state.sample_gaps = self._expected_gaps(cells.counts[0])
            if self.by_map:
                state.segment_gaps[marginal] = self._gaps_by_segment(cells, gaps)
        return state

    def _sums(self, cells: MarginalCells, gaps: Floats) -> CellSums:
        truth, release = cells.counts
        both = truth + release
        synthetic_share = self.totals[1] / self.totals.sum()
        return CellSums(
            cells=len(truth),
            in_truth=(truth > 0).sum(),
            in_both=((truth > 0) & (release > 0)).sum(),
            gaps=gaps.sum(),
            propensity_errors=((release - synthetic_share * both) ** 2 / both).sum(),
            squares=self._squares(cells) if len(cells.marginal) == 2 else np.zeros(2),
        )

    def _squares(self, pair: MarginalCells) -> Floats:
        first, second = pair.marginal
        products = self.margins[first][:, pair.levels[0]] * self.margins[second][:, pair.levels[1]]
        ratios = np.divide(pair.counts**2, products, np.zeros_like(products), where=products > 0)
        return np.asarray(ratios.sum(axis=1))

    def _gaps_by_segment(self, cells: MarginalCells, gaps: Floats) -> Floats:
        assert self.map_column is not None
        segment_of_cell = cells.levels[cells.marginal.index(self.map_column)]
        return np.bincount(segment_of_cell, gaps, self.margins[self.map_column].shape[1]).astype(np.float64)

    def _expected_gaps(self, truth: Floats) -> Floats:
        """Return the Σ |p − q| that a sample of each of the SHARES is expected to have in cells with these counts."""
        counts, cells_with_count = np.unique(truth.round(), return_counts=True)
        total = max(self.totals[0].round(), 1.0)
        sample_sizes = (total * np.array(SHARES)).round().clip(1)
        gaps = np.zeros(len(SHARES))
        kernels.expected_gaps(counts.clip(0, total), cells_with_count.astype(np.float64), total, sample_sizes, gaps)
        return gaps
