"""A finished result of a command that judges a release."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import FastscoreError, GateError, InputError, flag, plural
from fastscore.core.wording import in_keywords
from fastscore.results.display import Displayed, groups_in
from fastscore.results.gates import describe_failures
from fastscore.results.kinds import ReleaseKind, release_kind_of, release_kinds
from fastscore.results.leases import Lease
from fastscore.results.publish import PendingFolder
from fastscore.results.schema import MANIFEST, SUMMARY
from fastscore.results.summary import Heading, Summary, Verdict, figure_at

if TYPE_CHECKING:
    from rich.console import RenderableType


class Result(Displayed):
    """The figures and tables of one run. `score` and `load` make it. It reveals the truth."""

    def __init__(self, path: str, summary: Heading, parts: Sequence[str], lease: Lease | None = None) -> None:
        self._path = path
        self._summary = cast(Summary, summary)
        self._parts = sorted(parts)
        self._lease = lease  # It keeps a temporary folder.

    @property
    def _kind(self) -> ReleaseKind:
        return release_kind_of(self._summary)

    @property
    def path(self) -> str:
        """Its folder; a temporary one if the run had no `out`."""
        return self._path

    @property
    def summary(self) -> Summary:
        """What summary.json holds."""
        return self._summary

    @property
    def score(self) -> float:
        """The headline figure, or NaN if it is undefined.

        For `score` it is the mean score of all rows, and for `tabulate` the lowest of any level and table, both from 0
        to 1. For `marginals` it is the k-marginal score, from 0 to 1000. A result of `values` has none.
        """
        headline = figure_at(self._summary, self._kind.headline)
        return math.nan if headline is None else float(headline)

    @property
    def gates(self) -> list[Verdict]:
        """Each gate's verdict."""
        return list(self._summary["gates"])

    @property
    def passed(self) -> bool:
        """Whether every gate held. True without gates."""
        return all(verdict["passed"] for verdict in self.gates)

    def raise_for_gates(self) -> None:
        """Raise `GateError`, which names each gate that failed, if any did."""
        if failures := describe_failures(self._summary):
            raise GateError("\n".join(failures))

    @property
    def warnings(self) -> list[str]:
        """Its warnings, which name the keywords of Python. Those in its summary name flags."""
        return list(map(in_keywords, self._summary["warnings"]))

    @property
    def command(self) -> str:
        """The command that made it, such as score."""
        return self._kind.command

    @property
    def tables(self) -> list[str]:
        """The names of the tables that it has."""
        return sorted({part.partition("/")[0] for part in self._parts})

    @property
    def rows(self) -> pl.LazyFrame:
        """Each map segment at each time."""
        return self.table("rows")

    @property
    def by_map(self) -> pl.LazyFrame:
        """Each map segment, with its trend."""
        return self.table("by_map")

    @property
    def by_time(self) -> pl.LazyFrame:
        """Each time segment; empty without time keys."""
        return self.table("by_time")

    @property
    def by_category(self) -> pl.LazyFrame:
        """Each category, with its trend."""
        return self.table("by_category")

    @property
    def by_category_time(self) -> pl.LazyFrame:
        """Both totals of each category at each time; empty without time keys."""
        return self.table("by_category_time")

    @property
    def map_series(self) -> pl.LazyFrame:
        """Each map segment's trend in each window."""
        return self.table("map_series")

    @property
    def category_series(self) -> pl.LazyFrame:
        """Each category's trend in each window."""
        return self.table("category_series")

    @property
    def by_size(self) -> pl.LazyFrame:
        """The score and the errors of totals, by class of truth total."""
        return self.table("by_size")

    @property
    def by_table(self) -> pl.LazyFrame:
        """Each level and table, in a result of `tabulate`."""
        return self.table("by_table")

    @property
    def by_cell(self) -> pl.LazyFrame:
        """The errors of each cell over all the areas of a level, in a result of `tabulate`."""
        return self.table("by_cell")

    @property
    def by_area(self) -> pl.LazyFrame:
        """Each area in each table, in a result of `tabulate`."""
        return self.table("by_area")

    @property
    def by_marginal(self) -> pl.LazyFrame:
        """Each column, pair or triple, in a result of `marginals`."""
        return self.table("by_marginal")

    @property
    def worst_cells(self) -> pl.LazyFrame:
        """Both shares of the cells that differ most in the worst marginals, in a result of `marginals`."""
        return self.table("worst_cells")

    def table(self, name: str) -> pl.LazyFrame:
        """Open one of its `tables` by name."""
        paths = [f"{self._path}/{part}" for part in self._parts if part.startswith(f"{name}/")]
        if not paths:
            raise self._missing_table(name)
        if not stores.is_url(self._path) and not os.path.exists(paths[0]):
            raise FastscoreError(f"The result in {self._path} has been replaced or removed. Load it again.")
        scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        return _holding(self._lease, scan) if self._lease else scan

    def _missing_table(self, name: str) -> InputError:
        declared = self._kind.catalogue.tables.get(name)
        if declared is None:
            return InputError(f"A result of {self.command} has no {name} table.")
        if declared.needs and not self._summary["settings"].get(declared.needs):
            return InputError(f"This result has no {name} table: score with {flag(declared.needs)}.")
        return InputError(f"This result has no {name} table: --keep left it out. Score again, and keep it.")

    def _subject(self) -> str:
        return groups_in(self._summary) or (plural(self._summary["rows"], "row") if "rows" in self._summary else "")

    def _headlines(self) -> list[str]:
        """Name the attributes that stand for a result without groups."""
        return ["score"] if self._kind.headline else []

    def _figures(self) -> list[str]:
        headlines = [] if groups_in(self._summary) else self._headlines()
        return [*headlines, "passed"] if self.gates else headlines

    def _view(self) -> "RenderableType":
        return self._kind.view(self)

    def _warnings(self) -> list[str]:
        return self._summary["warnings"]

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle a temporary folder's tables too, since the folder goes with its last user in this process."""
        if self._lease is None:
            return type(self), (self._path, self._summary, self._parts)
        files = {name: Path(self._path, name).read_bytes() for name in (*self._parts, MANIFEST, SUMMARY)}
        return _unpacked, (type(self), self._summary, self._parts, files)


def _holding(lease: Lease, scan: pl.LazyFrame) -> pl.LazyFrame:
    """Make a query hold a lease, so that a temporary folder outlives its result for as long as it is needed."""

    def unchanged(frame: pl.DataFrame, _lease: Lease = lease) -> pl.DataFrame:
        return frame

    return scan.map_batches(
        unchanged,
        streamable=True,
        validate_output_schema=False,
        predicate_pushdown=True,
        projection_pushdown=True,
        slice_pushdown=True,
    )


def _unpacked(result_type: type[Result], summary: Summary, parts: list[str], files: dict[str, bytes]) -> Result:
    with PendingFolder(None, overwrite=False, tmp=None) as pending:
        return result_type(pending.publish(files), summary, parts, pending.lease)


def __getattr__(name: str) -> object:
    """Find the classes that an earlier release's pickles look for here."""
    homes = {"Tabulation": "tabulate", "Marginals": "marginals"}
    if name not in homes:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return release_kinds()[homes[name]].result_type()
