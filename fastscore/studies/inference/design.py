"""What an inference study is told."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from fastscore.core.errors import InputError, flag, quoted
from fastscore.core.settings import Section
from fastscore.core.validation import choice, listed, names, number, whole_number
from fastscore.tables.columns.cuts import Cut
from fastscore.tables.columns.text import plain_text
from fastscore.tables.source import find_column

MOST_VARIABLES = 30


def _as_level(value: object) -> str:
    """Spelt as the tables' levels are."""
    return str(plain_text(pl.Series([str(value).lower() if isinstance(value, bool) else str(value)])).item())


def _split(keyword: str, text: str, allowed: tuple[str, ...]) -> tuple[str, str]:
    """COLUMN=VALUE, either of which may hold another =. A lone response need not be named."""
    ways = [(text[:at].strip(), text[at + 1 :].strip()) for at, letter in enumerate(text) if letter == "="]
    if named := [way for way in ways if find_column(way[0], allowed) is not None]:
        return named[-1]
    if keyword == "event" and len(allowed) == 1:
        return allowed[0], text
    if not ways:
        raise InputError(f"{flag(keyword)} must have the form COLUMN=VALUE, not {quoted(text)}.")
    return ways[0]


def _by_column(keyword: str, given: Any, allowed: tuple[str, ...], role: str) -> dict[str, object]:
    """A mapping, or texts of the form COLUMN=VALUE."""
    if isinstance(given, Mapping):
        pairs = [(str(column), value) for column, value in given.items()]
    else:
        texts = [given] if isinstance(given, str) else list(map(str, listed(given)))
        pairs = [_split(keyword, text, allowed) for text in texts]
    if odd := [column for column, _ in pairs if find_column(column, allowed) is None]:
        raise InputError(f"{flag(keyword)} names {quoted(odd[0])}, which is not one of the {role}.")
    pairs = [(str(find_column(column, allowed)), value) for column, value in pairs]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{flag(keyword)} names one column twice.")
    return {column: value if keyword == "cut" else _as_level(value) for column, value in pairs}


@dataclass(frozen=True)
class InferenceDesign(Section):
    """The table, and the analysis of it."""

    predictors: tuple[str, ...] = ()
    response: tuple[str, ...] = ()
    split_by: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    count: str | None = None
    cut: dict[str, Cut] = field(default_factory=dict)
    reference: dict[str, str] = field(default_factory=dict)
    event: dict[str, str] = field(default_factory=dict)
    missing: str = "drop"
    alpha: float = 0.05
    trees: int = 250

    def __post_init__(self) -> None:
        self._store(
            **{role: names(getattr(self, role)) for role in ("predictors", "response", "split_by", "variables")}
        )
        if not self.predictors or not self.response:
            raise InputError("Name the columns of the regression with --predictors and --response.")
        analysed = (*self.split_by, *self.predictors, *self.response)
        for some in (analysed, self.variables):
            if twice := [name for name in some if some.count(name) > 1]:
                raise InputError(f"Column {quoted(twice[0])} is named twice.")
        variables = tuple(dict.fromkeys((*self.variables, *analysed)))
        if self.count is not None and str(self.count) in variables:
            raise InputError(f"Column {quoted(self.count)} cannot be both a variable and --count.")
        if len(variables) > MOST_VARIABLES:
            raise InputError(f"A table has at most {MOST_VARIABLES} variables. Name fewer.")
        cuts = _by_column("cut", self.cut, variables, "variables")
        self._store(
            variables=variables,
            count=None if self.count is None else str(self.count),
            cut={column: Cut.parse(column, edges) for column, edges in cuts.items()},
            reference=_by_column("reference", self.reference, self.predictors, "predictors"),
            event=_by_column("event", self.event, self.response, "responses"),
            missing=choice("missing", self.missing, ("drop", "level")),
            alpha=number("alpha", self.alpha, 1e-12, 0.5),
            trees=whole_number("trees", self.trees, 0, 100_000),
        )

    def recorded(self) -> dict[str, object]:
        """As the summary holds it."""
        return asdict(self) | {"cut": {column: cut.edges for column, cut in self.cut.items()}}
