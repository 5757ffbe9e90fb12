"""Gates: limits on a result's figures. They are parsed, and never run as code. `judging.py` applies them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fastscore.core.catalogue import Catalogue
from fastscore.core.errors import InputError, did_you_mean, plural, quoted
from fastscore.core.validation import by_column
from fastscore.results.kinds import Figures, kind_of
from fastscore.results.summary import Failure, Verdict

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GRAMMAR = re.compile(
    r"\s*(?P<start>[^<>=\[]+?)(?:\[(?P<lines>.+)\](?P<end>\.\w+))?\s*(?P<operator>>=|<=|==|>|<)(?P<limit>[^<>=]+)"
)
_LIMIT = re.compile(
    rf"(?P<number>[+-]?{_NUMBER})"
    rf"|(?:(?P<before>{_NUMBER})\*)?(?:median\((?P<window>[1-9][0-9]*)\)|(?P<baseline>[a-z].*?))"
    rf"(?:\*(?P<after>{_NUMBER}))?(?P<offset>[+-]{_NUMBER})?"
)
_COMMA_BEFORE_A_COLUMN = re.compile(r",(?=[^,=]*=)")  # A value may hold commas too.


class _Limit(NamedTuple):
    """A number, to which a multiple of another figure, or of the median of a history's last entries, may be added."""

    text: str
    number: float
    window: int | None
    baseline: str | None
    factor: float


def _parse_limit(written: str, catalogue: Catalogue) -> _Limit | None:
    text = "".join(written.split())
    match = _LIMIT.fullmatch(text)
    if not match:
        return None
    baseline = None
    if match["baseline"]:
        spelt_alike = (field for field in catalogue.figures if "".join(field.split()) == match["baseline"])
        if (baseline := next(spelt_alike, None)) is None:
            if advice := did_you_mean(match["baseline"], catalogue.figures, cutoff=0.8):
                raise InputError(f"The limit {quoted(text)} of a gate names no figure of the summary.{advice}")
            return None
    number = float(match["number"] or match["offset"] or 0)
    window = int(match["window"]) if match["window"] else None
    factor = float(match["before"] or 1) * float(match["after"] or 1)
    return _Limit(text, number, window, baseline, factor) if math.isfinite(number) else None


@dataclass(frozen=True)
class Gate:
    """A limit such as `score>=0.8`, on every group, or `by_map[area=north].score>=0.5`, on some lines of a table."""

    text: str
    field: str
    operator: str
    limit: float  # With a window or a baseline, what is added to that, once it is scaled.
    table: str | None = None  # None for the summary.
    lines: tuple[str, ...] = ()  # As COLUMN=VALUE.
    window: int | None = None  # How many earlier entries of the history the limit follows.
    factor: float = 1.0
    baseline: str | None = None  # The figure of the same summary or group that the limit follows.

    @classmethod
    def parse(cls, text: object, catalogue: Catalogue) -> "Gate":
        """Read one gate, whose field the catalogue must have."""
        match = _GRAMMAR.fullmatch(str(text))
        limit = _parse_limit(match["limit"], catalogue) if match else None
        if not match or not limit:
            raise InputError(
                f"The gate {quoted(text)} is not a field, one of >= > <= < ==, and a number, another figure or a "
                "limit such as 1.2*median(7). In a shell, put it in quotes: --gate 'score>=0.8'."
            )
        field = match["start"] + (match["end"] or "")
        table = _table_of(field, catalogue, text)
        subject = field
        lines = []
        if match["lines"]:
            subject = f"{match['start']}[{match['lines']}]{match['end']}"
            lines = _COMMA_BEFORE_A_COLUMN.split(match["lines"])
            if not table or not all("=" in line for line in lines):
                raise InputError(
                    f"The gate {quoted(text)} must select lines of a table, as in by_map[area=north].score."
                )
        if limit.window and table:
            raise InputError(f"The gate {quoted(text)} follows the history, which holds only the figures of summaries.")
        if limit.baseline and table:
            raise InputError(f"The gate {quoted(text)} limits a table by a figure of the summary. Give it a number.")
        return cls(
            text=f"{subject}{match['operator']}{limit.text}",
            field=field,
            operator=match["operator"],
            limit=limit.number,
            table=table,
            lines=tuple(lines),
            window=limit.window,
            factor=limit.factor,
            baseline=limit.baseline,
        )

    @property
    def fields(self) -> list[str]:
        """The field that it limits, and any that its limit follows."""
        return [self.field, self.baseline] if self.baseline else [self.field]

    @property
    def column(self) -> str:
        """The column of its table that it limits."""
        return self.field.partition(".")[2]

    @property
    def selected(self) -> dict[str, list[str]]:
        """The values that its lines have, by column."""
        return by_column(self.lines)


