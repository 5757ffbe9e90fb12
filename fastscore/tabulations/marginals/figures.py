"""From one group's merged sums to its figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastscore.kernels.jit import Floats, Ints
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.copies import Copies
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.measuring import SHARES, MarginalMeasurer, MarginalsState
from fastscore.tabulations.marginals.result import MarginalFigures
from fastscore.tabulations.writing import as_count


@dataclass(frozen=True)
class MeasuredGroup:
    """All that has been added up for one release."""

    columns: Sequence[BinnedColumn]
    measurer: MarginalMeasurer
    state: MarginalsState
    copies: Copies
    correlations: Floats  # [side, column, column], with NaN where one is not defined.

    def figures(self) -> MarginalFigures:
        """Return the group's figures of the summary."""
        truth_total, release_total = self.measurer.totals
        overall = self._k_marginal(self.measurer.pairs)
        by_map = self._k_marginal(self.measurer.by_map)
        return MarginalFigures(
            k_marginal=overall,
            k_marginal_by_map=by_map,
            equivalent_sample=self._equivalent_sample(overall if by_map is None else by_map),
            truth_unique=self.copies.truth_unique,
            unique_matches=self.copies.unique_matches,
            new_record_share=min(self.copies.new_records / float(release_total), 1) if release_total else None,
            truth_records=as_count(truth_total),
            release_records=as_count(release_total),
        )

    def figures_of(self, marginal: Marginal) -> dict[str, float | None]:
        """Return a line of `by_marginal`."""
        sums = self.state.sums[marginal]
        records = self.measurer.totals.sum()
        synthetic_share = self.measurer.totals[1] / records
        pmse = sums.propensity_errors / records
        expected_pmse = (sums.cells - 1) * synthetic_share * (1 - synthetic_share) ** 2 / records
        return {
            "way": len(marginal),
            "cells": sums.cells,
            "tvd": self.tvd(marginal),
            "pmse": pmse,
            "s_pmse": pmse / expected_pmse if expected_pmse else None,
            "coverage": sums.in_both / sums.in_truth,
            "truth_association": self._association(marginal, side=0),
            "release_association": self._association(marginal, side=1),
            "ks": self.columns[marginal[0]].ks if len(marginal) == 1 else None,
        }

    def tvd(self, marginal: Marginal) -> float:
        """Return ½ Σ |p − q|. A release of nothing is as far off as can be."""
        if not self.measurer.totals[1]:
            return 1.0
        return float(min(self.state.sums[marginal].gaps / 2, 1))

    def _k_marginal(self, marginals: Sequence[Marginal]) -> float | None:
        """Return SDNist's score of some marginals."""
        if not marginals:
            return None
        return 1000 * (1 - sum(map(self.tvd, marginals)) / len(marginals))

    def samples(self) -> dict[float, float]:
        """Return, for each share of the truth, the headline that a random sample of it has on average."""
        marginals = len(self.measurer.in_headline)
        if not marginals:
            return {}
        scores = 1000 * (1 - self.state.sample_gaps / 2 / marginals)
        return dict(zip(SHARES, scores.tolist(), strict=True))

    def _equivalent_sample(self, headline: float | None) -> float | None:
        """Return the largest share of the truth whose samples score no better than the release."""
        if headline is None:
            return None
        return max((share for share, score in self.samples().items() if score <= headline + 1e-9), default=None)

    def segment_scores(self) -> tuple[Ints, Floats]:
        """Return the map's levels that either side has, and the score of each: NaN without a pair of other columns."""
        assert self.measurer.map_column is not None
        margin = self.measurer.margins[self.measurer.map_column]
        true_shares, _ = self.measurer.shares(margin)
        losses = np.zeros(len(true_shares))
        with np.errstate(invalid="ignore", divide="ignore"):
            for gaps in self.state.segment_gaps.values():
                losses += np.minimum(gaps / true_shares, 1)
            scores = 1000 * (1 - losses / len(self.state.segment_gaps))
        levels = np.flatnonzero(margin.any(axis=0))
        return levels, scores[levels]

    def _association(self, marginal: Marginal, side: int) -> float | None:
        """Return Pearson's r of a pair of numeric columns, and Cramér's V of any other pair."""
        if len(marginal) != 2:
            return None
        first, second = marginal
        if self.columns[first].is_numeric and self.columns[second].is_numeric:
            correlation = self.correlations[side, first, second]
            return None if np.isnan(correlation) else float(correlation)
        freedom = min(np.count_nonzero(self.measurer.margins[column][side]) for column in marginal) - 1
        if freedom <= 0:
            return None
        # χ² / n = Σ n_ij² / (n_i n_j) − 1, in which empty cells have no part.
        phi_squared = self.state.sums[marginal].squares[side] - 1
        return float(np.sqrt(np.clip(phi_squared / freedom, 0, 1)))
