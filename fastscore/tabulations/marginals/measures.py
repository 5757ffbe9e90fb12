"""The measures of each marginal, as sums over its cells, so that the cells can come in any portions."""

import threading
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.sharing import Shared
from fastscore.tabulations.marginals.binning import Binned
from fastscore.tabulations.marginals.counting import MarginalCells
from fastscore.tabulations.marginals.design import Marginal

SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
CELLS, GAPS, PROPENSITY, IN_TRUTH, IN_BOTH, TRUTH_SQUARES, RELEASE_SQUARES = range(7)
SHOWN_CELLS = 24


class Found(NamedTuple):
    """What some cells add to each marginal."""

    sums: dict[Marginal, Floats]
    segment_gaps: dict[Marginal, Floats]
    sample_gaps: Floats
    worst: dict[Marginal, MarginalCells]


class Measurer(Shared[Found]):
    """Any thread may show it cells, once it has seen each single column's."""

    def __init__(self, columns: Sequence[Binned], map_column: int | None) -> None:
        self._columns, self._map, self._lock = columns, map_column, threading.Lock()
        self.pairs = list(combinations(range(len(columns)), 2))
        others = [pair for pair in self.pairs if map_column not in pair]
        self.by_map = [] if map_column is None else [tuple(sorted((*pair, map_column))) for pair in others]
        self._is_by_map, self._is_sampled = set(self.by_map), set(self.by_map or self.pairs)
        self.margins: dict[int, Floats] = {}  # For each column, [side, level].
        self.totals = np.zeros(2)
        self._sums: dict[Marginal, Floats] = {}
        self._segment_gaps: dict[Marginal, Floats] = {}
        self._sample_gaps = np.zeros(len(SHARES))
        self.worst: dict[Marginal, MarginalCells] = {}

    def blanked(self) -> dict[str, object]:
        return {"_sums": {}, "_segment_gaps": {}, "_sample_gaps": np.zeros(len(SHARES)), "worst": {}}

    def learnt(self) -> Found:
        return Found(self._sums, self._segment_gaps, self._sample_gaps, self.worst)

    def learn(self, learnt: Found) -> None:
        with self._lock:
            self._sample_gaps += learnt.sample_gaps
            for ours, theirs in ((self._sums, learnt.sums), (self._segment_gaps, learnt.segment_gaps)):
                ours.update({marginal: own + ours.get(marginal, 0) for marginal, own in theirs.items()})
            for marginal, cells in learnt.worst.items():
                self.worst[marginal] = self._worst_cells([cells, *filter(None, [self.worst.get(marginal)])])

    def note_margin(self, cells: MarginalCells) -> None:
        """Of a single column."""
        (column,), (levels,) = cells.marginal, cells.levels
        self.margins[column] = np.zeros((2, len(self._columns[column].labels)))
        self.margins[column][:, levels], self.totals = cells.counts, cells.counts.sum(axis=1)

    def __call__(self, cells: MarginalCells) -> None:
        """Add up some cells of one marginal."""
        marginal, levels, (t, s) = cells
        gaps, synthetic = self._gaps(cells.counts), self.totals[1] / self.totals.sum()
        sums = [
            len(t),
            gaps.sum(),
            ((s - synthetic * (t + s)) ** 2 / (t + s)).sum(),
            (t > 0).sum(),
            ((t > 0) & (s > 0)).sum(),
            0,
            0,
        ]
        if len(marginal) == 2:
            expected = self.margins[marginal[0]][:, levels[0]] * self.margins[marginal[1]][:, levels[1]]
            sums[TRUTH_SQUARES:] = np.divide(
                cells.counts**2, expected, np.zeros_like(expected), where=expected > 0
            ).sum(axis=1)
        in_samples = self._expected_gaps(t) if marginal in self._is_sampled else np.zeros(len(SHARES))
        by_segment = {}
        if self._map is not None and marginal in self._is_by_map:
            segments = len(self._columns[self._map].labels)
            by_segment[marginal] = np.bincount(levels[marginal.index(self._map)], gaps, segments).astype(np.float64)
        self.learn(Found({marginal: np.array(sums, np.float64)}, by_segment, in_samples, {marginal: cells}))

    def _gaps(self, counts: Floats) -> Floats:
        return np.asarray(abs(counts[0] / self.totals[0] - counts[1] / (self.totals[1] or 1)))

    def _expected_gaps(self, truth: Floats) -> Floats:
        counts, cells = np.unique(truth.round(), return_counts=True)
        total, gaps = max(self.totals[0].round(), 1.0), np.zeros(len(SHARES))
        kernels.expected_gaps(
            counts.clip(0, total), cells.astype(np.float64), total, (total * np.array(SHARES)).round().clip(1), gaps
        )
        return gaps

    def _worst_cells(self, parts: list[MarginalCells]) -> MarginalCells:
        counts = np.hstack([own.counts for own in parts])
        levels = [np.concatenate(own) for own in zip(*(own.levels for own in parts), strict=True)]
        chosen = np.argpartition(-self._gaps(counts), min(SHOWN_CELLS, counts.shape[1]) - 1)[:SHOWN_CELLS]
        return MarginalCells(parts[0].marginal, tuple(own[chosen] for own in levels), counts[:, chosen])

    def tvd(self, marginal: Marginal) -> float:
        """½ Σ |p − q|. A release of nothing is as far off as can be."""
        return float(min(self._sums[marginal][GAPS] / 2, 1)) if self.totals[1] else 1.0

    def k_marginal(self, marginals: Sequence[Marginal]) -> float | None:
        """SDNist's score."""
        return 1000 * (1 - sum(map(self.tvd, marginals)) / len(marginals)) if marginals else None

    def segments(self) -> tuple[Ints, Floats]:
        """The map's levels that either side has, and the score of each; NaN without a pair of other columns."""
        assert self._map is not None
        margin = self.margins[self._map]
        with np.errstate(invalid="ignore", divide="ignore"):
            losses = [np.minimum(gaps / (margin[0] / self.totals[0]), 1) for gaps in self._segment_gaps.values()]
            scores = 1000 * (1 - sum(losses, np.zeros(margin.shape[1])) / len(losses))
        levels = np.flatnonzero(margin.any(axis=0))
        return levels, scores[levels]

    def samples(self) -> dict[float, float]:
        """For each share of the truth, the headline that a random sample of it has on average."""
        scores = 1000 * (1 - self._sample_gaps / 2 / max(len(self._is_sampled), 1))
        return dict(zip(SHARES, scores.tolist(), strict=True)) if self._is_sampled else {}

    def figures(self, marginal: Marginal, correlations: Floats) -> dict[str, float | None]:
        """A line of `by_marginal`. `correlations` is [side, column, column], and NaN where one is not defined."""
        sums, both = self._sums[marginal], self.totals.sum()
        synthetic, pmse = self.totals[1] / both, sums[PROPENSITY] / both
        expected = (sums[CELLS] - 1) * synthetic * (1 - synthetic) ** 2 / both
        associations = [
            self._association(marginal, side, correlations) if len(marginal) == 2 else None for side in range(2)
        ]
        return {
            "way": len(marginal),
            "cells": int(sums[CELLS]),
            "tvd": self.tvd(marginal),
            "pmse": pmse,
            "s_pmse": pmse / expected if expected else None,
            "coverage": sums[IN_BOTH] / sums[IN_TRUTH],
            "truth_association": associations[0],
            "release_association": associations[1],
            "ks": self._columns[marginal[0]].ks if len(marginal) == 1 else None,
        }

    def _association(self, pair: Marginal, side: int, correlations: Floats) -> float | None:
        if all(self._columns[at].is_numeric for at in pair):
            return None if np.isnan(r := correlations[side, pair[0], pair[1]]) else float(r)
        freedom = min(np.count_nonzero(self.margins[at][side]) for at in pair) - 1
        # χ² / n = Σ n_ij² / (n_i n_j) − 1, in which empty cells have no part.
        return (
            float(np.sqrt(np.clip((self._sums[pair][TRUTH_SQUARES + side] - 1) / freedom, 0, 1)))
            if freedom > 0
            else None
        )

    def worst_cells(self, marginal: Marginal) -> pl.DataFrame:
        """Both shares of a marginal's cells that differ most."""
        _, levels, counts = self.worst[marginal]
        labels = [pl.lit(self._columns[at].labels.gather(own)) for at, own in zip(marginal, levels, strict=True)]
        shares = {"truth_share": counts[0] / self.totals[0], "release_share": counts[1] / (self.totals[1] or 1)}
        cells = pl.DataFrame({"cell": pl.select(pl.concat_str(labels, separator=",")).to_series()} | shares)
        return cells.sort(-abs(pl.col("truth_share") - pl.col("release_share")), "cell")
