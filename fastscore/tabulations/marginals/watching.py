"""The evidence of `marginals`, which its single columns hold."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fastscore.guards.evidence import Evidence, Extreme, Largest, Overlap
from fastscore.kernels.jit import Floats
from fastscore.tables.near_misses import all_amounts
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.records import Records


def evidence_of(
    records: Records, columns: Sequence[BinnedColumn], margins: Sequence[Floats], keywords: Collection[str]
) -> Evidence:
    """Gather what the guards read. `margins` has the counts [side, level] of each column, summed over the groups."""
    variables = records.reader.variables
    totals = margins[0].sum(axis=1)
    evidence = Evidence(variables.inputs, variables.tables, keywords, keeps_unmatched=True, totals=tuple(totals))
    # A weight of 100 may be one person, so chance is judged by no more records than there are lines.
    lines = np.array(records.lines)
    records_per_count = np.minimum(lines / np.maximum(totals, 1e-300), 1)[:, None]
    for column, counts in zip(columns, margins, strict=True):
        evidence.overlaps.append((column.name, _overlap(column, counts * records_per_count)))
        for side in range(2):
            if column.is_numeric:
                evidence.quantities += variables.by_side[side][column.name].needs
            else:
                evidence.largest.append(Largest.among(side, column.name, column.labels, counts[side]))
        if column.scale == "numbers":
            evidence.extremes += [Extreme(side, value, column.name) for side, value in column.extremes]
        if column.has_many_numbers:
            evidence.numbers_as_levels.append(column.name)
    return evidence


def _overlap(column: BinnedColumn, counts: Floats) -> Overlap:
    """Tell how far the two sides have the same levels of a column, from its counts [side, level]."""
    labels = column.labels
    if column.cut:  # Bins are made to measure how amounts differ, so they all count as one value here.
        bins = len(column.cut.edges) + 1
        counts = np.add.reduceat(counts, [0, *range(bins, len(labels))], axis=1)
        labels = pl.concat([pl.Series([all_amounts(column.scale or "numbers")]), labels[bins:]])
    return Overlap.of(labels.alias(column.name).to_frame(), *counts)
