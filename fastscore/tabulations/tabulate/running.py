"""`tabulate`: a truth and a release in, the errors of every level and table out."""

from collections.abc import Iterator, Mapping
from typing import Unpack

import polars as pl

from fastscore.core.config import with_config
from fastscore.core.errors import InputError, first_few, plural
from fastscore.core.keywords import TableLike, TabulateKeywords
from fastscore.core.measures import CATALOGUES, TABULATED, Catalogue
from fastscore.core.notices import Notice
from fastscore.core.settings import Measures, Metric, Output, Setting
from fastscore.core.status import Status
from fastscore.core.validation import reject_unknown
from fastscore.engine import diagnose
from fastscore.engine.cells import Cells
from fastscore.engine.faults import BadCounts
from fastscore.engine.placement import Placement, Site
from fastscore.results.delivery import Delivery, Past, heading
from fastscore.results.parts import Part
from fastscore.results.result import Tabulation
from fastscore.results.summary import TabulationSummary
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Collected
from fastscore.tables.derived import Derivations, Derived, key_text, read_pieces, stored_name
from fastscore.tables.screening import screen
from fastscore.tables.source import Source
from fastscore.tables.table import SIDES
from fastscore.tabulations.reading import Groups, Request, Variables, Writer, open_sides, unknown_column
from fastscore.tabulations.tabulate.cascade import IN_DOMAIN, Cascade
from fastscore.tabulations.tabulate.design import Design
from fastscore.tabulations.tabulate.hierarchy import Hierarchy, Node
from fastscore.tabulations.tabulate.measuring import Measurer, table_cells
from fastscore.tabulations.tabulate.tables import write_figures
from fastscore.tabulations.tabulate.unpivoting import unpivoted

KEYWORDS = [*TabulateKeywords.__annotations__, "json"]


def tabulate(truth: TableLike, release: TableLike, **options: Unpack[TabulateKeywords]) -> Tabulation:
    """Judge a release at each geographic `level` and on each `table`, reading both sides once.

    A level or a table is some columns, or NAME=COLUMNS. The keywords are the flags of `fastscore tabulate`, and
    docs/tabulate.md defines the measures, which follow the US Census Bureau's Detailed Summary Metrics.

    >>> truth = pl.DataFrame({"geoid": ["0101", "0102", "0201"], "sex": ["F", "M", "F"], "count": [30, 50, 20]})
    >>> result = tabulate(truth, truth.with_columns(count=pl.col("count") + 2), level={"state": "geoid:2"}, table="sex")
    >>> result.summary["tables"]["state"]["total"]["mae"]
    3.0
    """
    return run(truth, release, options, Status())


def catalogue_of(design: Design) -> Catalogue:
    """With a figure of the summary for each level, table and measure."""
    names = (f"tables.{level}.{table}" for level in design.levels for table in design.tables)
    figures = {f"{start}.{name}": own for start in names for name, own in TABULATED.items()}
    return CATALOGUES["tabulate"]._replace(figures=CATALOGUES["tabulate"].figures | figures)


def recorded(options: Mapping[str, object]) -> dict[str, Setting]:
    """The `settings` that a run with these options records."""
    measures = {name: value for name, value in Measures.pick(options).deciding().items() if name in KEYWORDS}
    return (
        Design.pick(options).recorded() | Request.pick(options).recorded() | Metric.pick(options).deciding() | measures
    )


def run(
    truth: TableLike, release: TableLike, options: Mapping[str, object], status: Status, past: Past | None = None
) -> Tabulation:
    """`tabulate`, with a status that another thread can watch, and the history that its gates may follow."""
    reject_unknown(options, KEYWORDS)
    options = with_config(options, KEYWORDS)
    design, request = Design.pick(options), Request.pick(options)
    settings, as_text = (Metric.pick(options), Measures.pick(options)), Output.pick(options).keys_as_text
    delivery = Delivery(options, catalogue := catalogue_of(design), past)

    def work(site: Site) -> tuple[TabulationSummary, list[Part]]:
        job = _Job([truth, release], design, request, site)
        job.cascade.read(site.pool, status)
        groups = job.variables.groups()
        taken = {name.partition(".")[2] for name in catalogue.columns} | {"level", "table", "cell", "area"}
        writer = Writer(site.store, groups, delivery.tables, taken, as_text=as_text)
        status.begin("Tabulating")
        measurer = job.measure(groups, settings, writer, site.pool, status)
        pooled, by_group = write_figures(measurer, list(design.levels), groups.labels.height, writer, site.pool)
        summary: TabulationSummary = {
            **heading(recorded(options), writer.keys, list(job.warnings(measurer))),
            "command": "tabulate",
            "score": _lowest_score(pooled),
            "tables": pooled,
            "unmatched": {
                side: {name: own[at] for name, own in job.unmatched.items()} for at, side in enumerate(SIDES)
            },
            "groups": [
                {"by": by, "score": _lowest_score(own), "tables": own}
                for by, own in zip(writer.by, by_group, strict=False)
            ],
        }
        return summary, list(writer.parts)

    return Placement([truth, release], options, delivery).run(Tabulation, work, status)


