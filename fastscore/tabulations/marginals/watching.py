"""The evidence of `marginals`, which its single columns hold."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence, Extreme, Largest, Overlap
from fastscore.guards.records import is_named_as_a_count
from fastscore.kernels.jit import Floats
from fastscore.tables.near_misses import all_amounts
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
    # A weight of 100 may be one person, so chance is judged by no more records than there are lines.
    lines = np.array(records.lines[:2])
    records_per_count = np.minimum(lines / np.maximum(totals, 1e-300), 1)[:, None]
    for column, counts in zip(columns, margins, strict=True):
        evidence.overlaps.append((column.name, _overlap(column, counts * records_per_count)))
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


def weights_taken_for_records(records: Records, request: MarginalsRequest) -> Iterator[Notice]:
    """Warn of survey weights under the figures about single records, in which a weight of 100 is 100 equal records."""
    design = request.disclosure
    weights = [name for name in records.count_columns if name and not is_named_as_a_count(name)]
    if weights and (design.nearest or design.secret or design.user):
        text = (
            f"The figures about copies, secrets and people take each unit of {quoted(weights[0])} for a record. If it "
            "is a survey weight, they mean little: run those with it in --ignore, and not in --count."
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
