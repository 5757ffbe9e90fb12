"""`tabulate`: a truth and a release in, the errors of every level and table out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from fastscore.core.errors import InputError, first_few, plural
from fastscore.core.keywords import TableLike
from fastscore.core.notices import Notice
from fastscore.core.settings import Measures, Metric, Output, Setting
from fastscore.core.status import Status
from fastscore.core.validation import by_column
from fastscore.engine import diagnose
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Site
from fastscore.guards.evidence import Evidence
from fastscore.guards.records import refuse_counting_a_table
from fastscore.guards.reviewing import review
from fastscore.results.computed import Computed, heading
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Notes
from fastscore.tables.arranging.variables import Variables, unknown_column
from fastscore.tables.columns.faults import placing
from fastscore.tables.deriving.derived import Derived, stored_name
from fastscore.tables.deriving.lookups import open_small_table, plain_columns
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SEARCH_BYTES, SIDES, Source
from fastscore.tables.source import Request as PieceRequest
from fastscore.tabulations.reading import Groups, Reader, ReadingRequest, Writer, as_count, count_of, open_sides
from fastscore.tabulations.tabulate.cascade import IN_DOMAIN, Cascade
from fastscore.tabulations.tabulate.catalogue import CATALOGUE
from fastscore.tabulations.tabulate.design import TabulationDesign
from fastscore.tabulations.tabulate.hierarchy import Hierarchy, Node
from fastscore.tabulations.tabulate.kind import KIND, MEASURE_OPTIONS
from fastscore.tabulations.tabulate.measuring import Measurer, table_cells
from fastscore.tabulations.tabulate.result import TabulationSummary
from fastscore.tabulations.tabulate.tables import write_figures
from fastscore.tabulations.tabulate.unpivoting import unpivoted
from fastscore.tabulations.tabulate.watching import Watcher


class TabulateRequest(NamedTuple):
    """All that `tabulate` is told."""

    design: TabulationDesign
    reading: ReadingRequest
    metric: Metric
    measures: Measures
    output: Output

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "TabulateRequest":
        """Sort flat keywords into their sections, and check them."""
        return cls(
            TabulationDesign.pick(options),
            ReadingRequest.pick(options),
            Metric.pick(options),
            Measures.pick(options),
            Output.pick(options),
        )

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records."""
        measures = {name: value for name, value in self.measures.deciding().items() if name in MEASURE_OPTIONS}
        return self.design.recorded() | self.reading.recorded() | self.metric.deciding() | measures


