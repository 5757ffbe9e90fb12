"""How the studies and `privatize` show their results at a prompt and in a notebook."""

from typing import TYPE_CHECKING, Any, cast

from fastscore.core.errors import plural
from fastscore.results.display import Displayed, DisplayedDict
from fastscore.results.kinds import kind_of

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fastscore.studies.privatizing import Privatized


class DisplayedStudy(Displayed):
    """A study, whose repr counts the lines of its first table."""

    summary: dict[str, Any]

    def _subject(self) -> str:
        table = next(iter(kind_of(self.summary).catalogue.tables))
        return plural(len(getattr(self, table)), table.removesuffix("s"))

    def _view(self) -> "RenderableType":
        return kind_of(self.summary).view(self)

    def _warnings(self) -> list[str]:
        return list(self.summary.get("warnings", []))


class _Privatized(DisplayedDict):
    def _figures(self) -> list[str]:
        return ["out", "lines", "mechanism", "epsilon"]


def as_privatized(written: "Privatized") -> "Privatized":
    """Give what `privatize` returns its looks."""
    return cast("Privatized", _Privatized(written))
