"""The evidence of `marginals`, which its single columns hold."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Extreme, Largest, Overlap
from fastscore.guards.meeting import values_that_fail_to_meet
from fastscore.kernels.jit import Floats
from fastscore.tables.near_misses import all_amounts
from fastscore.tables.source import HOLDOUT, TRUTH
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.records import Records
from fastscore.tabulations.marginals.request import MarginalsRequest


def evidence_of(
    records: Records, columns: Sequence[BinnedColumn], margins: Sequence[Floats], keywords: Collection[str]
) -> Evidence:
    """Gather what the guards read. `margins` has the counts [side, level] of each column, summed over the groups."""
    variables = records.reader.variables
    totals = margins[0].sum(axis=1)
    evidence = Evidence(variables.inputs, variables.tables, keywords, keeps_unmatched=True, totals=tuple(totals))
    evidence.overlaps = _overlaps(columns, margins, records.lines[:2])
    for column, counts in zip(columns, margins, strict=True):
        for side in range(2):
            if column.is_numeric:
                evidence.quantities += variables.by_side[side][column.name].needs
            else:
                evidence.largest.append(Largest.among(side, column.name, column.labels, counts[side]))
            if column.scale == "numbers" and column.spread and column.spread.weights[0, side]:
                ends = (column.spread.least[0, side], column.spread.greatest[0, side])
                evidence.extremes += [Extreme(side, float(end), column.name) for end in ends]
        if column.has_many_numbers:
            evidence.numbers_as_levels.append(column.name)
    return evidence


def review_holdout(
    records: Records, columns: Sequence[BinnedColumn], margins: Sequence[Floats], faults: Collection[str]
) -> Iterator[Notice]:
    """Warn of a holdout that is spelt otherwise than the truth, or that has `faults` in some columns or pairs."""
    evidence = Evidence(records.reader.variables.inputs, tables=(), keywords=(), side_names=("truth", "holdout"))
    evidence.overlaps = _overlaps(columns, margins, [records.lines[TRUTH], records.lines[HOLDOUT]])
    yield from values_that_fail_to_meet(evidence)
    if faults:
        named = sorted(filter(None, faults), key=lambda name: ("+" in name, name))
        text = (
            f"The holdout differs from the truth by more than chance, in {first_few(named, 4) or 'its records'}. Its "
            "figures are a poor baseline, and no finding rests on them. Split the real records at random, and save "
            "both parts alike."
        )
        yield Notice("holdout-differs", text)


def _overlaps(
    columns: Sequence[BinnedColumn], margins: Sequence[Floats], lines: Sequence[int]
) -> list[tuple[str, Overlap]]:
    # A weight of 100 may be one person, so chance is judged by no more records than there are lines.
    records_per_count = np.minimum(lines / np.maximum(margins[0].sum(axis=1), 1e-300), 1)[:, None]
    pairs = zip(columns, margins, strict=True)
    return [(column.name, _overlap(column, counts * records_per_count)) for column, counts in pairs]


def weights_taken_for_records(records: Records, request: MarginalsRequest) -> Iterator[Notice]:
    """Say that the figures about single records have taken a column for survey weights, since it could be counts."""
    design = request.disclosure
    if records.survey_weights and (design.nearest or design.secret or design.user):
        text = (
            f"{quoted(min(records.survey_weights.values()))} was taken for a survey weight, so each line is one record "
            "in the figures about near copies, secrets and people. If it counts equal records, call it count."
        )
        yield Notice("weighted-records", text)


def _overlap(column: BinnedColumn, counts: Floats) -> Overlap:
    """Tell how far the two sides have the same levels of a column, from its counts [side, level]."""
    labels = column.labels
    if column.cut:  # Bins are made to measure how amounts differ, so they all count as one value here.
        bins = len(column.cut.edges) + 1
        counts = np.add.reduceat(counts, [0, *range(bins, len(labels))], axis=1)
        labels = pl.concat([pl.Series([all_amounts(column.scale or "numbers")]), labels[bins:]])
    return Overlap.of(labels.alias(column.name).to_frame(), *counts)
