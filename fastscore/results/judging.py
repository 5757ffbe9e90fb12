"""Applying gates to a summary and its tables."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.measures import Catalogue
from fastscore.core.notices import Notice
from fastscore.results.gates import Gate, as_json, figure_at
from fastscore.results.summary import Failure, Heading, Verdict
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.source import find_column

EXAMPLES = 10
ROUNDING = 1e-12  # 1 − 0.1 − 0.2 has to pass a limit of 0.7.
LEAST_ENTRIES = 3
_SCORES = ("score", "score_sum", "weighted_score", "combined_score")
_BLIND = (
    "over half of its rows are blind: no category reaches the threshold on either side, so their scores say nothing. "
    "Lower --threshold, or gate on the error measures."
)
Scan = Callable[[str], pl.LazyFrame]
Figures = Mapping[str, Any]  # A summary, or one of its groups.


@dataclass(frozen=True)
class GateJudge:
    """It pickles, so that an executor can read the tables."""

    gates: Sequence[Gate]
    catalogue: Catalogue
    skips_undefined: bool = False
    past: Sequence[Figures] = ()  # The job's earlier summaries that passed, latest first.

    def __call__(self, summary: Heading, scan: Scan) -> list[Verdict]:
        """The verdicts that a summary holds."""
        return [
            self._of_table(gate, summary, scan) if gate.table else self._of_summary(gate, summary)
            for gate in self.gates
        ]

    def _of_summary(self, gate: Gate, summary: Figures) -> Verdict:
        groups = summary["groups"] or [summary]
        by = list(groups[0].get("by", ()))
        columns = {str(at): [group["by"][name] for group in groups] for at, name in enumerate(by)}
        limits = pl.Series([self._limit(gate, group) for group in groups], dtype=pl.Float64)
        lines = pl.LazyFrame(columns | {"value": [figure_at(group, gate.field) for group in groups], "limit": limits})
        verdict = self._verdict(gate, lines.drop_nulls("limit"), by, may_be_empty=limits.has_nulls())
        is_blind = any(_blind_share(group, gate.field) > 0.5 for group in groups)
        return _failed_for(verdict, _BLIND) if is_blind else verdict

    def _limit(self, gate: Gate, group: Figures) -> float | None:
        """None if it follows a history that is too short."""
        if gate.window is None:
            return gate.limit
        alike = (
            own
            for summary in self.past[: gate.window]
            for own in summary["groups"] or [summary]
            if own.get("by") == group.get("by")
        )
        values = [value for own in alike if (value := figure_at(own, gate.field)) is not None]
        return (
            gate.factor * statistics.median(values) + gate.limit
            if len(values) >= min(LEAST_ENTRIES, gate.window)
            else None
        )

    def _of_table(self, gate: Gate, summary: Figures, scan: Scan) -> Verdict:
        name, _, column = gate.field.partition(".")
        table = scan(name)
        positions = {own: position for position, own in enumerate(table.collect_schema())}
        labels = {key["stored_name"]: key["name"] for key in summary["keys"]}
        labels |= {own: own for own in self.catalogue.labels.get(name, ())}
        keys = [own for own in positions if own in labels]
        for wanted, values in gate.selected.items():
            spellings = {labels[own]: own for own in keys} | {own: own for own in keys}
            if (key := find_column(wanted, list(spellings))) is None:
                raise InputError(
                    f"The gate {quoted(gate.text)} selects by {quoted(wanted)}, and the lines of {name} are named by "
                    f"{first_few(list(spellings))}."
                )
            table = _selected(table, positions[spellings[key]], Selection(wanted, tuple(values), is_wanted=True))
        places = (pl.nth(positions[own]).alias(str(at)) for at, own in enumerate(keys))
        lines = table.select(*places, value=pl.nth(positions[column]), limit=pl.lit(gate.limit))
        verdict = self._verdict(gate, lines, [labels[own] for own in keys])
        if gate.lines and table.head(1).collect(engine="streaming").is_empty():
            return _failed_for(verdict | {"passed": True}, "its selection matches no line.")
        return _failed_for(verdict, _BLIND) if column == "score" and _is_mostly_blind(table, summary) else verdict

    def _verdict(self, gate: Gate, lines: pl.LazyFrame, keys: list[str], *, may_be_empty: bool = False) -> Verdict:
        """From lines that have their keys by position, a value and a limit. It keeps the worst few failures."""
        number, limit = pl.col("value").cast(pl.Float64), pl.col("limit")
        fails = ~holds(number, gate.operator, limit).fill_null(self.skips_undefined)
        counts = lines.select(pl.len(), number.count(), fails.sum().alias("failed"), limit.first())
        found, defined, failed, used = counts.collect(engine="streaming").row(0)
        failures: list[Failure] = []
        if failed:
            places = [str(at) for at in range(len(keys))]
            order = [-(number - limit).abs().fill_null(math.inf), *map(pl.col, places)]
            worst = (
                lines.filter(fails)
                .sort(order)
                .head(EXAMPLES)
                .select(*places, "value", limit)
                .collect(engine="streaming")
            )
            failures = [
                {"where": dict(zip(keys, map(as_json, line[:-2]), strict=True)), "value": line[-2]}
                for line in worst.rows()
            ]
            used = worst["limit"][0]
        if not found and not may_be_empty:  # A table with no rows has no value, and that fails.
            failed, failures = 1, [{"where": {}, "value": None}]
        return Verdict(
            gate=gate.text,
            field=gate.field,
            operator=gate.operator,
            limit=used if gate.window else gate.limit,
            passed=not failed,
            checked=defined if self.skips_undefined else found,
            failed=failed,
            failures=failures,
        )

    def warnings(self, summary: Figures) -> list[Notice]:
        """Of the gates that passed for want of a history."""
        return [
            Notice(
                "short-history",
                f"The gate {gate.text} passed unjudged: under {LEAST_ENTRIES} earlier entries have its figure.",
            )
            for gate in self.gates
            if any(self._limit(gate, group) is None for group in summary["groups"] or [summary])
        ]


def _selected(table: pl.LazyFrame, position: int, selection: Selection) -> pl.LazyFrame:
    """The lines that a gate selects by one column. The few values that could be meant settle that column's type."""
    key = pl.nth(position)
    could_be_meant = key.map_batches(lambda keys: pl.Series(selection.may_keep(keys)), pl.Boolean, is_elementwise=True)
    values = table.filter(could_be_meant).select(key.alias("key")).unique().collect(engine="streaming").to_series()
    meant = values.filter(selection.keeps_among(values, "the result")) if len(values) else values
    return table.filter(key.is_in(meant.implode(), nulls_equal=True))


