"""All that is worked out for one batch: its comparisons, what it gives away, and what is wrong with it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastscore.core.notices import Notice
from fastscore.tables.source import HOLDOUT, RELEASE, TRUTH
from fastscore.tabulations.marginals.comparing import Comparer, Comparison, Figures, under
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.disclosure.nearest import NearestDistances, NearestFinder
from fastscore.tabulations.marginals.disclosure.secrets import measure_secret
from fastscore.tabulations.marginals.findings import copying, faults
from fastscore.tabulations.marginals.findings.finding import Finding, beyond_baseline, counts_by_group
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
    findings: list[Finding]  # These are the doing of the data, and of no synthesizer.
    totals: np.ndarray  # [group]
    independent: np.ndarray  # [group]


@dataclass
class BatchJudge:
    """Judges the batches of one run, and keeps the warnings that come up."""

    request: MarginalsRequest
    comparer: Comparer
    listed: list[Marginal]
    warnings: list[Notice] = field(default_factory=list)
    _baselines: dict[Owner, _Baseline] = field(default_factory=dict)  # A holdout may serve several batches.

    def judge(self, records: HeldRecords) -> Judgement:
        """Judge the release's records of one batch."""
        design, layout = self.request.disclosure, self.comparer.layout
        comparison = self._compare(records, RELEASE, self.listed)
        figures = comparison.figures()
        findings = faults.find(comparison)
        undefined = np.full(records.groups, np.nan)
        baseline = _Baseline({}, [], totals=undefined, independent=undefined)
        if design.holdout is not None:
            baseline = self._baseline(records)
        findings = beyond_baseline(findings, baseline.findings) + copying.exact_copies(comparison)

        nearest = None
        if design.nearest:
            finder = NearestFinder(comparison.marginals, records, self.comparer.workspace, self.comparer.status)
            nearest = finder.find(design.nearest, self.request.design.seed)
            of_nearest = nearest.figures(comparison.totals[:, TRUTH], baseline.totals)
            figures |= under(("nearest",), of_nearest)
            findings += copying.near_copies(comparison, nearest, of_nearest, baseline.independent)
        else:
            findings += copying.too_good(comparison, findings)
        for secret in layout.secrets:
            self.comparer.status.begin("Matching known values")
            of_secret = measure_secret(layout.known, secret, records, self.comparer.workspace)
            figures |= under(("disclosure", secret.name), of_secret)
            findings += copying.disclosure(comparison, secret.name, of_secret, baseline.independent)

        figures["findings",] = counts_by_group(findings, records.groups)
        figures |= {("holdout", *path): by_group for path, by_group in baseline.figures.items()}
        return Judgement(comparison, nearest, findings, figures)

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
            comparison = self._compare(records, HOLDOUT, [])
            findings, copies = faults.find(comparison), copying.exact_copies(comparison)
            copies += copying.too_good(comparison, copies)
            if copies:
                text = (
                    "The holdout has more of the truth's records than chance would give it, so it is no honest "
                    "baseline. Split the real records first, and give the synthesizer only the truth."
                )
                self.warnings.append(Notice("holdout-in-truth", text))
            if findings:
                text = (
                    "The holdout differs from the truth by more than chance. A fault of the release is not listed if "
                    "the holdout has it too, at half its size or more. Split the real records at random."
                )
                self.warnings.append(Notice("holdout-differs", text))
            figures = comparison.figures() | {("findings",): counts_by_group(findings + copies, records.groups)}
            self._baselines[label] = _Baseline(figures, findings, comparison.totals[:, 1], comparison.independent[:, 1])
        return self._baselines[label]
