"""`marginals`: two tables of records in, how alike their marginals are out."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Output, Setting
from fastscore.core.status import Status
from fastscore.engine.cells.groups import as_stored
from fastscore.engine.placement import Site
from fastscore.guards.reviewing import review
from fastscore.kernels.jit import Floats
from fastscore.results.computed import Computed, heading
from fastscore.runtime.frames import take
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals import whole_records
from fastscore.tabulations.marginals.binning import Binned
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.counting import Counter
from fastscore.tabulations.marginals.design import Marginal, MarginalsDesign
from fastscore.tabulations.marginals.held import Group
from fastscore.tabulations.marginals.kind import KIND
from fastscore.tabulations.marginals.kinds import in_group
from fastscore.tabulations.marginals.measures import Measurer
from fastscore.tabulations.marginals.records import Records
from fastscore.tabulations.marginals.result import MarginalFigures, MarginalsSummary
from fastscore.tabulations.marginals.watching import evidence_of
from fastscore.tabulations.reading import ReadingRequest, Writer, as_count, open_sides

WORST_OF_EACH_WAY = 6


class _Judged(NamedTuple):
    """What has been found of one release."""

    columns: list[Binned]
    measurer: Measurer
    correlations: Floats
    figures: MarginalFigures


class MarginalsRequest(NamedTuple):
    """All that `marginals` is told."""

    design: MarginalsDesign
    reading: ReadingRequest
    output: Output

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "MarginalsRequest":
        """Sort flat keywords into their sections, and check them."""
        return cls(MarginalsDesign.pick(options), ReadingRequest.pick(options), Output.pick(options))

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records."""
        return self.design.deciding() | self.reading.recorded()


