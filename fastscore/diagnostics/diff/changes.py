"""What `diff` returns. docs/diagnose.md says what each field means."""

from typing import NotRequired, TypedDict

from fastscore.core.settings import Setting
from fastscore.results.summary import KeyValue


class Change(TypedDict):
    """A figure in each result, and b − a."""

    a: float | None
    b: float | None
    change: float | None


class GroupChange(TypedDict):
    """A group of either result."""

    by: dict[str, KeyValue]
    only_in: str | None
    figures: dict[str, Change]


class GateCounts(TypedDict):
    """How a gate fared in one result."""

    passed: bool
    checked: int
    failed: int


class GateChange(TypedDict):
    """A gate of either result."""

    gate: str
    a: GateCounts | None
    b: GateCounts | None


class Mover(TypedDict):
    """A segment, with its scores and contribution, or a category, with its errors."""

    where: dict[str, KeyValue]
    only_in: str | None
    a_rows: NotRequired[int | None]
    b_rows: NotRequired[int | None]
    a_score: NotRequired[float | None]
    b_score: NotRequired[float | None]
    contribution: NotRequired[float]
    a_error: NotRequired[float | None]
    b_error: NotRequired[float | None]
    error_change: NotRequired[float]
    fp_change: NotRequired[int]
    fn_change: NotRequired[int]
    a: NotRequired[float | None]
    b: NotRequired[float | None]
    change: NotRequired[float]


class Movers(TypedDict):
    """The lines of a table that changed most, and the sums of the rest."""

    count: int
    only_in_a: int
    only_in_b: int
    top: list[Mover]
    rest: dict[str, float]


class Chance(TypedDict):
    """The 95% interval of the change in score, taking the map segments as independent pairs."""

    low: float
    high: float
    segments: int
    could_be_chance: bool
    verdict: str


class Comparison(TypedDict):
    """What changed from result `a` to result `b`."""

    a: str
    b: str
    warnings: list[str]
    settings: dict[str, dict[str, Setting]]
    truths_differ: bool
    figures: dict[str, Change]
    chance: Chance | None  # None with a single segment, or without by_map.
    groups: list[GroupChange]
    gates: list[GateChange]
    by_map: Movers | None
    by_time: Movers | None
    by_category: Movers | None
    lines: NotRequired[dict[str, Movers]]  # For every command but `score`, by table.