def _lowest_score(tables: Mapping[str, Mapping[str, Mapping[str, float | None]]]) -> float | None:
    return min(
        (own["score"] for level in tables.values() for own in level.values() if own["score"] is not None), default=None
    )


class _Job:
    """Two tables that have been opened, and what their columns mean."""

    def __init__(self, tables: list[TableLike], design: Design, request: Request, site: Site) -> None:
        self._design, self._request, self._workspace = design, request, site.workspace
        aliases = {name: columns[0] for name, columns in design.levels.items() if len(columns) == 1}
        sources, self._ways = open_sides(tables, request, site, aliases)
        roles = {
            name: f"--{role}"
            for role in ("table", "level")
            for own in getattr(design, f"{role}s").values()
            for name in own
        }
        self._sources = [
            _with_columns(own, sources[1 - side], roles, self._ways, request) for side, own in enumerate(sources)
        ]
        resolved = [
            {name: way for name in roles if (way := self._ways.resolve(name, own.sample.columns))}
            for own in self._sources
        ]
        self._looked_up = {name for ways in resolved for name, way in ways.items() if way.is_looked_up}
        self.variables, self._hierarchy = (
            Variables(self._sources, resolved, request),
            Hierarchy(design.levels, resolved),
        )
        screen(self.variables.tables.sides, request.columns, sums_all=True)
        profiled = list(dict.fromkeys(name for columns in design.tables.values() for name in columns))
        self.cascade = Cascade(self.variables, self._hierarchy, profiled, site.workspace)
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
        measurer = Measurer(cells, self._looked_up, settings, writer, self._workspace)
        measurer.check_room(len(self._design.levels) * groups.labels.height + 2 * pool.threads)
        if self._design.domain is not None:
            self._add_domain(groups)
        losses, hierarchy, looked_up = (
            Collected[tuple[str, bool, float, float]](),
            self._hierarchy,
            list(self.unmatched),
        )

        def visit(node: Node, cells: Cells, known: Mapping[str, pl.Series]) -> None:
            if node is hierarchy.root:
                losses.extend(_losses(looked_up, cells, known, profiles, hierarchy))
            measurer(node, cells, known)

        try:
            cascade.visit(groups, visit, pool, status)
        except BadCounts:
            raise diagnose.bad_counts(self.variables.tables, pool) from None
        for name in self.unmatched:
            own = [line[1:] for line in losses if line[0] == name]
            if not any(has_match for has_match, *_ in own):
                raise self._ways.explain_no_match(name, self._sources[0].sample)
            self.unmatched[name] = [_tidy(sum(line[side] for line in own)) for side in (1, 2)]
        return measurer

    def _add_domain(self, groups: Groups) -> None:
        label, frames = read_pieces(self._design.domain, "domain", self._request.reading, self._workspace)
        for frame in frames:
            starts = list(self._derivable(self._hierarchy.root, frame.columns))
            if not starts:
                raise InputError(
                    f"No level can be derived from the columns of {label}: {first_few(frame.columns)}. It needs those "
                    "of a level, or those by which a lookup gives them."
                )
            self._listed_levels = [
                name for start, _ in starts for node in start.below() if node.columns for name in node.levels
            ]
            for node, ways in starts:
                self.cascade.add_domain(node, [key_text(way.compute(frame), "domain") for way in ways], groups)

    def _derivable(self, node: Node, present: list[str]) -> Iterator[tuple[Node, list[Derived]]]:
        """The finest nodes that a domain with these columns lists."""
        ways = [way for name in (*node.columns, *node.carried) if (way := self._ways.resolve(name, present))]
        if node.columns and len(ways) == len(node.columns) + len(node.carried):
            yield node, ways
        else:
            for child in node.children:
                yield from self._derivable(child, present)

    def warnings(self, measurer: Measurer) -> Iterator[Notice]:
        """Once every level has been measured."""
        yield from dict.fromkeys([*self.variables.warnings, *self._ways.warnings])
        if lost := [name for name, totals in self.unmatched.items() if any(totals)]:
            text = (
                f"A lookup has no {first_few(lost)} for some lines. They are left out of the levels and tables that "
                "use it."
            )
            yield Notice("unmatched", text)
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


def _tidy(total: float) -> float:
    return int(total) if float(total).is_integer() else float(total)


def _with_columns(
    source: Source, other: Source, roles: Mapping[str, str], ways: Derivations, request: Request
) -> Source:
    """A side that gives every column, if need be by being unpivoted."""
    for _ in range(2):
        found = {name: ways.resolve(name, source.sample.columns) for name in roles}
        if not (lacking := [name for name, way in found.items() if way is None]):
            break
        needs = (way.needs for name in lacking if (way := ways.resolve(name, other.sample.columns)))
        taken = {need for way in found.values() if way for need in way.needs} | {
            *request.columns.by,
            *request.columns.ignore,
        }
        variable = next(needs, ("",))[0]
        long = (
            unpivoted(source, other, variable, (*request.counts, "count")[0], taken)
            if roles[lacking[0]] == "--table"
            else None
        )
        if long is None:
            raise unknown_column(stored_name(lacking[0]), roles[lacking[0]], source, ways.added_columns)
        source = long
    return source
