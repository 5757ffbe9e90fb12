"""The options of an inference study: its table, and the analysis of that table."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from fastscore.core.errors import InputError, flag, quoted
from fastscore.core.settings import Section
from fastscore.core.validation import choice, listed, names, number, repeated, whole_number
from fastscore.tables.columns.cuts import Cut
from fastscore.tables.columns.text import plain_text
from fastscore.tables.source import find_column

MOST_VARIABLES = 30


def _as_level(value: object) -> str:
    """Spell a value in the way that the tables' levels are spelt."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return str(plain_text(pl.Series([text])).item())


def _split_assignment(keyword: str, text: str, allowed: tuple[str, ...]) -> tuple[str, str]:
    """Split COLUMN=VALUE, in which either part may hold another =. A lone response need not be named."""
    equals_signs = [position for position, letter in enumerate(text) if letter == "="]
    splits = [(text[:position].strip(), text[position + 1 :].strip()) for position in equals_signs]
    for column, value in reversed(splits):  # The longest name wins.
        if find_column(column, allowed) is not None:
            return column, value
    if keyword == "event" and len(allowed) == 1:
        return allowed[0], text
    if not splits:
        raise InputError(f"{flag(keyword)} must have the form COLUMN=VALUE, not {quoted(text)}.")
    return splits[0]


def _by_column(keyword: str, given: Any, allowed: tuple[str, ...], role: str) -> dict[str, object]:
    """Read an option that gives a value to some `allowed` columns, as a mapping or as texts like COLUMN=VALUE."""
    if isinstance(given, Mapping):
        pairs = [(str(name), value) for name, value in given.items()]
    else:
        texts = [given] if isinstance(given, str) else list(map(str, listed(given)))
        pairs = [_split_assignment(keyword, text, allowed) for text in texts]

    values = {}
    for name, value in pairs:
        column = find_column(name, allowed)
        if column is None:
            raise InputError(f"{flag(keyword)} names {quoted(name)}, which is not one of the {role}.")
        values[column] = value
    if len(values) < len(pairs):
        raise InputError(f"{flag(keyword)} names one column twice.")
    return values


def _levels_by_column(keyword: str, given: Any, allowed: tuple[str, ...], role: str) -> dict[str, str]:
    """Read an option that names a level of some `allowed` columns."""
    return {column: _as_level(value) for column, value in _by_column(keyword, given, allowed, role).items()}


def _refuse_repeats(columns: tuple[str, ...]) -> None:
    for column in columns:
        if columns.count(column) > 1:
            raise InputError(f"Column {quoted(column)} is named twice.")


@dataclass(frozen=True)
class InferenceDesign(Section):
    """The variables of the table that is released, and the regressions that are run on it."""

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
            predictors=names(self.predictors),
            response=names(self.response),
            split_by=names(self.split_by),
            variables=names(self.variables),
        )
        if not self.predictors or not self.response:
            raise InputError("Name the columns of the regression with --predictors and --response.")
        analysed = (*self.split_by, *self.predictors, *self.response)
        _refuse_repeats(analysed)
        _refuse_repeats(self.variables)
        variables = tuple(dict.fromkeys((*self.variables, *analysed)))
        if self.count is not None and str(self.count) in variables:
            raise InputError(f"Column {quoted(self.count)} cannot be both a variable and --count.")
        if len(variables) > MOST_VARIABLES:
            raise InputError(f"A table has at most {MOST_VARIABLES} variables. Name fewer.")
        cuts = _by_column("cut", self.cut, variables, "variables")
        self._store(
            variables=variables,
            count=None if self.count is None else ",".join(map(str, repeated(self.count))),
            cut={column: Cut.parse(column, edges) for column, edges in cuts.items()},
            reference=_levels_by_column("reference", self.reference, self.predictors, "predictors"),
            event=_levels_by_column("event", self.event, self.response, "responses"),
            missing=choice("missing", self.missing, ("drop", "level")),
            alpha=number("alpha", self.alpha, 1e-12, 0.5),
            trees=whole_number("trees", self.trees, 0, 100_000),
        )

    def recorded(self) -> dict[str, object]:
        """Return the options in the form in which the summary holds them."""
        return asdict(self) | {"cut": {column: cut.edges for column, cut in self.cut.items()}}
