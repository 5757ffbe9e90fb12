"""Applying gates to a summary and its tables. Every command and every study judges its gates here."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.core.validation import choice
from fastscore.results.gates import Gate, parse_gates
from fastscore.results.kinds import Figures, Kind, Options, ReleaseKind
from fastscore.results.summary import Failure, GroupVerdict, Verdict, as_json, figure_at
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.source import find_column

EXAMPLES = 10
ROUNDING = 1e-12  # 1 − 0.1 − 0.2 has to pass a limit of 0.7.
LEAST_ENTRIES = 3
MOST_BLIND_SHARE = 0.5
_BLIND = (
    "over half of its rows are blind: no category reaches the threshold on either side, so their scores say nothing. "
    "Lower --threshold, or gate on the error measures."
)
_VALUE, _LIMIT = pl.col("value").cast(pl.Float64), pl.col("limit")

Scan = Callable[[str], pl.LazyFrame]  # Opens a table by its name.
Past = Callable[[int], Sequence[Figures]]  # Gives up to so many of a job's earlier summaries that passed, latest first.


def _no_tables(name: str) -> pl.LazyFrame:
    raise KeyError(name)


@dataclass(frozen=True)
class GateJudge:
    """Some gates, and all that their verdicts depend on. It pickles, so that an executor can read the tables."""

    gates: Sequence[Gate]
    kind: Kind
    skips_undefined: bool = False
    past: Sequence[Figures] = ()  # The job's earlier summaries that passed, latest first.

    @classmethod
    def pick(cls, kind: ReleaseKind, options: Options, past: Past | None = None) -> "GateJudge":
        """Read the gates among a command's options, and as much of its history as they follow."""
        gates = parse_gates(options.get("gate", []), kind.catalogue_for(options))
        undefined = choice("gate_undefined", options.get("gate_undefined", "fail"), ("fail", "skip"))
        if past is None:
            refuse_histories(gates)
        window = max((gate.window or 0 for gate in gates), default=0)
        return cls(gates, kind, skips_undefined=undefined == "skip", past=past(window) if past and window else ())

    @property
    def tables(self) -> list[str]:
        """The tables that its gates read."""
        return [gate.table for gate in self.gates if gate.table]

    def __call__(self, summary: Figures, scan: Scan = _no_tables) -> list[Verdict]:
        """Return each gate's verdict."""
        return [
            self._judge_table(gate, scan(gate.table), summary) if gate.table else self._judge_summary(gate, summary)
            for gate in self.gates
        ]

    def passes(self, summary: Figures, scan: Scan = _no_tables) -> bool:
        """Tell whether every gate holds."""
        return all(verdict["passed"] for verdict in self(summary, scan))

    def warnings(self, summary: Figures) -> list[Notice]:
        """Warn of the gates that passed for want of a history."""
        return [
            Notice(
                "short-history",
                f"The gate {gate.text} passed unjudged: under {LEAST_ENTRIES} earlier entries have its figure.",
            )
            for gate in self.gates
            if gate.window and any(self._limit(gate, group) is None for group in _groups_of(summary))
        ]

    def _limit(self, gate: Gate, group: Figures) -> float | None:
        """Return a gate's limit for one group, or None if it follows a history that is too short, or no figure."""
        if gate.baseline:
            baseline = figure_at(group, gate.baseline)
            return None if baseline is None else gate.factor * float(baseline) + gate.limit
        if gate.window is None:
            return gate.limit
        earlier_groups = [earlier for summary in self.past[: gate.window] for earlier in _groups_of(summary)]
        figures = [figure_at(earlier, gate.field) for earlier in earlier_groups if earlier.get("by") == group.get("by")]
        defined = [figure for figure in figures if figure is not None]
        if len(defined) < min(LEAST_ENTRIES, gate.window):
            return None
        return gate.factor * float(statistics.median(defined)) + gate.limit

    def _judge_summary(self, gate: Gate, summary: Figures) -> Verdict:
        groups = _groups_of(summary)
        key_names = list(groups[0].get("by", ()))
        keys = {str(position): [group["by"][name] for group in groups] for position, name in enumerate(key_names)}
        values = [figure_at(group, gate.field) for group in groups]
        limits = pl.Series([self._limit(gate, group) for group in groups], dtype=pl.Float64)
        lines = pl.LazyFrame(keys | {"value": values, "limit": limits})
        if gate.window:
            lines = lines.drop_nulls("limit")
        verdict = self._verdict(gate, lines, key_names, may_be_empty=limits.has_nulls())
        if gate.baseline:
            verdict["baseline"] = gate.baseline
        are_blind = [self.kind.blind_share(group, gate.field) > MOST_BLIND_SHARE for group in groups]
        if summary.get("groups"):
            verdict["groups"] = self._of_groups(gate, lines, summary, list(keys), are_blind)
        return _failed_for(verdict, _BLIND) if any(are_blind) else verdict

    def _judge_table(self, gate: Gate, table: pl.LazyFrame, summary: Figures) -> Verdict:
        # Columns are taken by position, since Polars would read a key named `^a.*$` as a pattern.
        positions = {name: position for position, name in enumerate(table.collect_schema())}
        user_names = {key["stored_name"]: key["name"] for key in summary["keys"]}
        declared = self.kind.catalogue.tables[str(gate.table)]
        user_names |= {label: label for label in declared.labels}
        keys = [name for name in positions if name in user_names]
        spellings = {user_names[key]: key for key in keys} | {key: key for key in keys}
        for wanted, values in gate.selected.items():
            spelling = find_column(wanted, list(spellings))
            if spelling is None:
                raise InputError(
                    f"The gate {quoted(gate.text)} selects by {quoted(wanted)}, and the lines of {gate.table} are "
                    f"named by {first_few(list(spellings))}."
                )
            table = _selected(table, positions[spellings[spelling]], Selection(wanted, tuple(values), is_wanted=True))
        numbered_keys = [pl.nth(positions[key]).alias(str(number)) for number, key in enumerate(keys)]
        measured = self.kind.lines_that_can_have(gate, table, summary)
        lines = measured.select(*numbered_keys, value=pl.nth(positions[gate.column]), limit=pl.lit(gate.limit))
        may_be_empty = declared.may_be_empty or (self.skips_undefined and measured is not table)
        verdict = self._verdict(gate, lines, [user_names[key] for key in keys], may_be_empty=may_be_empty)
        by = [keys.index(key["stored_name"]) for key in summary["keys"] if key["role"] == "by"]
        are_blind = self._blind_groups(gate, table, summary, [numbered_keys[number] for number in by])
        if summary.get("groups"):
            verdict["groups"] = self._of_groups(gate, lines, summary, list(map(str, by)), are_blind)
        if gate.lines and not declared.may_be_empty and table.head(1).collect(engine="streaming").is_empty():
            return _failed_for(verdict | {"passed": True}, "its selection matches no line.")
        return _failed_for(verdict, _BLIND) if any(are_blind) else verdict

    def _blind_groups(self, gate: Gate, table: pl.LazyFrame, summary: Figures, by: list[pl.Expr]) -> list[bool]:
        """Tell of each group whether most of the rows under its lines of a table are blind."""
        groups = _groups_of(summary)
        shares = self.kind.blind_shares(table, gate.column, by or [pl.lit(0).alias("whole")])
        if shares is None:
            return [self.kind.blind_share(group, gate.column) > MOST_BLIND_SHARE for group in groups]
        blind = shares.filter(pl.col("share").fill_nan(0) > MOST_BLIND_SHARE).collect(engine="streaming")
        blind_keys = {tuple(map(as_json, line[: len(by)])) for line in blind.rows()}
        return [tuple(group.get("by", {}).values()) in blind_keys for group in groups]

    def _of_groups(
        self, gate: Gate, lines: pl.LazyFrame, summary: Figures, by: list[str], are_blind: Sequence[bool]
    ) -> list[GroupVerdict]:
        """Judge each group by its own lines. One without any is unjudged, unless the lines are faults."""
        low, high = pl.col("low"), pl.col("high")
        furthest = pl.when(high - _LIMIT > _LIMIT - low).then(high).otherwise(low)
        worst = {">": low, "<": high, "=": furthest}[gate.operator[0]]
        by_group = lines.group_by(by).agg(
            _LIMIT.first(),
            low=_VALUE.min(),
            high=_VALUE.max(),
            passed=~self._fails(gate).any(),
            is_undefined=(self._fails(gate) & _VALUE.is_null()).any(),
        )
        verdicts = by_group.select(*by, "passed", value=pl.when(~pl.col("is_undefined")).then(worst))
        by_keys = {tuple(map(as_json, line[:-2])): line[-2:] for line in verdicts.collect(engine="streaming").rows()}
        lists_faults = gate.table is not None and self.kind.catalogue.tables[gate.table].may_be_empty
        judged = []
        for group, is_blind in zip(summary["groups"], are_blind, strict=True):
            without_lines = (True if lists_faults else None, figure_at(group, gate.field))
            passed, value = by_keys.get(tuple(group["by"].values()), without_lines)
            judged.append(GroupVerdict(passed=False if is_blind else passed, value=value))
        return judged

    def _fails(self, gate: Gate) -> pl.Expr:
        return ~_holds(gate.operator).fill_null(self.skips_undefined)

    def _verdict(self, gate: Gate, lines: pl.LazyFrame, key_names: list[str], *, may_be_empty: bool = False) -> Verdict:
        """Judge lines that have their keys as the columns 0, 1 and so on, a value and a limit."""
        fails = self._fails(gate)
        counts = lines.select(pl.len(), _VALUE.count(), fails.sum().alias("failed"), _LIMIT.first())
        height, defined, failed, limit_used = counts.collect(engine="streaming").row(0)
        failures: list[Failure] = []
        if failed:
            failures, limit_used = _worst_failures(lines.filter(fails), key_names)
        if not height and not may_be_empty:  # A table with no rows has no value, and that fails.
            failed = 1
            failures = [{"where": {}, "value": None}]
        return Verdict(
            gate=gate.text,
            field=gate.field,
            operator=gate.operator,
            limit=limit_used if gate.window or gate.baseline else gate.limit,
            passed=not failed,
            checked=defined if self.skips_undefined else height,
            failed=failed,
            failures=failures,
        )