def holds(value: pl.Expr, operator: str, limit: pl.Expr) -> pl.Expr:
    """A value within rounding of the limit is on it."""
    slack = (ROUNDING * limit.abs().clip(1)).clip(0, 0.25)
    low, high = limit - slack, limit + slack
    tests = {">=": value >= low, ">": value > high, "<=": value <= high, "<": value < low}
    return tests[">="] & tests["<="] if operator == "==" else tests[operator]


def _blind_share(figures: Figures, field: str) -> float:
    """The share of blind rows under a figure of a summary. The lowest of several scores rests on each of them."""
    if "tables" not in figures:
        return figures["coverage"]["blind_rows"] / max(figures["rows"], 1) if field in _SCORES else 0
    shares = {
        f"tables.{level}.{table}.score": measures.get("blind_share") or 0.0
        for level, tables in figures["tables"].items()
        for table, measures in tables.items()
    }
    return max(shares.values()) if field == "score" else shares.get(field, 0.0)


def _is_mostly_blind(table: pl.LazyFrame, summary: Figures) -> bool:
    """Whether the scores of some lines of a table say nothing."""
    names = table.collect_schema()
    if "blind_share" in names:
        share = pl.max("blind_share")
    elif "blind" in names:
        is_scored = pl.col("truth_total") + pl.col("release_total") > 0
        share = pl.col("blind").filter(is_scored).mean() if "tables" in summary else pl.mean("blind")
    elif "blind_rows" in names:
        share = pl.sum("blind_rows") / pl.sum("rows")
    else:
        return _blind_share(summary, "score") > 0.5
    if "tables" in summary:  # Each level and table is a score of its own, which the others cannot vouch for.
        table, share = table.group_by("level", "table").agg(share=share), pl.max("share")
    return bool(table.select(share > 0.5).collect(engine="streaming").item())


def _failed_for(verdict: Verdict, reason: str) -> Verdict:
    """A gate that its figures alone would pass."""
    if not verdict["passed"]:
        return verdict
    return verdict | {"passed": False, "failed": max(verdict["checked"], 1), "reason": reason}
