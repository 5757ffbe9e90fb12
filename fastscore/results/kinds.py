"""The kinds of result. Each is declared once, as `KIND` in the `kind.py` of its command's folder.

The command line, `load`, `report`, `diff`, `batch` and gates serve every kind through these classes. Every command
line imports the kinds that judge a release, so their methods import Polars and the rest only when they are called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from fastscore.core.catalogue import Catalogue
from fastscore.core.errors import InputError, quoted
from fastscore.core.flags import Panels, keywords_of

if TYPE_CHECKING:
    import polars as pl
    from rich.console import RenderableType

    from fastscore.core.keywords import TableLike
    from fastscore.core.settings import Setting
    from fastscore.core.status import Status
    from fastscore.engine.placement import Site
    from fastscore.report.html.page import Page
    from fastscore.report.ranking.ranker import Ranker
    from fastscore.results.computed import Computed
    from fastscore.results.gates import Gate
    from fastscore.results.loading import StoredFolder
    from fastscore.results.result import Result

    Compute = Callable[[Sequence[TableLike], Site, Status], Computed]  # It is given the truth and the release.

Options = Mapping[str, object]
Figures = Mapping[str, Any]  # A summary, or one of its groups.

# The folder of each kind, by the name that its summaries record.
_RELEASE_FOLDERS = {
    "score": "scoring",
    "tabulate": "tabulations.tabulate",
    "marginals": "tabulations.marginals",
    "values": "tabulations.values",
}
_STUDY_FOLDERS = {
    "counts": "studies.sweep",
    "inference": "studies.inference",
    "scatter": "studies.scatter",
    "ratings": "studies.ratings",
}


class Kind:
    """What the results of one command hold, and how they are shown."""

    command: str
    catalogue: Catalogue
    page_options: tuple[str, ...] = ()  # The keywords of `build_report` that its page takes.
    has_tables_in_order = False  # If not, a workbook sorts their lines.

    def open(self, folder: StoredFolder) -> Any:
        """Return the result that a folder holds."""
        raise NotImplementedError

    def tables_of(self, result: Any) -> dict[str, pl.LazyFrame]:
        """Return the tables that a result has, by name."""
        raise NotImplementedError

    def view(self, result: Any) -> RenderableType:
        """Lay a result out for a terminal."""
        raise NotImplementedError

    def in_words(self, result: Any) -> list[str]:
        """Say what a study or one release shows. A workbook opens on this, and the first sentence is its title."""
        return [f"A result of {self.command}."]

    def page(self, result: Any, options: Options) -> Page | None:
        """Make a result's HTML page. A kind that makes none has its view shown there."""
        return None

    def lines_that_can_have(self, gate: Gate, lines: pl.LazyFrame, summary: Figures) -> pl.LazyFrame:
        """Keep the lines of a table for which a gate's measure has a meaning. The gate passes over the others."""
        return lines

    def blind_share(self, figures: Figures, field: str) -> float:
        """Return the share of blind rows under a figure of a summary. A gate cannot pass on over half."""
        return 0.0

    def blind_shares(self, lines: pl.LazyFrame, column: str, by: Sequence[pl.Expr]) -> pl.LazyFrame | None:
        """Return the same for a column of some lines of a table, as the keys `by` and a `share`.

        Of several lines for one key, the largest counts. With None, the summary's figure of that name stands in.
        """
        return None


class ReleaseKind(Kind):
    """The kind of a command that judges a release against its truth, and so can be gated, compared and batched."""

    help: str
    flags: Panels
    headline = ""  # The figure that stands for a whole result, if one can.
    viewed_tables: tuple[str, ...] = ()  # Its view reads these, so they are written even without --out.
    ranked_tables: tuple[str, ...] = ()  # The ranking of groups reads these.
    true_totals: tuple[str, ...] = ()  # Dotted fields of its summary that no history may hold.
    implied_by: tuple[str, ...] = ()  # A batch's job that has one of these keywords need not name the command.

    @property
    def keywords(self) -> list[str]:
        """The options that its function, its config files and its jobs take."""
        return keywords_of(self.flags)

    def result_type(self) -> type[Result]:
        """Return the class of its results. A subclass of `Result` serves only to give `summary` a type."""
        from fastscore.results.result import Result

        return Result

    def open(self, folder: StoredFolder) -> Result:
        return self.result_type()(folder.location, cast(Any, folder.summary), folder.listed_parts())

    def tables_of(self, result: Result) -> dict[str, pl.LazyFrame]:
        return {name: result.table(name) for name in self.catalogue.tables if name in result.tables}

    def leading_fields(self, figures: Figures) -> list[str]:
        """Return the figures that stand for a summary, or one of its groups, at a glance. A log may show them."""
        return [self.headline]

    def ranker_type(self) -> type[Ranker] | None:
        """Return the class that compares its groups. Without one, they are ranked by their leading figures alone."""
        return None

    def catalogue_for(self, options: Options) -> Catalogue:
        """Return what the gates of a run with these options may name."""
        return self.catalogue

    def prepare(self, options: Options, gates: Sequence[Gate]) -> Compute:
        """Check the options and the gates before any table is opened, and return the function that does the work."""
        raise NotImplementedError

    def recorded(self, options: Options) -> dict[str, Setting]:
        """Return the `settings` that a summary records for these options."""
        raise NotImplementedError

    def comparable_settings(self, options: Options) -> list[dict[str, Setting]]:
        """List the `settings` under which a history goes on for these options, with their own first."""
        return [self.recorded(options)]

    def truths_differ(self, a: Figures, b: Figures, *, has_same_settings: bool) -> bool:
        """Tell whether two summaries show by themselves that they are of different truths."""
        return False


def _declared_in(folder: str) -> Kind:
    return cast(Kind, import_module(f"fastscore.{folder}.kind").KIND)


def release_commands() -> list[str]:
    """Name the commands that judge a release, without importing them."""
    return list(_RELEASE_FOLDERS)


def release_kinds() -> dict[str, ReleaseKind]:
    """Return the kinds that judge a release, by command."""
    return {command: cast(ReleaseKind, _declared_in(folder)) for command, folder in _RELEASE_FOLDERS.items()}


def release_kind_of(summary: Figures) -> ReleaseKind:
    """Return the kind of a summary that judges a release."""
    kind = kind_of(summary)
    if not isinstance(kind, ReleaseKind):
        raise InputError(f"This takes a result of {', '.join(_RELEASE_FOLDERS)}, and not a study of {kind.command}.")
    return kind


def kind_of(summary: Figures) -> Kind:
    """Return the kind that a summary records. The first release recorded none for `score`."""
    name = str(summary.get("study") or summary.get("command", "score"))
    folder = (_RELEASE_FOLDERS | _STUDY_FOLDERS).get(name)
    if folder is None:
        raise InputError(f"A result of {quoted(name)} needs a later fastscore than this.")
    return _declared_in(folder)


def table_names() -> set[str]:
    """Return the name of every table that a result folder may have a subfolder for."""
    return {name for kind in release_kinds().values() for name in kind.catalogue.tables}
