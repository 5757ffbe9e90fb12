"""Gates on a study's runs, and the budget that they choose."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from fastscore.core.catalogue import Catalogue, Measure
from fastscore.results.gates import Gate, parse_gates
from fastscore.results.judging import GateJudge, refuse_histories
from fastscore.results.kinds import Kind
from fastscore.studies import digest
from fastscore.studies.choices import SweepDesign
from fastscore.studies.searching import CONFIRMING_REPEATS

Record = dict[str, Any]  # A summary, or one of its lines.
CONFIDENCE = 0.95


def gates_on(texts: object, measures: Iterable[str]) -> list[Gate]:
    """Read gates that name a study's own measures."""
    figures = {name: Measure(name, "", "derived", "neither") for name in measures}
    gates = parse_gates(texts, Catalogue(figures, tables={}))
    refuse_histories(gates)
    return gates


def verdict_on(gates: Sequence[Gate], figures: Mapping[str, object]) -> dict[str, bool]:
    """Return the field `passed` of a run, if there are gates. An undefined figure fails."""
    return {"passed": GateJudge(gates, Kind()).passes(figures)} if gates else {}


def gated_measure(gate: Gate) -> str:
    """Name the figure of a run that a gate limits. That of a gate on a table is its worst line, under its own text."""
    return gate.text if gate.table else gate.field


def least_pass_rate(repeats: int) -> float:
    """Return Clopper and Pearson's one-sided bound on the chance of passing, once so many releases have all passed."""
    return float((1 - CONFIDENCE) ** (1 / repeats))


def gate_findings(
    gates: Sequence[Gate],
    runs: pl.DataFrame,
    sweep: SweepDesign | None,
    *,
    settings: Sequence[str] = (),
    alternatives: Sequence[str] = (),
) -> Record:
    """Return what a summary says of its gates and budgets.

    Each combination of the `settings` has an answer of its own. A release passes under any one of the `alternatives`.
    """
    answers = []
    passed = None
    if gates:
        release = [name for name in (*digest.TREATMENT, *settings, "epsilon", "rho") if name in runs.columns]
        by_alternative = runs.group_by(*release, *alternatives, maintain_order=True).agg(
            pl.col("passed").all(), repeats=pl.col("repeat").n_unique()
        )
        verdicts = by_alternative.group_by(release, maintain_order=True).agg(pl.col("passed").any(), pl.max("repeats"))
        if sweep:
            needed = CONFIRMING_REPEATS if sweep.privacy.is_range else 1
            parts = digest.split_runs(verdicts, [*digest.TREATMENT, *settings])
            answers = [labels | _smallest_budget(part, needed) for labels, part in parts]
        else:
            passed = verdicts["passed"].item()
    return {
        "gates": [gate.text for gate in gates],
        "limits": [
            {"gate": gate.text, "measure": gated_measure(gate), "limit": None if gate.baseline else gate.limit}
            for gate in gates
        ],
        "smallest_epsilon": answers,
        "passed": passed,
        "equivalents": sweep.privacy.equivalents() if sweep else [],
    }


def _smallest_budget(verdicts: pl.DataFrame, needed_repeats: int) -> Record:
    """Return the smallest budget at which there were enough repeats and all passed, and say how sure that is."""
    verdicts = verdicts.sort("epsilon")
    budget_names = [name for name in ("epsilon", "rho") if name in verdicts.columns]
    sufficient = verdicts.filter("passed", pl.col("repeats") >= needed_repeats)
    if sufficient.is_empty():
        return dict.fromkeys([*budget_names, "repeats", "least_pass_rate", "fails_below"]) | {"fails_above": []}
    least = sufficient.select(*budget_names, "repeats").row(0, named=True)
    failed = verdicts.filter(passed=False)["epsilon"]
    return least | {
        "least_pass_rate": least_pass_rate(least["repeats"]),
        "fails_below": failed.filter(failed < least["epsilon"]).max(),
        "fails_above": failed.filter(failed > least["epsilon"]).to_list(),
    }


def recommended(summary: Record, objective: str | None = None) -> Record | None:
    """Return the line of the results that passes the gates at the smallest budget, or None if there is none.

    A tie goes to the best mean of the `objective`, and then to the first.
    """
    answers = [answer for answer in summary["smallest_epsilon"] if answer["epsilon"] is not None]
    passing = [
        line
        for line in summary["results"]
        if line.get("passed", True) and any(_agree(line, answer) for answer in answers)
    ]

    def rank(line: Record) -> tuple[float, float]:
        mean = line["measures"][objective]["mean"] if objective else None
        return line["epsilon"], -(mean or 0)

    return min(passing, key=rank, default=None)


def _agree(line: Record, answer: Record) -> bool:
    """Say whether a line of the results is of an answer's mechanism, settings and budget."""
    return all(line[name] == answer[name] for name in answer if name in line)
