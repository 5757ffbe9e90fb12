"""`tabulate`: a truth and a release in, the errors of every level and table out."""

from collections.abc import Iterator, Sequence

from fastscore.core.errors import first_few, plural, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.notices import SHARED_BY_GROUPS, Notice
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.guards.evidence import Evidence
from fastscore.guards.reviewing import review
from fastscore.results.computed import Computed
from fastscore.tabulations.tabulate.cascade import Cascade
from fastscore.tabulations.tabulate.domain import AreaDomain
from fastscore.tabulations.tabulate.kind import KIND
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.tabulate.reading import read_both_sides
from fastscore.tabulations.tabulate.request import TabulateRequest
from fastscore.tabulations.tabulate.sides import OpenedSides, open_for_tabulation
from fastscore.tabulations.tabulate.state import TabulateState
from fastscore.tabulations.tabulate.tabulator import Tabulator


def compute(request: TabulateRequest, tables: Sequence[TableLike], site: Site, status: Status) -> Computed:
    """Tabulate a truth and a release into the site's store of parts."""
    sides = open_for_tabulation(tables, request, site)
    cascade = Cascade(sides.hierarchy, ProfileBook(request.design.tables), site.workspace)
    groups = read_both_sides(sides, cascade, site, status)

    status.begin("Tabulating")
    tabulator = Tabulator(request, sides, cascade, groups, site)
    listed_levels = []
    if request.design.domain is not None:
        domain = AreaDomain(request.design.domain, sides, site.workspace)
        listed_levels = domain.levels()
        for node, marks in domain.marks(groups):
            cascade.add(node, marks)
    state = tabulator.measure(status, gathers_evidence=True)
    warnings = list(_warnings(sides, state, listed_levels))
    if groups.labels.height > 1:
        warnings += _cells_of_other_groups(state)
    return tabulator.finish(state, warnings)


def _cells_of_other_groups(state: TabulateState) -> Iterator[Notice]:
    for column, values in state.sightings.release_only_values().items():
        if values:
            text = f"In {quoted(column)}, only the release has {first_few(values)}. {SHARED_BY_GROUPS}"
            yield Notice("release-only-categories", text)


def _warnings(sides: OpenedSides, state: TabulateState, listed_levels: list[str]) -> Iterator[Notice]:
    """Yield the warnings of the guards, and then those of `tabulate`. The domain has the `listed_levels`."""
    evidence = Evidence(sides.variables.inputs, sides.variables.tables, KIND.keywords)
    state.sightings.add_to(evidence)
    yield from review(evidence)
    unlisted = state.unlisted_areas
    outside = [f"{plural(unlisted[level], 'area')} of {level}" for level in listed_levels if unlisted[level]]
    if outside:
        yield Notice("outside-domain", f"The domain lacks {', '.join(outside)}. They were kept.")
    if state.blanks:
        yield Notice("missing-cells", f"{plural(state.blanks, 'blank or missing count')}; counted as 0.")
