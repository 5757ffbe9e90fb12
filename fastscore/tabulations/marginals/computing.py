"""`marginals`: two tables of records in, how alike their marginals are out."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Floats
from fastscore.results.computed import Computed, heading
from fastscore.results.parts import Part
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals import tables as result_tables
from fastscore.tabulations.marginals.batches import Batch
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.copies import count_copies
from fastscore.tabulations.marginals.correlations import correlations
from fastscore.tabulations.marginals.counting import MarginalCounter
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.figures import MeasuredBatch
from fastscore.tabulations.marginals.kind import KIND
from fastscore.tabulations.marginals.measuring import MarginalMeasurer, bytes_per_group, headline_marginals
from fastscore.tabulations.marginals.pooling import pooled_figures, pooled_samples
from fastscore.tabulations.marginals.records import Records
from fastscore.tabulations.marginals.request import MarginalsRequest
from fastscore.tabulations.marginals.result import MarginalFigures, MarginalsSummary
from fastscore.tabulations.marginals.sorting import distances_of_amounts, distances_of_codes
from fastscore.tabulations.marginals.watching import evidence_of
from fastscore.tabulations.opening import open_sides
from fastscore.tabulations.writing import GroupWriter

LEAST_BATCH_BYTES, MOST_BATCH_BYTES = 20_000_000, 64_000_000  # Smaller batches cost more to handle than to count.


def compute(request: MarginalsRequest, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Compare the marginals of a truth and a release, into the site's store of parts."""
    workspace = site.workspace
    records = Records(open_sides(tables, request.reading, site), request, site)
    columns = records.read(status)
    groups = records.reader.groups()
    listed = request.design.marginals(len(columns))
    pairs, by_map = headline_marginals(columns)
    wanted = list(dict.fromkeys([*listed, *pairs, *by_map]))
    writer = GroupWriter(site.store, groups, CATALOGUE, request.output, request.design.map_keys)

    status.begin("Counting")
    batch_bytes = min(max(workspace.resources.memory // 16, LEAST_BATCH_BYTES), MOST_BATCH_BYTES)
    most_groups = max(batch_bytes // bytes_per_group(columns, len(wanted)), 1)
    parts, samples = [], []
    figures_by_group: dict[int, MarginalFigures] = {}
    truths = np.empty(groups.labels.height, np.int64)  # [group]
    margins = [np.zeros((2, column.size)) for column in columns]  # Of all the groups together.
    for batch in records.hand_over(groups.labels, most_groups):
        measured = _measure(columns, batch, wanted, workspace, status, is_everything=len(truths) == 1)
        parts += _write(measured, batch, listed, writer, keys_as_text=request.output.keys_as_text)
        figures_by_place = measured.figures()
        for number, place in zip(batch.numbers.tolist(), batch.places.tolist(), strict=True):
            figures_by_group[number] = figures_by_place[place]
        samples.append(measured.samples[batch.places])
        truths[batch.numbers] = batch.truths
        for column, margin in enumerate(measured.measurer.margins):
            margins[column] += margin[batch.places].sum(axis=0).T

    figures = [figures_by_group[number] for number in range(len(truths))]
    warnings = [*records.warnings, *review(evidence_of(records, columns, margins, KIND.keywords))]
    summary: MarginalsSummary = {
        **heading(request.recorded(), [*writer.by_keys, *writer.map_keys], warnings),
        "command": "marginals",
        **pooled_figures(figures, truths.tolist()),
        "columns": {column.name: "numeric" if column.is_numeric else "categorical" for column in columns},
        "samples": pooled_samples(np.concatenate(samples)),
        "groups": [{"by": by, **of_group} for by, of_group in zip(writer.group_labels(), figures, strict=False)],
    }
    return Computed(summary, parts)


def _measure(
    columns: list[BinnedColumn],
    batch: Batch,
    wanted: list[Marginal],
    workspace: Workspace,
    status: Status,
    *,
    is_everything: bool,
) -> MeasuredBatch:
    """Measure one batch: its single columns first, since every other cell is measured against those.

    If it `is_everything`, the distances that were found over all the records are its own.
    """
    records = batch.records
    numeric = {place: column for place, column in enumerate(columns) if column.is_numeric}
    coded = [] if is_everything else [place for place, column in numeric.items() if not column.is_held_as_amounts]
    margins = MarginalCounter([*columns, *(columns[place].unbinned for place in coded)], records, workspace).margins()
    unbinned_margins = dict(zip(coded, margins[len(columns) :], strict=True))
    measurer = MarginalMeasurer(columns, margins[: len(columns)])
    if not measurer.totals[:, 0].all():
        raise InputError("The truth's counts are all 0, or those of a group are, so there is nothing to compare.")

    distances: dict[Marginal, Floats] = {}
    for place, column in numeric.items():
        if is_everything:
            distances[place,] = np.array([column.ks])
        elif place in unbinned_margins:
            distances[place,] = distances_of_codes(column, unbinned_margins[place])
        else:
            distances[place,] = distances_of_amounts(column, records, workspace)
    return MeasuredBatch(
        columns=columns,
        measurer=measurer,
        state=MarginalCounter(columns, records, workspace).measure(wanted, measurer, status),
        copies=count_copies(columns, records, workspace),
        correlations=correlations(columns, records),
        distances=distances,
    )


def _write(
    measured: MeasuredBatch, batch: Batch, listed: list[Marginal], writer: GroupWriter, *, keys_as_text: bool
) -> list[Part]:
    """Write a batch's lines of each table that is kept."""
    makers = {
        "by_marginal": partial(result_tables.by_marginal, measured, batch.places, listed),
        "worst_cells": partial(result_tables.worst_cells, measured, batch.places, listed),
    }
    if writer.map_keys:
        names = [key["stored_name"] for key in writer.map_keys]
        makers["by_map"] = partial(result_tables.by_map, measured, batch.places, names, keys_as_text=keys_as_text)
    parts = []
    for table, make_lines in makers.items():
        if writer.keeps(table):
            lines = make_lines()
            labelled = writer.labelled(lines.frame, batch.numbers[lines.groups].astype(np.int32))
            parts.append(writer.write_labelled(table, labelled))
    return parts
