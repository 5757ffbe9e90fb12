"""Comparing one batch of a release, or of a holdout, with its truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastscore.core.errors import InputError
from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tables.source import RELEASE, TRUTH
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.correlations import correlations
from fastscore.tabulations.marginals.counting import MarginalCounter
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.disclosure.copies import Copies, count_copies
from fastscore.tabulations.marginals.figures import MeasuredMarginals, ratio
from fastscore.tabulations.marginals.findings.chance import Chance
from fastscore.tabulations.marginals.held import HeldRecords, SumsBySide
from fastscore.tabulations.marginals.impossible import count_impossible
from fastscore.tabulations.marginals.lines import Lines
from fastscore.tabulations.marginals.measuring import MarginalMeasurer, headline_marginals
from fastscore.tabulations.marginals.people import People, measure_people
from fastscore.tabulations.marginals.records import RecordLayout
from fastscore.tabulations.marginals.spreads import Spread, spread_of_amounts, spread_of_codes
from fastscore.tabulations.marginals.unpacking import Unpacker

Figures = dict[tuple[str, ...], Floats]  # Each is [group], under its path in the summary.


@dataclass(frozen=True)
class Comparison:
    """All that two sides show of each other, in each group of a batch."""

    marginals: MeasuredMarginals
    copies: Copies
    impossible: Floats  # [group]: the release's records in an impossible cell.
    people: People | None
    chance: Chance
    records: Floats  # [group, side]: as `totals`, but with a line that has a survey weight as one record.
    copies_by_record: Copies  # Likewise.

    @property
    def totals(self) -> Floats:
        """Each side's records, as [group, side]."""
        return self.marginals.measurer.totals

    def figures(self) -> Figures:
        """Return the figures of the summary."""
        truth_totals, release_totals = self.totals.T
        spreads = self.marginals.spreads.values()
        undefined = np.full(len(self.totals), np.nan)
        by_name = self.marginals.headlines() | {
            "truth_unique": self.copies.truth_unique,
            "unique_matches": self.copies.unique_matches,
            "new_record_share": ratio(self.copies.new_records, release_totals).clip(max=1),
            "truth_records": truth_totals,
            "release_records": release_totals,
            "impossible_share": ratio(self.impossible, release_totals).clip(max=1),
            "worst_ks": np.fmax.reduce([undefined, *(spread.ks for spread in spreads)]),
            "worst_wasserstein": np.fmax.reduce([undefined, *(spread.wasserstein for spread in spreads)]),
        }
        return under((), by_name) | under(("users",), self.people.figures() if self.people else {})


def under(path: tuple[str, ...], by_name: dict[str, Floats]) -> Figures:
    """Put some figures into a section of the summary."""
    return {(*path, name): by_group for name, by_group in by_name.items()}


def wanted_marginals(columns: Sequence[BinnedColumn], listed: Sequence[Marginal]) -> list[Marginal]:
    """Return the marginals that are listed, and those that other figures need."""
    singles: list[Marginal] = [(place,) for place in range(len(columns))]
    pairs, by_map = headline_marginals(columns)
    return list(dict.fromkeys([*listed, *singles, *pairs, *by_map]))


@dataclass(frozen=True)
class Comparer:
    """Compares the batches of one run."""

    layout: RecordLayout
    workspace: Workspace
    status: Status
    groups: int  # In all the batches.

    def compare(self, all_records: HeldRecords, side: int, listed: Sequence[Marginal] = ()) -> Comparison:
        """Compare one side with the truth. Single columns come first, since every cell is measured against those."""
        columns, records = self.layout.scored, all_records.of_sides(TRUTH, side)
        counter = MarginalCounter(columns, records, self.workspace)
        measurer = MarginalMeasurer(columns, counter.margins())
        if not measurer.totals[:, TRUTH].all():
            raise InputError("The truth's counts are all 0, or those of a group are, so there is nothing to compare.")
        state = counter.measure(wanted_marginals(columns, listed), measurer, self.status)
        spreads = self._spreads(records, are_known=self.groups == 1 and side == RELEASE)
        copies = copies_by_record = count_copies(columns, records, self.workspace)
        whole_records, sizes = _sizes_of(records, measurer.totals)
        if records.has_weights:
            copies_by_record = count_copies(columns, records.by_record(), self.workspace)
        people = None
        if self.layout.person_place is not None:
            people = measure_people(self.layout, records.by_record(), self.workspace, self.status)
            # An honest release has as many records for a person as the truth. What a broken one claims must not count.
            people_per_record = people.counts[:, :1] / whole_records[:, :1]
            sizes = np.where(people_per_record > 0, np.minimum(sizes, whole_records * people_per_record), sizes)
        return Comparison(
            marginals=MeasuredMarginals(columns, measurer, state, correlations(columns, records), spreads),
            copies=copies,
            impossible=count_impossible(state.impossible, columns, records),
            people=people,
            chance=Chance(sizes, self.groups),
            records=whole_records,
            copies_by_record=copies_by_record,
        )

    def _spreads(self, records: HeldRecords, *, are_known: bool) -> dict[int, Spread]:
        """Return the spread of each numeric column. Those of all the records `are_known` since their bins were set."""
        numeric = {place: column for place, column in enumerate(self.layout.scored) if column.is_numeric}
        if are_known:
            return {place: column.spread for place, column in numeric.items() if column.spread}
        coded = {place: column.unbinned for place, column in numeric.items() if not column.is_held_as_amounts}
        counter = MarginalCounter(list(coded.values()), records, self.workspace)
        counts = dict(zip(coded, zip(counter.margins(), counter.line_margins(), strict=True), strict=True))
        spreads = {}
        for place, column in numeric.items():
            if place in coded:
                spreads[place] = spread_of_codes(coded[place].labels.to_numpy(), *counts[place])
            else:
                spreads[place] = spread_of_amounts(column.place, records, self.workspace)
        return spreads


def _sizes_of(records: HeldRecords, totals: Floats) -> tuple[Floats, Floats]:
    """Count the whole records [group, side], and as many independent ones as would vary as much.

    Under survey weights, the second is Kish's effective size: (Σ w)² / Σ w².
    """
    if not records.has_weights:
        return totals, totals
    is_surveyed = [label.side in records.surveyed_sides for label in records.labels]
    effective_sizes = np.nan_to_num(ratio(totals**2, _sum_of_weights(records, power=2)))
    return _sum_of_weights(records.by_record(), power=1), np.where(is_surveyed, effective_sizes, totals)


def _sum_of_weights(records: HeldRecords, power: int) -> Floats:
    unpack, groups = Unpacker([], records), records.groups

    def add_up(side: int, share: Iterator[Lines]) -> SumsBySide:
        sums = np.zeros(groups)
        for unpacked in unpack.in_parts(share):
            sums += np.bincount(unpacked.groups, unpacked.weights**power, groups)
        return SumsBySide({side: sums})

    return np.stack(records.merged(SumsBySide, add_up).both(groups), axis=1)
