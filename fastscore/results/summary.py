"""The shape of every summary's start, and of the summary of `score`. docs/results.md says what each field means."""

import datetime as dt
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from fastscore.core.settings import Setting

KeyValue = str | float | None  # As JSON holds a key.


class StoredKey(TypedDict):
    """A key column of the job."""

    role: str
    name: str
    stored_name: str


class Failure(TypedDict):
    """A group, or a line of a table, that failed a gate."""

    where: dict[str, KeyValue]
    value: float | None


class GroupVerdict(TypedDict):
    """How one group fared at one gate."""

    passed: bool | None  # None if the gate found nothing of it to judge.
    value: float | None  # Its figure or, in a table, that of its worst line.


class Verdict(TypedDict):
    """How one gate fared."""

    gate: str
    field: str
    operator: str
    limit: float | None  # The one that was used. None if it follows a history that is too short.
    passed: bool
    checked: int
    failed: int
    failures: list[Failure]  # The worst few.
    baseline: NotRequired[str]  # The figure that its limit follows, if there is one.
    reason: NotRequired[str]  # Why it failed, if not by its values.
    groups: NotRequired[list[GroupVerdict]]  # One for each of the summary's groups, if it has any.


class Errors(TypedDict):
    """The error measures."""

    cells: dict[str, float | None]
    totals: dict[str, float | None]
    spurious_rate: float | None
    drop_rate: float | None
    median_relative_error: float | None
    overlap: float | None
    within_10_percent: float | None
    within_25_percent: float | None
    within_50_percent: float | None
    top_drop_rate: float | None


class Coverage(TypedDict):
    """What the score could not take at its word."""

    truth_only_rows: int
    release_only_rows: int
    empty_rows: int
    clipped_cells: int
    missing_cells: int
    blind_rows: int
    seen_share: float | None


class ScoreFigures(TypedDict):
    """What is known of a whole release, or of one group."""

    rows: int
    categories: int
    score: float
    score_sum: float
    weighted_score: float | None
    combined_score: float | None
    penalties: dict[str, float]
    confusion: dict[str, int]
    coverage: Coverage
    trend: dict[str, dict[str, float | None]] | None
    errors: Errors | None


class GroupFigures(ScoreFigures):
    """One of the releases that `by` splits a table into."""

    by: dict[str, KeyValue]


class Heading(TypedDict):
    """What the summary of every command's result has."""

    command: NotRequired[str]  # Unless it is `score`.
    format_version: int
    fastscore_version: str
    settings: dict[str, Setting]
    keys: list[StoredKey]
    warnings: list[str]
    warning_codes: NotRequired[list[str]]  # One for each warning. Results from before there were codes lack it.
    gates: list[Verdict]


class Summary(Heading, ScoreFigures):
    """What the summary.json of `score` holds."""

    groups: list[GroupFigures]


def as_json(key: KeyValue | dt.date) -> KeyValue:
    """Return a stored key as JSON holds it."""
    return key.isoformat() if isinstance(key, dt.date) else key


def figure_at(figures: Mapping[str, Any], field: str) -> Any:
    """Return a dotted field of a summary or a group, or None if it is undefined or newer than the summary."""
    for name, value in figures.items():  # The name of a level or a table may hold a dot.
        if field == name:
            return value
        if field.startswith(f"{name}.") and isinstance(value, Mapping):
            inner = figure_at(value, field.removeprefix(f"{name}."))
            if inner is not None:
                return inner
    return None
