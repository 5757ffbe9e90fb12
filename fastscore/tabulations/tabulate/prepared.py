"""A truth that is read once, and then tabulated against many releases, as a sweep's trials are."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

import polars as pl

from fastscore.core.settings import Metric, Resources
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.results.computed import Computed
from fastscore.results.parts import MemoryStore, PartStore
from fastscore.runtime.pool import InlinePool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.opening import open_source
from fastscore.tabulations.reading import Groups, SidesReader
from fastscore.tabulations.tabulate.cascade import Cascade
from fastscore.tabulations.tabulate.domain import AreaDomain
from fastscore.tabulations.tabulate.hierarchy import Node
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.tabulate.reading import list_cells
from fastscore.tabulations.tabulate.request import TabulateRequest
from fastscore.tabulations.tabulate.sides import OpenedSides, open_for_tabulation
from fastscore.tabulations.tabulate.tabulator import Tabulator

TRUTH, RELEASE = 0, 1


class TabulatedTruth:
    """A truth's cells in its finest areas, with the lookups and the domain that go with them.

    A release must have the truth's columns and types, and no value of a key that the truth lacks. So the truth alone
    can settle what each column means, and stands in for the release while that is done.
    """

    def __init__(self, truth: pl.DataFrame, request: TabulateRequest, resources: Resources) -> None:
        """Read a long frame, all of whose lines count. The `resources` are those of each call of `compute`."""
        columns = request.reading.columns
        assert not any((columns.by, columns.where, columns.exclude)), "The caller splits and selects the lines."
        self._request = request
        self._resources = resources
        self._groups = Groups(pl.DataFrame(height=1), keys=[])
        self._marks: list[tuple[Node, pl.DataFrame]] = []  # Those of the domain's areas.
        with self._site(MemoryStore()) as site:
            self._sides = open_for_tabulation([truth, truth], request, site)
            self._profiles = ProfileBook(request.design.tables)
            self._true_cells = list(self._cells_of(TRUTH, self._sides, self._profiles))
            if request.design.domain is not None:
                domain = AreaDomain(request.design.domain, self._sides, site.workspace)
                self._marks = list(domain.marks(self._groups))

    def compute(self, release: pl.DataFrame, metric: Metric, store: PartStore) -> Computed:
        """Tabulate a release into a store, without gates and without warnings. Any thread may call this."""
        with self._site(store) as site:
            sides = self._with_release(release, site.workspace)
            profiles = self._profiles.copy()  # The release may combine the truth's values in new ways.
            cascade = Cascade(sides.hierarchy, profiles, site.workspace)
            for cells in self._true_cells:
                cascade.add(sides.hierarchy.root, cells, TRUTH)
            for cells in self._cells_of(RELEASE, sides, profiles):
                cascade.add(sides.hierarchy.root, cells, RELEASE)
            for node, marks in self._marks:
                cascade.add(node, marks)
            tabulator = Tabulator(self._request._replace(metric=metric), sides, cascade, self._groups, site)
            state = tabulator.measure(Status(logs=False), gathers_evidence=False)
            return tabulator.finish(state, warnings=[])

    @contextmanager
    def _site(self, store: PartStore) -> Iterator[Site]:
        with Workspace(self._resources) as workspace:
            yield Site(workspace, InlinePool(), store, open_source)

    def _with_release(self, release: pl.DataFrame, workspace: Workspace) -> OpenedSides:
        """Return the opened sides with a release in the place of its stand-in, whose layout it is read by."""
        reading = self._request.reading.reading
        truth, stand_in = self._sides.variables.tables
        variables = copy(self._sides.variables)
        variables.tables = [truth, stand_in.with_frame(release, reading, workspace)]
        return self._sides._replace(variables=variables)

    def _cells_of(self, side: int, sides: OpenedSides, profiles: ProfileBook) -> Iterator[pl.DataFrame]:
        """Read one side, and yield the cells of each of its pieces."""
        reader = SidesReader(sides.variables)
        table = sides.variables.tables[side]
        for piece in table.raw_pieces(self._resources.piece_bytes):
            yield list_cells(table, piece, reader, sides.hierarchy.root, profiles)
