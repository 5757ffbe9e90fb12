"""Gates: limits on a result's figures. They are parsed, and never run as code. `judging.py` applies them."""

import datetime as dt
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fastscore.core.errors import InputError, did_you_mean, plural, quoted
from fastscore.core.measures import ALL_TABLES, CATALOGUES, SEGMENT_ERRORS, TABULATED, Catalogue, reveals
from fastscore.core.settings import Settings
from fastscore.core.validation import by_column
from fastscore.results.summary import Failure, KeyValue, Verdict

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GRAMMAR = re.compile(
    r"\s*(?P<start>[^<>=\[]+?)(?:\[(?P<lines>.+)\](?P<end>\.\w+))?\s*(?P<operator>>=|<=|==|>|<)(?P<limit>[^<>=]+)"
)
_LIMIT = re.compile(
    rf"(?P<number>[+-]?{_NUMBER})"
    rf"|(?:(?P<before>{_NUMBER})\*)?median\((?P<window>[1-9][0-9]*)\)(?:\*(?P<after>{_NUMBER}))?(?P<offset>[+-]{_NUMBER})?"
)


@dataclass(frozen=True)
class Gate:
    """Such as `score>=0.8`, for every group, or `by_map[area=north].score>=0.5`, for some lines of a table."""

    text: str
    field: str
    operator: str
    limit: float  # With a window, what is added to the scaled median.
    table: str | None = None  # None for the summary.
    lines: tuple[str, ...] = ()  # As COLUMN=VALUE.
    window: int | None = None  # How many earlier entries of the history the limit follows.
    factor: float = 1.0

    @classmethod
    def parse(cls, text: object, catalogue: Catalogue) -> "Gate":
        """Read one gate."""
        match = _GRAMMAR.fullmatch(str(text))
        limit = _LIMIT.fullmatch(written := "".join(match["limit"].split())) if match else None
        if not match or not limit or not math.isfinite(number := float(limit["number"] or limit["offset"] or 0)):
            raise InputError(
                f"The gate {quoted(text)} is not a field, one of >= > <= < ==, and a number or a limit such as "
                "1.2*median(7). In a shell, put it in quotes: --gate 'score>=0.8'."
            )
        field, lines = match["start"] + (match["end"] or ""), re.split(r",(?=[^,=]*=)", match["lines"] or "")
        if field not in (known := [*catalogue.figures, *catalogue.columns]):
            longer = [name for name in known if name.endswith(f".{field}")]
            nearest = did_you_mean(field, longer or known, cutoff=0)
            raise InputError(f"The gate {quoted(text)} names {quoted(field)}, which is no field of a result.{nearest}")
        table = None if field in catalogue.figures else field.partition(".")[0]
        if match["lines"] and not (table and all("=" in line for line in lines)):
            raise InputError(f"The gate {quoted(text)} must select lines of a table, as in by_map[area=north].score.")
        if limit["window"] and table:
            raise InputError(f"The gate {quoted(text)} follows the history, which holds only the figures of summaries.")
        name = f"{match['start']}[{match['lines']}]{match['end']}" if match["lines"] else field
        factor = float(limit["before"] or 1) * float(limit["after"] or 1)
        window = int(limit["window"]) if limit["window"] else None
        spelt = f"{name}{match['operator']}{written}"
        return cls(spelt, field, match["operator"], number, table, tuple(filter(None, lines)), window, factor)

    @property
    def selected(self) -> dict[str, list[str]]:
        """The values that its lines have, by column."""
        return by_column(self.lines)

    @property
    def needs_errors(self) -> bool:
        """Whether it is about an error measure."""
        is_of_segments = self.table in ("by_map", "by_time") and self.field.partition(".")[2] in SEGMENT_ERRORS
        return is_of_segments or self.field.startswith(("errors.", "by_size."))


def as_json(key: KeyValue | dt.date) -> KeyValue:
    """A stored key as JSON holds it."""
    return key.isoformat() if isinstance(key, dt.date) else key


def parse_gates(texts: object, catalogue: Catalogue = CATALOGUES["score"]) -> list[Gate]:
    """From one gate or a list of them."""
    several = texts if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    return list(dict.fromkeys(Gate.parse(text, catalogue) for text in several))


def check_gates_apply(gates: list[Gate], settings: Settings) -> None:
    """A gate on a table that will not be there must not pass for want of rows."""
    for gate in gates:
        if gate.table in ("by_time", "by_category_time") and not settings.columns.time_keys:
            raise InputError(f"The gate {quoted(gate.text)} needs a time axis: name its columns with --time.")
        if gate.table in ("map_series", "category_series") and not settings.measures.trend_window:
            raise InputError(f"The gate {quoted(gate.text)} needs --trend-window.")
        if gate.field == "errors.top_drop_rate" and not settings.measures.drop_top:
            raise InputError(f"The gate {quoted(gate.text)} needs --drop-top.")


def figure_at(figures: Mapping[str, Any], field: str) -> Any:
    """A dotted field of a summary or a group; None if it is undefined, or newer than the summary."""
    for name, found in figures.items():  # The name of a level or a table may hold a dot.
        if field == name:
            return found
        is_inside = field.startswith(f"{name}.") and isinstance(found, Mapping)
        if is_inside and (inner := figure_at(found, field[len(name) + 1 :])) is not None:
            return inner
    return None


def figure_names(figures: Mapping[str, Any]) -> list[str]:
    """The fields that a summary of any command, or one of its groups, may have."""
    if "tables" not in figures:
        return list(CATALOGUES["marginals" if "k_marginal" in figures else "score"].figures)
    tables = figures["tables"]
    return [
        "score",
        *(f"tables.{level}.{table}.{name}" for level in tables for table in tables[level] for name in TABULATED),
    ]


def describe_failure(verdict: Verdict) -> str:
    """The gate, the segments, their values and the limit. A true total stays out of logs."""

    def one(failure: Failure) -> str:
        value = failure["value"]
        shown = "undefined" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        shown = repr(value) if shown == f"{verdict['limit'] or 0:.6g}" and value != verdict["limit"] else shown
        shown = "confidential" if reveals(verdict["field"]) else shown
        place = ", ".join(f"{name}={quoted(key)}" for name, key in failure["where"].items())
        return f"{place} is {shown}" if place else f"it is {shown}"

    if "reason" in verdict:
        return f"The gate {verdict['gate']} failed: {verdict['reason']}"
    failures, more = verdict["failures"], verdict["failed"] - len(verdict["failures"])
    is_secret = "median(" in verdict["gate"] and reveals(verdict["field"])
    limit = "confidential" if is_secret else f"{verdict['limit']:.15g}"
    kind = "segment" if verdict["field"].startswith(ALL_TABLES) else "group"
    extent = f" in {verdict['failed']:,} of {plural(verdict['checked'], kind)}" if failures[0]["where"] else ""
    found = "; ".join(map(one, failures)) + (f"; and {more:,} more" if more else "")
    return f"The gate {verdict['gate']} failed{extent}: {found}. The limit is {limit}."
