"""How near the release's records are to true ones, beside how near true records are to each other."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tables.source import HOLDOUT, RELEASE, TRUTH
from fastscore.tabulations.marginals.disclosure.drawing import draw
from fastscore.tabulations.marginals.disclosure.searching import Searcher
from fastscore.tabulations.marginals.figures import MeasuredMarginals, ratio
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import Lines

SAME_DISTANCE = 1e-6  # Distances that are this close are equal.
BYTES_PER_DRAWN_VALUE = 48
PERCENTILES = np.arange(101)


@dataclass(frozen=True)
class NearestDistances:
    """The distances [group, drawn record] to the nearest record of a table, with NaN where there is none."""

    release_to_truth: Floats
    truth_to_truth: Floats
    release_to_holdout: Floats

    @cached_property
    def release_curve(self) -> Floats:
        """The PERCENTILES [group, percentile] of the release's distances."""
        return _percentiles(self.release_to_truth)

    @cached_property
    def truth_curve(self) -> Floats:
        """Those of the truth's."""
        return _percentiles(self.truth_to_truth)

    @cached_property
    def drawn(self) -> Floats:
        """How many distances [group, side] there are."""
        return np.stack([_count(self.truth_to_truth), _count(self.release_to_truth)], axis=1)

    def close_shares(self, percentile: int) -> Floats:
        """Return the share [group, side] that is no further away than one percentile of the truth's distances."""
        limits = self.truth_curve[:, percentile, None] + SAME_DISTANCE
        close = [(distances <= limits).sum(axis=1) for distances in (self.truth_to_truth, self.release_to_truth)]
        return np.where(np.isnan(limits), np.nan, ratio(np.stack(close, axis=1), self.drawn))

    @cached_property
    def closer_share(self) -> Floats:
        """The share [group] of the release that is nearer to the truth than to the holdout. A tie counts half."""
        leads = self.release_to_holdout - self.release_to_truth
        closer = (leads > SAME_DISTANCE).sum(axis=1) + (abs(leads) <= SAME_DISTANCE).sum(axis=1) / 2
        return ratio(closer, _count(leads))

    def figures(self, true_totals: Floats, holdout_totals: Floats) -> dict[str, Floats]:
        """Return the figures [group] of the summary. Without a holdout, its totals are NaN."""
        truth_close_share, close_share = self.close_shares(5).T
        return {
            "median": self.release_curve[:, 50],
            "p05": self.release_curve[:, 5],
            "truth_median": self.truth_curve[:, 50],
            "truth_p05": self.truth_curve[:, 5],
            "close_share": close_share,
            "truth_close_share": truth_close_share,
            "closer_share": self.closer_share,
            "expected_closer_share": true_totals / (true_totals + holdout_totals),
        }


class NearestFinder:
    """Draws records of one batch, and searches for their nearest."""

    def __init__(self, measured: MeasuredMarginals, records: HeldRecords, workspace: Workspace, status: Status) -> None:
        self._columns = measured.columns
        self._records = records
        self._workspace = workspace
        self._status = status
        ranges = [np.ones(records.groups) for _ in self._columns]
        for place, spread in measured.spreads.items():
            with np.errstate(over="ignore"):
                ranges[place] = (spread.greatest - spread.least)[:, TRUTH]
        self._searcher = Searcher(self._columns, ranges, records)

    def find(self, most: int, seed: int) -> NearestDistances:
        """Measure the distances of at most so many records of each side and group."""
        self._status.begin("Drawing records")
        of_truth, of_release = (
            draw(most, 2 * seed + side, self._columns, self._records.of_sides(side), self._workspace)
            for side in (TRUTH, RELEASE)
        )
        to_truth = self._search(of_release, TRUTH, "Searching the truth")
        within_truth = self._search(of_truth, TRUTH, "Searching within the truth", has_queries=True)
        to_holdout = np.full(to_truth.shape, np.nan)
        if len(self._records.labels) > HOLDOUT:
            to_holdout = self._search(of_release, HOLDOUT, "Searching the holdout")
        return NearestDistances(to_truth, within_truth, to_holdout)

    def _search(self, drawn: Lines | None, side: int, stage: str, *, has_queries: bool = False) -> Floats:
        groups = self._records.groups
        if drawn is None:
            return np.full((groups, 1), np.nan)
        self._status.begin(stage)
        searched = self._records.of_sides(side)
        distances = self._searcher.distances(drawn, searched, self._workspace, self._status, has_queries=has_queries)
        starts = self._searcher.unpack(drawn).groups.searchsorted(np.arange(groups + 1))
        by_group = np.full((groups, np.diff(starts).max()), np.nan)
        for group, (start, end) in enumerate(pairwise(starts)):
            by_group[group, : end - start] = distances[start:end]
        return by_group


def _count(distances: Floats) -> Floats:
    return np.asarray(np.count_nonzero(~np.isnan(distances), axis=1), float)


def _percentiles(distances: Floats) -> Floats:
    """Interpolate as NumPy does. Its own `nanpercentile` loops over the groups, and warns of an empty one."""
    rising = np.sort(distances, axis=1)
    places = (_count(distances)[:, None] - 1).clip(0) * PERCENTILES / 100
    below, above = (
        np.take_along_axis(rising, ends.astype(int), axis=1) for ends in (np.floor(places), np.ceil(places))
    )
    return np.asarray(below + (above - below) * (places % 1))
