"""How a result shows itself at a prompt and in a notebook."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from fastscore.core.errors import FastscoreError, first_few, plural, printable, quoted
from fastscore.core.wording import in_keywords

if TYPE_CHECKING:
    from rich.console import RenderableType

COLUMNS = 100
MOST_ITEMS = 3  # Of a figure that has many.
_PREFORMATTED = '<pre style="line-height:1.25;white-space:pre;overflow-x:auto">{code}</pre>'


class Displayed:
    """A result whose repr is one line, and whose HTML is its terminal view and its warnings."""

    __slots__ = ()

    def _title(self) -> str:
        return type(self).__name__

    def _subject(self) -> str:
        """Say in a few words what it is of, such as '4 groups'."""
        return ""

    def _figures(self) -> Sequence[str]:
        """Name the attributes that the repr shows."""
        return ()

    def _view(self) -> RenderableType:
        raise NotImplementedError

    def _warnings(self) -> Iterable[str]:
        return ()

    def __repr__(self) -> str:
        subject = [f"of {self._subject()}"] if self._subject() else []
        figures = [f"{name}={_briefly(getattr(self, name))}" for name in self._figures()]
        return f"<{' '.join([f'fastscore.{self._title()}', *subject, *figures])}>"

    def _repr_html_(self) -> str:
        from rich.console import Console
        from rich.text import Text

        console = Console(file=io.StringIO(), width=COLUMNS, record=True, highlight=False, force_jupyter=False)
        try:
            console.print(self._view())
        except FastscoreError as error:  # Its folder may be gone, which is no reason to fail a notebook's cell.
            return _PREFORMATTED.format(code=escape(f"{self!r}\n{error}"))
        for warning in self._warnings():
            console.print(Text.assemble(("Warning: ", "bold"), printable(in_keywords(warning))))
        return console.export_html(code_format=_PREFORMATTED, inline_styles=True)


def _briefly(figure: Any) -> str:
    """Spell a figure, or the first few of a mapping or an array of them."""
    if isinstance(figure, str):
        return quoted(figure)
    if isinstance(figure, float):
        return f"{figure:.4f}"
    if not isinstance(figure, Iterable):
        return repr(figure)
    more = ["…"] if len(cast(Sequence[Any], figure)) > MOST_ITEMS else []
    if isinstance(figure, Mapping):
        items = [f"{quoted(name)}: {_briefly(item)}" for name, item in islice(figure.items(), MOST_ITEMS)]
        return "{" + ", ".join(items + more) + "}"
    return "[" + ", ".join([*map(_briefly, islice(figure, MOST_ITEMS)), *more]) + "]"


def grid_of(lines: Iterable[Sequence[object]]) -> RenderableType:
    """Lay out some lines of figures, for a result that has no command's view."""
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for line in lines:
        grid.add_row(*(Text(printable(cell) if isinstance(cell, str) else _briefly(cell)) for cell in line))
    return grid


class DisplayedDict(Displayed, dict[str, Any]):
    """A result that is a dict in all but its looks. It is pickled and copied as a plain one.

    The figures of its repr are items, which are attributes too. It is named `_Title` after its type, `Title`.
    """

    def _title(self) -> str:
        return type(self).__name__.lstrip("_")

    def _view(self) -> RenderableType:
        return grid_of(item for item in self.items() if item[0] != "warnings")

    def _warnings(self) -> Iterable[str]:
        return cast(list[str], self.get("warnings", []))

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{self._title()!r} object has no attribute {name!r}")
        return self[name]

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; a dict of {', '.join(map(str, self))}>"

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


def groups_in(summary: Mapping[str, Any]) -> str:
    """Say how many groups a summary has, or nothing if it has none. Their pooled figures stand for none of them."""
    groups = summary.get("groups")
    return f"{plural(len(groups), 'group')} by {first_few(list(groups[0]['by']), MOST_ITEMS)}" if groups else ""
