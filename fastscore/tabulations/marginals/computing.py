"""`marginals`: two tables of records in, how alike they are out."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from fastscore.core.keywords import TableLike
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.guards.reviewing import review
from fastscore.results.computed import Computed, heading
from fastscore.results.parts import Part
from fastscore.tabulations.marginals import column_tables, pooling
from fastscore.tabulations.marginals import tables as marginal_tables
from fastscore.tabulations.marginals.batches import Batch
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.comparing import Comparer, Figures, wanted_marginals
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.disclosure.nearest import BYTES_PER_DRAWN_VALUE
from fastscore.tabulations.marginals.findings.finding import findings_table
from fastscore.tabulations.marginals.judging import BatchJudge, Judgement
from fastscore.tabulations.marginals.kind import KIND
from fastscore.tabulations.marginals.measuring import bytes_per_group
from fastscore.tabulations.marginals.records import Records
from fastscore.tabulations.marginals.request import MarginalsRequest
from fastscore.tabulations.marginals.result import MarginalsSummary
from fastscore.tabulations.marginals.watching import evidence_of, review_holdout, weights_taken_for_records
from fastscore.tabulations.opening import open_sides
from fastscore.tabulations.writing import GroupWriter

LEAST_BATCH_BYTES, MOST_BATCH_BYTES = 20_000_000, 64_000_000  # Smaller batches cost more to handle than to count.


def compute(request: MarginalsRequest, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Compare the records of a truth and a release, into the site's store of parts."""
    if request.disclosure.holdout is not None:
        tables = [*tables, cast(TableLike, request.disclosure.holdout)]
    records = Records(open_sides(tables, request.reading, site, allows_gaps=True), request, site)
    layout = records.read(status)
    columns, groups = layout.scored, records.reader.groups()
    group_count = groups.labels.height
    listed = request.design.marginals(len(columns))
    writer = GroupWriter(site.store, groups, CATALOGUE, request.output, request.design.map_keys)
    judge = BatchJudge(request, Comparer(layout, site.workspace, status, group_count), listed)

    batch_bytes = min(max(site.workspace.resources.memory // 16, LEAST_BATCH_BYTES), MOST_BATCH_BYTES)
    drawn_values = min(request.disclosure.nearest or 0, max(records.lines)) * len(columns)
    group_bytes = (
        bytes_per_group(columns, len(wanted_marginals(columns, listed))) + BYTES_PER_DRAWN_VALUE * drawn_values
    )
    parts, samples = [], []
    figures: Figures = {}  # Of all the groups.
    truths = np.empty(group_count, np.int64)  # [group]
    margins = [np.zeros((2, column.size)) for column in columns]  # Of all the groups together.
    for batch in records.hand_over(groups.labels, most_groups=max(batch_bytes // group_bytes, 1)):
        judgement = judge.judge(batch.records)
        parts += _write(judgement, batch, listed, writer, keys_as_text=request.output.keys_as_text)
        for path, by_place in judgement.figures.items():
            figures.setdefault(path, np.empty(group_count))[batch.numbers] = by_place[batch.places]
        measured = judgement.comparison.marginals
        samples.append(measured.samples[batch.places])
        truths[batch.numbers] = batch.truths
        for column, margin in enumerate(measured.measurer.margins):
            margins[column] += margin[batch.places].sum(axis=0).T

    warnings = [*records.warnings, *dict.fromkeys(judge.warnings), *weights_taken_for_records(records, request)]
    warnings += review(evidence_of(records, columns, margins, KIND.keywords))
    if judge.holdout_margins:
        warnings += review_holdout(records, columns, list(judge.holdout_margins.values()), judge.holdout_faults)
    labelled_figures = zip(writer.group_labels(), pooling.by_group(figures), strict=False)
    summary = {
        **heading(request.recorded(), [*writer.by_keys, *writer.map_keys], warnings),
        "command": "marginals",
        **pooling.pooled(figures, truths),
        "columns": {column.name: column.kind for column in columns},
        "scales": {column.name: column.scale for column in columns if column.scale},
        "samples": pooling.pooled_samples(np.concatenate(samples)),
        "groups": [{"by": by, **of_group} for by, of_group in labelled_figures],
    }
    return Computed(cast(MarginalsSummary, summary), parts)


def _write(
    judgement: Judgement, batch: Batch, listed: list[Marginal], writer: GroupWriter, *, keys_as_text: bool
) -> list[Part]:
    """Write a batch's lines of each table that is kept."""
    measured, places = judgement.comparison.marginals, batch.places
    makers = {
        "by_marginal": partial(marginal_tables.by_marginal, measured, places, listed),
        "worst_cells": partial(marginal_tables.worst_cells, measured, places, listed),
        "impossible": partial(marginal_tables.impossible, measured, places),
        "by_column": partial(column_tables.by_column, judgement.comparison, places),
        "distributions": partial(column_tables.distributions, measured, places),
        "findings": partial(findings_table, judgement.findings, places),
    }
    if judgement.nearest:
        makers["distances"] = partial(column_tables.distances, judgement.nearest, places)
    if writer.map_keys:
        names = [key["stored_name"] for key in writer.map_keys]
        makers["by_map"] = partial(marginal_tables.by_map, measured, places, names, keys_as_text=keys_as_text)
    parts = []
    for table, make_lines in makers.items():
        if writer.keeps(table):
            lines = make_lines()
            labelled = writer.labelled(lines.frame, batch.numbers[lines.groups].astype(np.int32))
            parts.append(writer.write_labelled(table, labelled))
    return parts