def refuse_histories(gates: Sequence[Gate]) -> None:
    """Refuse any gate that follows a history, where there is none."""
    for gate in gates:
        if gate.window:
            raise InputError(f"The gate {quoted(gate.text)} follows a history, which only batch keeps.")


def _groups_of(summary: Figures) -> list[Figures]:
    return summary.get("groups") or [summary]


def _holds(operator: str) -> pl.Expr:
    """Compare each line's value with its limit. A value within rounding of the limit is on it."""
    value, limit = _VALUE, _LIMIT
    slack = (ROUNDING * limit.abs().clip(1)).clip(0, 0.25)
    low, high = limit - slack, limit + slack
    tests = {
        ">=": value >= low,
        ">": value > high,
        "<=": value <= high,
        "<": value < low,
        "==": value.is_between(low, high),
    }
    return tests[operator]


def _worst_failures(failing: pl.LazyFrame, key_names: list[str]) -> tuple[list[Failure], float]:
    """Return the few lines that are furthest from their limits, and the limit of the very worst."""
    keys = [str(number) for number in range(len(key_names))]
    distance = (_VALUE - _LIMIT).abs().fill_null(math.inf)
    worst = failing.sort(-distance, *keys).head(EXAMPLES).collect(engine="streaming")
    failures: list[Failure] = [
        {"where": {name: as_json(line[key]) for name, key in zip(key_names, keys, strict=True)}, "value": line["value"]}
        for line in worst.to_dicts()
    ]
    return failures, worst["limit"][0]


def _selected(table: pl.LazyFrame, position: int, selection: Selection) -> pl.LazyFrame:
    """Keep the lines that a gate selects by one column. The few values that could be meant settle its type."""
    key = pl.nth(position)
    could_be_meant = key.map_batches(lambda keys: pl.Series(selection.may_keep(keys)), pl.Boolean, is_elementwise=True)
    values = table.filter(could_be_meant).select(key.alias("key")).unique().collect(engine="streaming").to_series()
    meant = values.filter(selection.keeps_among(values, "the result")) if len(values) else values
    return table.filter(key.is_in(meant.implode(), nulls_equal=True))


def _failed_for(verdict: Verdict, reason: str) -> Verdict:
    """Fail a gate that its figures alone would pass."""
    if not verdict["passed"]:
        return verdict
    return verdict | {"passed": False, "failed": max(verdict["checked"], 1), "reason": reason}