def compute(request: MarginalsRequest, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Compare the marginals of a truth and a release, into the site's store of parts."""
    design, as_text = request.design, request.output.keys_as_text
    records = Records(open_sides(tables, request.reading, site), design, request.reading, site)
    columns = records.read(status)
    groups, listed = records.reader.groups(), design.marginals(len(columns))
    kept = request.output.kept_among(CATALOGUE.tables)
    writer = Writer(site.store, groups, kept, CATALOGUE.column_names, as_text=as_text)
    map_keys = [writer.stored_key("map", name) for name in design.map_keys]
    map_names = [key["stored_name"] for key in map_keys]
    status.begin("Counting")
    figures, samples, true_records = [], [], {}
    margins = [np.zeros((2, len(column.labels))) for column in columns]
    for number, keys in enumerate(groups.labels.to_dicts() if groups.keys else [{}]):
        group = records.group(keys)
        binned = in_group(columns, group, site.workspace) if groups.labels.height > 1 else columns
        found = _judge(binned, group, listed, site.workspace, status)
        writer.write("by_marginal", number, partial(_by_marginal, found, listed))
        writer.write("worst_cells", number, partial(_worst_cells, found, listed))
        if map_keys:
            writer.write("by_map", number, partial(_by_map, found, map_names, as_text))
        figures.append(found.figures)
        samples.append(found.measurer.samples())
        true_records[group.labels[0]] = found.figures["truth_records"]  # One truth may serve many groups.
        margins = [margin + found.measurer.margins[place] for place, margin in enumerate(margins)]
    warnings = [*dict.fromkeys(records.warnings), *review(evidence_of(records, columns, margins, KIND.keywords))]
    summary: MarginalsSummary = {
        **heading(request.recorded(), [*writer.keys, *map_keys], warnings),
        "command": "marginals",
        **_pooled(figures, sum(true_records.values())),
        "columns": {column.name: "numeric" if column.is_numeric else "categorical" for column in columns},
        "samples": [{"share": share, "k_marginal": fmean(own[share] for own in samples)} for share in samples[0]],
        "groups": [{"by": by, **own} for by, own in zip(writer.by, figures, strict=False)],
    }
    return Computed(summary, list(writer.parts))


def _judge(
    columns: list[Binned], group: Group, listed: list[Marginal], workspace: Workspace, status: Status
) -> _Judged:
    map_column = next((place for place, column in enumerate(columns) if column.segments is not None), None)
    counter, measurer = Counter(columns, group, workspace), Measurer(columns, map_column)
    singles = [(at,) for at in range(len(columns))]
    counter.count(singles, measurer.note_margin, lambda _: None)
    if not measurer.totals[0]:
        raise InputError("The truth's counts are all 0, or those of a group are, so there is nothing to compare.")
    wanted = list(dict.fromkeys([*listed, *measurer.pairs, *measurer.by_map]))
    counter.count(wanted, measurer, partial(setattr, status, "done"))
    unique, matches, new = whole_records.copies(columns, group, workspace)
    overall, by_map = measurer.k_marginal(measurer.pairs), measurer.k_marginal(measurer.by_map)
    headline = overall if by_map is None else by_map
    no_better = [
        share for share, score in measurer.samples().items() if headline is not None and score <= headline + 1e-9
    ]
    figures = MarginalFigures(
        k_marginal=overall,
        k_marginal_by_map=by_map,
        equivalent_sample=max(no_better, default=None),
        truth_unique=unique,
        unique_matches=matches,
        new_record_share=min(new / float(measurer.totals[1]), 1) if measurer.totals[1] else None,
        truth_records=as_count(measurer.totals[0]),
        release_records=as_count(measurer.totals[1]),
    )
    return _Judged(columns, measurer, whole_records.correlations(columns, group), figures)


def _pooled(groups: list[MarginalFigures], true_records: float) -> MarginalFigures:
    """The groups' mean scores, their least sample, and the sums of their counts."""

    def mean(values: list[float | None]) -> float | None:
        return None if None in values else fmean(value or 0 for value in values)

    return MarginalFigures(
        k_marginal=mean([own["k_marginal"] for own in groups]),
        k_marginal_by_map=mean([own["k_marginal_by_map"] for own in groups]),
        equivalent_sample=min(own["equivalent_sample"] or 0 for own in groups) or None,
        truth_unique=sum(own["truth_unique"] for own in groups),
        unique_matches=sum(own["unique_matches"] for own in groups),
        new_record_share=mean([own["new_record_share"] for own in groups]),
        truth_records=true_records,
        release_records=sum(own["release_records"] for own in groups),
    )


def _name(found: _Judged, marginal: Marginal) -> str:
    return "+".join(found.columns[place].name for place in marginal)


def _by_marginal(found: _Judged, listed: list[Marginal]) -> pl.DataFrame:
    types = {
        name: pl.Int64 if own.is_count else pl.Float64 for name, own in CATALOGUE.tables["by_marginal"].measures.items()
    }
    lines = [{"columns": _name(found, own), **found.measurer.figures(own, found.correlations)} for own in listed]
    return pl.DataFrame(lines, {"columns": pl.String, **types})


def _worst_cells(found: _Judged, listed: list[Marginal]) -> pl.DataFrame:
    measurer = found.measurer
    in_order = sorted(listed, key=measurer.tvd, reverse=True)
    worst = [own for way in (1, 2, 3) for own in [own for own in in_order if len(own) == way][:WORST_OF_EACH_WAY]]
    frames = [measurer.worst_cells(own).select(pl.lit(_name(found, own)).alias("columns"), pl.all()) for own in worst]
    nothing = pl.DataFrame(
        schema={"columns": pl.String, "cell": pl.String, "truth_share": pl.Float64, "release_share": pl.Float64}
    )
    return pl.concat([nothing, *frames], rechunk=True)


def _by_map(found: _Judged, names: list[str], as_text: bool) -> pl.DataFrame:
    levels, scores = found.measurer.segments()
    segments = next(column.segments for column in found.columns if column.segments is not None)
    keys = take(as_stored(segments, as_text=as_text), levels)
    return pl.DataFrame(dict(zip(names, keys, strict=True)) | {"k_marginal": pl.Series(scores, nan_to_null=True)})
