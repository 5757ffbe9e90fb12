"""`marginals`: two tables of records in, how alike their marginals are out."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.guards.reviewing import review
from fastscore.results.computed import Computed, heading
from fastscore.results.parts import Part
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals import tables as result_tables
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.copies import count_copies
from fastscore.tabulations.marginals.correlations import correlations
from fastscore.tabulations.marginals.counting import MarginalCounter
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.figures import MeasuredGroup
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.kind import KIND
from fastscore.tabulations.marginals.measuring import MarginalMeasurer, MarginalsState
from fastscore.tabulations.marginals.pooling import pooled_figures, pooled_samples
from fastscore.tabulations.marginals.records import Records
from fastscore.tabulations.marginals.request import MarginalsRequest
from fastscore.tabulations.marginals.result import MarginalsSummary
from fastscore.tabulations.marginals.settling import with_distances_in
from fastscore.tabulations.marginals.watching import evidence_of
from fastscore.tabulations.opening import open_sides
from fastscore.tabulations.writing import GroupWriter


def compute(request: MarginalsRequest, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Compare the marginals of a truth and a release, into the site's store of parts."""
    records = Records(open_sides(tables, request.reading, site), request, site)
    columns = records.read(status)
    groups = records.reader.groups()
    listed = request.design.marginals(len(columns))
    writer = GroupWriter(site.store, groups, CATALOGUE, request.output, request.design.map_keys)

    status.begin("Counting")
    parts, figures, samples, truths = [], [], [], []
    margins = [np.zeros((2, len(column.labels))) for column in columns]  # Of all the groups together.
    keys_by_group = groups.labels.to_dicts() if groups.keys else [{}]
    for number, keys in enumerate(keys_by_group):
        held = records.of_group(keys)
        in_group = with_distances_in(held, columns, site.workspace) if len(keys_by_group) > 1 else columns
        group = _measure(in_group, held, listed, site.workspace, status)
        parts += _write(group, number, listed, writer, keys_as_text=request.output.keys_as_text)
        figures.append(group.figures())
        samples.append(group.samples())
        truths.append(held.labels[0])
        for column, margin in enumerate(group.measurer.margins):
            margins[column] += margin

    warnings = [*records.warnings, *review(evidence_of(records, columns, margins, KIND.keywords))]
    summary: MarginalsSummary = {
        **heading(request.recorded(), [*writer.by_keys, *writer.map_keys], warnings),
        "command": "marginals",
        **pooled_figures(figures, truths),
        "columns": {column.name: "numeric" if column.is_numeric else "categorical" for column in columns},
        "samples": pooled_samples(samples),
        "groups": [{"by": by, **of_group} for by, of_group in zip(writer.group_labels(), figures, strict=False)],
    }
    return Computed(summary, parts)


def _measure(
    columns: list[BinnedColumn], records: HeldRecords, listed: list[Marginal], workspace: Workspace, status: Status
) -> MeasuredGroup:
    """Measure one group: its single columns first, since every other cell is measured against those."""
    counter = MarginalCounter(columns, records, workspace)
    map_column = next((place for place, column in enumerate(columns) if column.segments is not None), None)
    measurer = MarginalMeasurer(counter.margins(), map_column)
    if not measurer.totals[0]:
        raise InputError("The truth's counts are all 0, or those of a group are, so there is nothing to compare.")
    wanted = list(dict.fromkeys([*listed, *measurer.pairs, *measurer.by_map]))
    return MeasuredGroup(
        columns=columns,
        measurer=measurer,
        state=counter.count(wanted, MarginalsState, measurer.measure, status),
        copies=count_copies(columns, records, workspace),
        correlations=correlations(columns, records),
    )


def _write(
    group: MeasuredGroup, number: int, listed: list[Marginal], writer: GroupWriter, *, keys_as_text: bool
) -> list[Part]:
    """Write a group's lines of each table."""
    parts = writer.write("by_marginal", number, partial(result_tables.by_marginal, group, listed))
    parts += writer.write("worst_cells", number, partial(result_tables.worst_cells, group, listed))
    if writer.map_keys:
        names = [key["stored_name"] for key in writer.map_keys]
        parts += writer.write("by_map", number, partial(result_tables.by_map, group, names, keys_as_text=keys_as_text))
    return parts