def _table_of(field: str, catalogue: Catalogue, gate: object) -> str | None:
    """Return the table that a field is a column of, or None for a figure of the summary."""
    if field in catalogue.figures:
        return None
    if field in catalogue.columns:
        return field.partition(".")[0]
    known = [*catalogue.figures, *catalogue.columns]
    longer = [name for name in known if name.endswith(f".{field}")]
    nearest = did_you_mean(field, longer or known, cutoff=0)
    raise InputError(f"The gate {quoted(gate)} names {quoted(field)}, which is no field of a result.{nearest}")


def parse_gates(texts: object, catalogue: Catalogue) -> list[Gate]:
    """Read one gate or a list of them, and drop any repeat."""
    several = texts if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    return list(dict.fromkeys(Gate.parse(text, catalogue) for text in several))


def describe_failures(summary: Figures, *, shows_truth: bool = False) -> list[str]:
    """Word each gate that failed, with its segments, their values and the limit.

    A true count stays out, unless the words are for a page or a workbook that `shows_truth` anyway.
    """
    catalogue = kind_of(summary).catalogue
    return [_describe(verdict, catalogue, shows_truth) for verdict in summary["gates"] if not verdict["passed"]]


def _describe(verdict: Verdict, catalogue: Catalogue, shows_truth: bool) -> str:
    if "reason" in verdict:
        return f"The gate {verdict['gate']} failed: {verdict['reason']}"
    is_secret = catalogue.reveals(verdict["field"]) and not shows_truth
    examples = [_describe_example(failure, verdict["limit"], is_secret) for failure in verdict["failures"]]
    if more := verdict["failed"] - len(examples):
        examples.append(f"and {more:,} more")
    extent = ""
    if verdict["failures"][0]["where"]:
        noun = "segment" if verdict["field"] in catalogue.columns else "group"
        extent = f" in {verdict['failed']:,} of {plural(verdict['checked'], noun)}"
    follows_history = "median(" in verdict["gate"]
    if (is_secret and follows_history) or (has_secret_limit(verdict, catalogue) and not shows_truth):
        limit = "confidential"
    else:
        limit = "undefined" if verdict["limit"] is None else f"{verdict['limit']:.15g}"
    return f"The gate {verdict['gate']} failed{extent}: {'; '.join(examples)}. The limit is {limit}."


def has_secret_limit(verdict: Verdict, catalogue: Catalogue) -> bool:
    """Tell whether a gate's limit follows a figure that gives a true count away."""
    return "baseline" in verdict and catalogue.reveals(verdict["baseline"])


def _describe_example(failure: Failure, limit: float | None, is_secret: bool) -> str:
    place = ", ".join(f"{name}={quoted(key)}" for name, key in failure["where"].items())
    return f"{place or 'it'} is {'confidential' if is_secret else _shown(failure['value'], limit)}"


def _shown(value: float | None, limit: float | None) -> str:
    """Write a value briefly, unless it would then look equal to the limit."""
    if value is None:
        return "undefined"
    brief = f"{value:.6g}" if isinstance(value, float) else str(value)
    return repr(value) if brief == f"{limit or 0:.6g}" and value != limit else brief
