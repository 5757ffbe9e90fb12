"""From a batch's merged sums to its figures. Each is an array by group, with NaN where it is not defined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.measuring import SHARES, MarginalMeasurer, MarginalsState
from fastscore.tabulations.marginals.spreads import Spread


@dataclass(frozen=True)
class MeasuredMarginals:
    """All that has been added up over some marginals, for the groups of one batch."""

    columns: Sequence[BinnedColumn]
    measurer: MarginalMeasurer
    state: MarginalsState
    correlations: Mapping[Marginal, Floats] = field(default_factory=dict)  # [group, side], of pairs of numeric columns.
    spreads: Mapping[int, Spread] = field(default_factory=dict)  # Of the numeric columns, by their places.

    def headlines(self) -> dict[str, Floats]:
        """Return the figures of the summary that rest on the marginals."""
        overall = self._k_marginal(self.measurer.pairs)
        by_map = self._k_marginal(self.measurer.by_map)
        return {
            "k_marginal": overall,
            "k_marginal_by_map": by_map,
            "k_marginal_within_map": self._k_marginal_within_map(),
            "equivalent_sample": self._equivalent_sample(by_map if self.measurer.by_map else overall),
        }

    def figures_of(self, marginals: Sequence[Marginal]) -> dict[str, Floats]:
        """Return the columns of `by_marginal`, as [group, marginal]."""
        sums = self.sums(marginals)
        cells = sums[..., kernels.CELLS]
        records = self.measurer.totals.sum(axis=1, keepdims=True)
        synthetic_share = self.measurer.totals[:, 1:] / records
        pmse = sums[..., kernels.PROPENSITY_ERRORS] / records
        expected_pmse = (cells - 1) * synthetic_share * (1 - synthetic_share) ** 2 / records
        associations = self._associations(marginals, sums)
        distances = np.full(cells.shape, np.nan)
        for place, marginal in enumerate(marginals):
            if len(marginal) == 1 and marginal[0] in self.spreads:
                distances[:, place] = self.spreads[marginal[0]].ks
        tvd, expected_tvd = self.tvd(marginals), self.expected_tvd(marginals)
        largest_gaps = [self.state.by_marginal[marginal].worst[..., kernels.GAP].max(axis=1) for marginal in marginals]
        return {
            "way": np.broadcast_to(np.array([len(marginal) for marginal in marginals]), cells.shape),
            "cells": cells,
            "tvd": tvd,
            "pmse": pmse,
            "s_pmse": ratio(pmse, expected_pmse),
            "coverage": ratio(sums[..., kernels.IN_BOTH], sums[..., kernels.IN_TRUTH]),
            "truth_association": associations[..., 0],
            "release_association": associations[..., 1],
            "ks": distances,
            "expected_tvd": expected_tvd,
            "excess_tvd": tvd - expected_tvd,
            "max_share_error": np.reshape(largest_gaps, cells.shape[::-1]).T / self.measurer.unit[:, None],
            "invented_share": ratio(sums[..., kernels.INVENTED], self.measurer.totals[:, 1:]).clip(max=1),
        }

    def sums(self, marginals: Sequence[Marginal]) -> Floats:
        """Return the sums [group, marginal, sum] of some marginals."""
        by_marginal = np.array([self.state.by_marginal[marginal].sums for marginal in marginals])
        return by_marginal.reshape(len(marginals), len(self.measurer.totals), kernels.SUMS).swapaxes(0, 1)

    def tvd(self, marginals: Sequence[Marginal]) -> Floats:
        """Return ½ Σ |p − q| [group, marginal]. A release of nothing is as far off as can be."""
        gaps = self.sums(marginals)[..., kernels.GAPS] / self.measurer.unit[:, None]
        return np.where(self.measurer.totals[:, 1:] > 0, np.minimum(gaps / 2, 1), 1.0)

    def expected_tvd(self, marginals: Sequence[Marginal], sizes: Floats | None = None) -> Floats:
        """Return about what that is for two samples, whose `sizes` [group, side] are by default those of the sides."""
        variance = ratio(np.ones(2), self.measurer.totals if sizes is None else sizes).sum(axis=1, keepdims=True)
        return np.asarray(self.sums(marginals)[..., kernels.DEVIATIONS] * np.sqrt(2 / np.pi * variance) / 2)

    def _k_marginal_within_map(self) -> Floats:
        """Return the Temporal Map Challenge's score. A segment that only one side has is as far off as can be."""
        if self.measurer.map_column is None or not self.measurer.by_map:
            return np.full(len(self.measurer.totals), np.nan)
        has_segment = self.measurer.margins[self.measurer.map_column] > 0
        segments, shared = has_segment.any(axis=2).sum(axis=1), has_segment.all(axis=2).sum(axis=1)
        distances = self.sums(self.measurer.by_map)[..., kernels.GAPS_WITHIN].mean(axis=1) / 2
        return np.asarray(1000 * ((shared - distances) / segments).clip(0))

    def _k_marginal(self, marginals: Sequence[Marginal]) -> Floats:
        """Return SDNist's score of some marginals."""
        if not marginals:
            return np.full(len(self.measurer.totals), np.nan)
        return np.asarray(1000 * (1 - self.tvd(marginals).mean(axis=1)))

    @cached_property
    def samples(self) -> Floats:
        """The headline [group, share] that a random sample of the truth has on average, if there is a headline."""
        marginals = len(self.measurer.in_headline)
        if not marginals:
            return np.empty((len(self.measurer.totals), 0))
        return 1000 * (1 - self.state.samples.gaps / 2 / marginals)

    def _equivalent_sample(self, headline: Floats) -> Floats:
        """Return the largest share of the truth whose samples score no better than the release."""
        if not self.samples.size:
            return np.full(len(headline), np.nan)
        no_better = np.where(self.samples <= headline[:, None] + 1e-9, SHARES, np.nan)
        return np.asarray(np.fmax.reduce(no_better, axis=1))

    def segment_scores(self) -> Floats:
        """Return the score [group, level] of each segment of the map: NaN without a pair of other columns."""
        assert self.measurer.map_column is not None
        if self.state.segment_losses is None:
            return np.full(self.measurer.margins[self.measurer.map_column].shape[:2], np.nan)
        return 1000 * (1 - self.state.segment_losses / len(self.measurer.by_map))

    def _associations(self, marginals: Sequence[Marginal], sums: Floats) -> Floats:
        """Return [group, marginal, side] Pearson's r of a pair of numeric columns, and Cramér's V of any other pair."""
        associations = np.full((*sums.shape[:2], 2), np.nan)
        pairs = {place: marginal for place, marginal in enumerate(marginals) if len(marginal) == 2}
        if not pairs:
            return associations
        levels = np.stack([(margin > 0).sum(axis=1) for margin in self.measurer.margins], axis=1)
        freedom = levels[:, np.array(list(pairs.values()))].min(axis=2) - 1
        # χ² / n = Σ n_ij² / (n_i n_j) − 1, in which empty cells have no part.
        phi_squared = sums[:, list(pairs), kernels.SQUARES : kernels.SQUARES + 2] - 1
        associations[:, list(pairs)] = np.sqrt(ratio(phi_squared, freedom.clip(0)).clip(0, 1))
        for place, pair in pairs.items():
            if pair in self.correlations:
                associations[:, place] = self.correlations[pair]
        return associations


def ratio(dividends: Floats, divisors: Floats) -> Floats:
    """Divide, with NaN for a divisor of 0."""
    return np.asarray(dividends / np.where(divisors == 0, np.nan, divisors))
