"""Gates: limits on a result's figures. They are parsed, and never run as code."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from fastscore.core.errors import InputError, did_you_mean, plural, quoted
from fastscore.core.measures import COLUMNS, FIGURES, reveals
from fastscore.core.settings import Settings
from fastscore.results.summary import Failure, Figures, KeyValue, Summary, Verdict
from fastscore.runtime.frames import pick

EXAMPLES = 10
ROUNDING = 1e-12  # 1 − 0.1 − 0.2 has to pass a limit of 0.7.
_GRAMMAR = re.compile(r"\s*([\w.]+)\s*(>=|<=|==|>|<)\s*([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)\s*")


@dataclass(frozen=True)
class Gate:
    """Such as `score>=0.8`, for every group, or `by_map.score>=0.5`, for every row of a table."""

    text: str
    field: str
    operator: str
    limit: float

    @classmethod
    def parse(cls, text: object, known: Iterable[str] = (*FIGURES, *COLUMNS)) -> "Gate":
        """Read one gate."""
        match = _GRAMMAR.fullmatch(str(text))
        if not match or not math.isfinite(float(match[3])):
            raise InputError(
                f"The gate {quoted(text)} is not a field, one of >= > <= < ==, and a number. "
                "In a shell, put it in quotes: --gate 'score>=0.8'."
            )
        if match[1] not in (known := list(known)):
            longer = [name for name in known if name.endswith(f".{match[1]}")]
            nearest = did_you_mean(match[1], longer or known, cutoff=0)
            raise InputError(
                f"The gate {quoted(text)} names {quoted(match[1])}, which is no field of a result.{nearest}"
            )
        return cls("".join(match.groups()), match[1], match[2], float(match[3]))

    @property
    def table(self) -> str | None:
        """The table that it is about; None for the summary."""
        return self.field.partition(".")[0] if self.field in COLUMNS else None

    @property
    def needs_errors(self) -> bool:
        """Whether it is about an error measure."""
        return self.field.startswith(("errors.", "by_size."))

    def holds(self, value: Any) -> Any:
        """For a number or a Polars expression. A value within rounding of the limit is on it."""
        slack = min(ROUNDING * max(abs(self.limit), 1), 0.25)
        low, high = self.limit - slack, self.limit + slack
        tests = {">=": value >= low, ">": value > high, "<=": value <= high, "<": value < low}
        return tests[">="] & tests["<="] if self.operator == "==" else tests[self.operator]

    def judge(self, values: pl.LazyFrame, keys: Mapping[str, str], column: str) -> Verdict:
        """Check a column, and keep the worst few failures. `keys` maps stored names to the user's."""
        positions = {name: position for position, name in enumerate(values.collect_schema())}
        places = [name for name in positions if name in keys]
        value = pl.col("value")
        named = values.select(
            *(pl.nth(positions[name]).alias(str(at)) for at, name in enumerate(places)), value=pl.nth(positions[column])
        )
        number = value.cast(pl.Float64)
        fails, distance = ~self.holds(number).fill_null(False), (number - self.limit).abs().fill_null(math.inf)
        checked, failed = named.select(pl.len(), fails.sum()).collect(engine="streaming").row(0)
        failures: list[Failure] = []
        if failed:
            order = [-distance, *(pl.col(str(at)) for at in range(len(places)))]
            worst = named.filter(fails).sort(order).head(EXAMPLES).collect(engine="streaming")
            for *where, found in pick(worst, [*map(str, range(len(places))), "value"]).rows():
                failures.append(
                    {
                        "where": dict(zip((keys[name] for name in places), map(as_json, where), strict=True)),
                        "value": found,
                    }
                )
        if not checked:  # A table with no rows has no value, and that fails.
            failed, failures = 1, [{"where": {}, "value": None}]
        return Verdict(
            gate=self.text,
            field=self.field,
            operator=self.operator,
            limit=self.limit,
            passed=not failed,
            checked=checked,
            failed=failed,
            failures=failures,
        )


def as_json(key: KeyValue | dt.date) -> KeyValue:
    """A stored key as JSON holds it."""
    return key.isoformat() if isinstance(key, dt.date) else key


def parse_gates(texts: object) -> list[Gate]:
    """From one gate or a list of them."""
    several = texts if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    return list(dict.fromkeys(Gate.parse(text) for text in several))


def check_gates_apply(gates: list[Gate], settings: Settings) -> None:
    """A gate on a table that will not be there must not pass for want of rows."""
    for gate in gates:
        if gate.table in ("by_time", "by_category_time") and not settings.columns.time_keys:
            raise InputError(f"The gate {quoted(gate.text)} needs a time axis: name its columns with --time.")
        if gate.table in ("map_series", "category_series") and not settings.measures.trend_window:
            raise InputError(f"The gate {quoted(gate.text)} needs --trend-window.")


def figure_at(figures: Mapping[str, Any], field: str) -> Any:
    """A dotted field of a summary or a group; None if it is undefined, or newer than the summary."""
    found: Any = figures
    for name in field.split("."):
        found = None if found is None else found.get(name)
    return found


def judge_all(gates: list[Gate], summary: Summary, scan: Callable[[str], pl.LazyFrame]) -> list[Verdict]:
    """The verdicts that a summary holds."""
    verdicts = []
    for gate in gates:
        if gate.table:
            keys = {key["stored_name"]: key["name"] for key in summary["keys"]}
            own = (
                {"window": "window"}
                if gate.table.endswith("_series")
                else {"size_from": "size_from"}
                if gate.table == "by_size"
                else {}
            )
            verdicts.append(gate.judge(scan(gate.table), keys | own, gate.field.partition(".")[2]))
        else:
            groups, whole = summary["groups"], list[Figures]([summary])
            by = list(groups[0]["by"]) if groups else []
            columns = {str(at): [group["by"][name] for group in groups] for at, name in enumerate(by)}
            values = pl.LazyFrame(columns | {"value": [figure_at(group, gate.field) for group in [*groups] or whole]})
            verdicts.append(gate.judge(values, {str(at): name for at, name in enumerate(by)}, "value"))
    return verdicts


def describe_failure(verdict: Verdict) -> str:
    """The gate, the segments, their values and the limit. A true total stays out of logs."""

    def one(failure: Failure) -> str:
        value = failure["value"]
        shown = "undefined" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        shown = repr(value) if shown == f"{verdict['limit']:.6g}" and value != verdict["limit"] else shown
        shown = "confidential" if reveals(verdict["field"]) else shown
        place = ", ".join(f"{name}={quoted(key)}" for name, key in failure["where"].items())
        return f"{place} is {shown}" if place else f"it is {shown}"

    failures, more = verdict["failures"], verdict["failed"] - len(verdict["failures"])
    kind = "segment" if verdict["field"] in COLUMNS else "group"
    extent = f" in {verdict['failed']:,} of {plural(verdict['checked'], kind)}" if failures[0]["where"] else ""
    found = "; ".join(map(one, failures)) + (f"; and {more:,} more" if more else "")
    return f"The gate {verdict['gate']} failed{extent}: {found}. The limit is {verdict['limit']:.15g}."
