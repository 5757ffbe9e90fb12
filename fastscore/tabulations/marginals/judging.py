"""All that is worked out for one batch: its comparisons, what it gives away, and what is wrong with it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastscore.core.notices import Notice
from fastscore.kernels.jit import Floats
from fastscore.tables.source import HOLDOUT, RELEASE, TRUTH
from fastscore.tabulations.marginals.comparing import Comparer, Comparison, Figures, under
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.disclosure.nearest import NearestDistances, NearestFinder
from fastscore.tabulations.marginals.disclosure.secrets import measure_secret
from fastscore.tabulations.marginals.findings import copying, faults
from fastscore.tabulations.marginals.findings.copying import Honest
from fastscore.tabulations.marginals.findings.finding import Finding, counts_by_group
from fastscore.tabulations.marginals.held import HeldRecords, Owner
from fastscore.tabulations.marginals.request import MarginalsRequest


class Judgement(NamedTuple):
    """What is known of the groups of one batch."""

    comparison: Comparison
    nearest: NearestDistances | None
    findings: list[Finding]
    figures: Figures


class _Baseline(NamedTuple):
    """What the holdout shows when it is judged as a release."""

    figures: Figures
    records: Floats  # [group]
    honest: Honest


@dataclass
class BatchJudge:
    """Judges the batches of one run, and keeps the warnings that come up."""

    request: MarginalsRequest
    comparer: Comparer
    listed: list[Marginal]
    warnings: list[Notice] = field(default_factory=list)
    holdout_faults: set[str] = field(default_factory=set)  # The columns and pairs in which it differs from the truth.
    holdout_margins: dict[int, Floats] = field(default_factory=dict)  # By column, its and the truth's [side, level].
    _baselines: dict[Owner, _Baseline] = field(default_factory=dict)  # A holdout may serve several batches.

    def judge(self, records: HeldRecords) -> Judgement:
        """Judge the release's records of one batch."""
        design, layout = self.request.disclosure, self.comparer.layout
        workspace, status = self.comparer.workspace, self.comparer.status
        comparison = self._compare(records, RELEASE, self.listed)
        figures, honest = comparison.figures(), Honest.unknown(records.groups)
        holdout_records = honest.records
        if design.holdout is not None:
            of_holdout, holdout_records, honest = self._baseline(records)
            figures |= {("holdout", *path): by_group for path, by_group in of_holdout.items()}
        copies = copying.exact_copies(comparison, honest)

        nearest = None
        if design.nearest:
            finder = NearestFinder(comparison.marginals, records.by_record(), workspace, status)
            nearest = finder.find(design.nearest, self.request.design.seed)
            figures |= under(("nearest",), nearest.figures(comparison.records[:, TRUTH], holdout_records))
            copies += copying.near_copies(comparison, nearest)
            copies += copying.closer_than_the_holdout(comparison, nearest, honest)
        copies += copying.too_good(comparison, copies)
        for secret in layout.secrets:
            status.begin("Matching known values")
            of_secret = measure_secret(layout.known, secret, records.by_record(), workspace)
            figures |= under(("disclosure", secret.name), of_secret)
            copies += copying.disclosure(comparison, secret.name, of_secret, honest)

        found = faults.find(comparison)
        return Judgement(comparison, nearest, found + copies, figures | _counts(found, copies, records.groups))

    def _compare(self, records: HeldRecords, side: int, listed: list[Marginal]) -> Comparison:
        if self.comparer.status.stage != "Counting":
            self.comparer.status.begin("Counting")
        comparison = self.comparer.compare(records, side, listed)
        if comparison.people and comparison.people.has_unplaced:
            text = (
                "Some records have a blank for --user, or no number or date for --order. They were left out of the "
                "figures about people that need those, and are in all the others."
            )
            self.warnings.append(Notice("unplaced-records", text))
        return comparison

    def _baseline(self, records: HeldRecords) -> _Baseline:
        label = records.labels[HOLDOUT]
        if label not in self._baselines:
            self._baselines[label] = self._judge_holdout(records)
        return self._baselines[label]

    def _judge_holdout(self, records: HeldRecords) -> _Baseline:
        comparison = self._compare(records, HOLDOUT, [])
        found, copies = faults.find(comparison), copying.exact_copies(comparison, Honest.unknown(records.groups))
        copies += copying.too_good(comparison, copies)
        if copies:
            text = (
                "The holdout has more of the truth's records than chance would give it, so it is no honest baseline. "
                "Split the real records first, and give the synthesizer only the truth."
            )
            self.warnings.append(Notice("holdout-in-truth", text))
        self.holdout_faults |= {finding.columns for finding in found}
        for column, counts in enumerate(comparison.marginals.measurer.margins):
            self.holdout_margins[column] = self.holdout_margins.get(column, 0) + counts.sum(axis=0).T

        holdout_records = np.where(comparison.records[:, 1] > 0, comparison.records[:, 1], np.nan)
        is_fit = counts_by_group(found + copies, records.groups) == 0
        shown = (holdout_records, comparison.chance.sizes[:, 1], copying.copied_shares(comparison))
        honest = Honest(*np.where(is_fit, shown, np.nan))
        figures = comparison.figures() | _counts(found, copies, records.groups)
        defined = {path: np.where(np.isnan(holdout_records), np.nan, by_group) for path, by_group in figures.items()}
        return _Baseline(defined, holdout_records, honest)


def _counts(found: list[Finding], copies: list[Finding], groups: int) -> Figures:
    return {
        ("findings",): counts_by_group(found + copies, groups),
        ("copying_findings",): counts_by_group(copies, groups),
    }