def compute(request: TabulateRequest, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Tabulate a truth and a release into the site's store of parts."""
    job = _Job(list(tables), request.design, request.reading, site)
    job.cascade.read(site.pool, status)
    groups = job.reader.groups()
    kept = request.output.kept_among(CATALOGUE.tables)
    writer = Writer(site.store, groups, kept, CATALOGUE.column_names, as_text=request.output.keys_as_text)
    status.begin("Tabulating")
    measurer = job.measure(groups, (request.metric, request.measures), writer, site.pool, status)
    pooled, by_group = write_figures(measurer, list(request.design.levels), groups.labels.height, writer, site.pool)
    summary: TabulationSummary = {
        **heading(request.recorded(), writer.keys, list(job.warnings(measurer))),
        "command": "tabulate",
        "score": _lowest_score(pooled),
        "tables": pooled,
        "unmatched": {side: {name: own[at] for name, own in job.unmatched.items()} for at, side in enumerate(SIDES)},
        "groups": [
            {"by": by, "score": _lowest_score(own), "tables": own} for by, own in zip(writer.by, by_group, strict=False)
        ],
    }
    return Computed(summary, list(writer.parts))


def _lowest_score(tables: Mapping[str, Mapping[str, Mapping[str, float | None]]]) -> float | None:
    return min(
        (own["score"] for level in tables.values() for own in level.values() if own["score"] is not None), default=None
    )


class _Job:
    """Two tables that have been opened, and what their columns mean."""

    def __init__(self, tables: list[TableLike], design: TabulationDesign, request: ReadingRequest, site: Site) -> None:
        self._design, self._request, self._workspace = design, request, site.workspace
        aliases = {name: columns[0] for name, columns in design.levels.items() if len(columns) == 1}
        self._inputs = inputs = open_sides(tables, request, site, aliases)
        self._derivations = inputs.derivations
        roles = {name: "--table" for columns in design.tables.values() for name in columns}
        roles |= {name: "--level" for columns in design.levels.values() for name in columns}
        for side in range(2):
            inputs.sources[side] = _with_columns(inputs, side, roles, request)
        by_side = [
            {name: derived for name in roles if (derived := self._derivations.resolve(name, source))}
            for source in inputs.sources
        ]
        self._lookups = {name: derived.lookup for side in by_side for name, derived in side.items() if derived.lookup}
        self._looked_up = set(self._lookups)
        counts = [
            count_of(source, request, [need for derived in side.values() for need in derived.needs])
            for source, side in zip(inputs.sources, by_side, strict=True)
        ]
        self.reader = Reader(Variables(inputs, by_side, counts))
        self._tables = self.reader.variables.tables
        self._hierarchy = Hierarchy(design.levels, by_side, self._derivations)
        refuse_counting_a_table(self._tables)
        profiled = list(dict.fromkeys(name for columns in design.tables.values() for name in columns))
        self.cascade = Cascade(self.reader, self._hierarchy, profiled, site.workspace)
        self._watcher = Watcher()
        self.unmatched, self._listed_levels = (
            {name: [0.0, 0.0] for name in roles if name in self._looked_up},
            list[str](),
        )

    def measure(
        self, groups: Groups, settings: tuple[Metric, Measures], writer: Writer, pool: Pool, status: Status
    ) -> Measurer:
        """Once the tables have been read."""
        cascade, profiles = self.cascade, self.cascade.profiles
        cells = {
            name: table_cells(own, profiles, cascade.profile_count, self._looked_up)
            for name, own in self._design.tables.items()
        }
        is_sized_by_cell = self._design.size_by == "cell"
        measurer = Measurer(
            cells, self._looked_up, settings, writer, self._workspace, is_sized_by_cell=is_sized_by_cell
        )
        measurer.check_room(len(self._design.levels) * groups.labels.height + 2 * pool.threads)
        if self._design.domain is not None:
            self._add_domain(groups)
        losses, looked_up = Notes[tuple[str, bool, float, float]](), list(self.unmatched)
        hierarchy, watcher = self._hierarchy, self._watcher

        def visit(node: Node, cells: Cells, known: Mapping[str, pl.Series]) -> None:
            if node is hierarchy.root:
                losses.extend(_losses(looked_up, cells, known, profiles, hierarchy))
            area_totals = measurer(node, cells, known)
            if node.columns:
                watcher.see_areas(node, cells, known, area_totals)
            else:
                watcher.see_profiles(cells, profiles, looked_up)

        try:
            cascade.visit(groups, visit, pool, status)
        except BadCounts:
            raise diagnose.bad_counts(self._tables, pool) from None
        for name in self.unmatched:
            own = [line[1:] for line in losses if line[0] == name]
            if not any(has_match for has_match, *_ in own):
                raise self._lookups[name].no_match(name)
            self.unmatched[name] = [as_count(sum(line[side] for line in own)) for side in (1, 2)]
        return measurer

    def _add_domain(self, groups: Groups) -> None:
        domain = open_small_table(self._design.domain, "domain", self._request.reading, self._workspace)
        starts, names = list(self._derivable(self._hierarchy.root, domain)), plain_columns(domain)
        if not starts:
            raise InputError(
                f"No level can be derived from the columns of {domain.label}: {first_few(names)}. It needs those "
                "of a level, or those by which a lookup gives them."
            )
        listed = (node for start, _ in starts for node in start.below() if node.columns)
        self._listed_levels = [name for node in listed for name in node.levels]
        for piece in domain.pieces(PieceRequest(names, SEARCH_BYTES)):
            frame = piece.read()
            for node, columns in starts:
                with placing(piece.locate):
                    self.cascade.add_domain(node, [derived.text(frame) for derived in columns], groups)

    def _derivable(self, node: Node, domain: Source) -> Iterator[tuple[Node, list[Derived]]]:
        """The finest nodes that a domain lists."""
        names = (*node.columns, *node.carried)
        columns = [derived for name in names if (derived := self._derivations.resolve(name, domain))]
        if node.columns and len(columns) == len(names):
            yield node, columns
        else:
            for child in node.children:
                yield from self._derivable(child, domain)

    def warnings(self, measurer: Measurer) -> Iterator[Notice]:
        """Once every level has been measured."""
        evidence = Evidence(self._inputs, self._tables, KIND.keywords)
        self._watcher.add_to(evidence)
        yield from review(evidence)
        if outside := [
            f"{plural(count, 'area')} of {name}" for name in self._listed_levels if (count := measurer.unlisted[name])
        ]:
            yield Notice("outside-domain", f"The domain lacks {', '.join(outside)}. They were kept.")
        if measurer.blanks:
            yield Notice("missing-cells", f"{plural(measurer.blanks, 'blank or missing count')}; counted as 0.")


def _losses(
    looked_up: list[str],
    cells: Cells,
    known: Mapping[str, pl.Series],
    profiles: Mapping[str, pl.Series],
    hierarchy: Hierarchy,
) -> Iterator[tuple[str, bool, float, float]]:
    """For each looked-up column: whether any of these cells has a value, and each side's total of those without."""
    counts = cells.counts
    for name in looked_up:
        values, at = (
            (profiles[name], counts.category) if name in profiles else (hierarchy.column(name, known), counts.row)
        )
        is_lost, is_real = values.is_null().to_numpy()[at], counts.category != IN_DOMAIN
        yield name, bool((is_real & ~is_lost).any()), counts.truth[is_lost].sum(), counts.release[is_lost].sum()


def _with_columns(inputs: Inputs, side: int, roles: Mapping[str, str], request: ReadingRequest) -> Source:
    """A side that gives every column, if need be by being unpivoted."""
    source, other, resolve = inputs.sources[side], inputs.sources[1 - side], inputs.derivations.resolve
    for _ in range(2):
        found = {name: resolve(name, source) for name in roles}
        if not (lacking := [name for name, derived in found.items() if derived is None]):
            break
        taken = {need for derived in found.values() if derived for need in derived.needs}
        taken |= {
            *request.columns.by,
            *request.columns.ignore,
            *by_column((*request.columns.where, *request.columns.exclude)),
        }
        variable = next((derived.needs[0] for name in lacking if (derived := resolve(name, other))), "")
        is_of_a_table = roles[lacking[0]] == "--table"
        long = unpivoted(source, other, variable, (*request.counts, "count")[0], taken) if is_of_a_table else None
        if long is None:
            raise unknown_column(stored_name(lacking[0]), roles[lacking[0]], source, inputs.derivations.added_columns)
        source = long
    return source
