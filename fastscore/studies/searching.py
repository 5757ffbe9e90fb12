"""Gates on a study's runs, and the search for the smallest budget that passes them."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from fastscore.core.catalogue import Catalogue, Measure
from fastscore.results.gates import Gate, parse_gates
from fastscore.results.judging import GateJudge, refuse_histories
from fastscore.results.kinds import Kind
from fastscore.studies import digest
from fastscore.studies.choices import Privacy, SweepDesign
from fastscore.studies.mechanism import Mechanism

Line = TypeVar("Line", bound=Mapping[str, object])
PRECISION = 1.05  # A search ends when a budget that passes is within this ratio of one that fails.


def gates_on(texts: object, measures: Iterable[str]) -> list[Gate]:
    """Read gates that name a study's own measures."""
    figures = {name: Measure(name, "", "derived", "neither") for name in measures}
    gates = parse_gates(texts, Catalogue(figures, tables={}))
    refuse_histories(gates)
    return gates


def verdict_on(gates: Sequence[Gate], figures: Mapping[str, object]) -> dict[str, bool]:
    """Return the field `passed` of a run, if there are gates. An undefined figure fails."""
    return {"passed": GateJudge(gates, Kind()).passes(figures)} if gates else {}


def passing(lines: Iterable[Mapping[str, object]], settings: Sequence[str]) -> dict[Hashable, bool]:
    """Tell for each combination of some settings whether all its lines passed."""
    verdicts: dict[Hashable, bool] = {}
    for line in lines:
        combination = tuple(line[name] for name in settings)
        verdicts[combination] = verdicts.get(combination, True) and bool(line["passed"])
    return verdicts


def explore(
    privacy: Privacy, run: Callable[[Privacy], list[Line]], judge: Callable[[list[Line]], Mapping[Hashable, bool]]
) -> list[Line]:
    """Run the listed budgets or, between two ends, search for each mechanism and each verdict that `judge` gives."""
    if not privacy.is_range:
        return run(privacy)
    return [line for mechanism in privacy.mechanism for line in _search(privacy, mechanism, run, judge)]


def _search(
    privacy: Privacy,
    mechanism: Mechanism,
    run: Callable[[Privacy], list[Line]],
    judge: Callable[[list[Line]], Mapping[Hashable, bool]],
) -> list[Line]:
    """Bisect for one mechanism, and return the lines of every budget that was tried, smallest first."""
    lines_by_budget: dict[float, list[Line]] = {}

    def verdicts_at(budget: float) -> Mapping[Hashable, bool]:
        if budget not in lines_by_budget:
            lines_by_budget[budget] = run(privacy.narrowed_to(mechanism, budget))
        return judge(lines_by_budget[budget])

    least, most = privacy.rho or privacy.epsilon
    for combination, passes_at_most in verdicts_at(most).items():
        if not passes_at_most or verdicts_at(least)[combination]:
            continue
        failing, sufficient = least, most
        while sufficient / failing > PRECISION:
            middle = float(f"{math.sqrt(failing * sufficient):.3g}")
            if verdicts_at(middle)[combination]:
                sufficient = middle
            else:
                failing = middle
    return [line for budget in sorted(lines_by_budget) for line in lines_by_budget[budget]]


def gate_findings(
    gates: Sequence[Gate], runs: pl.DataFrame, sweep: SweepDesign | None, alternatives: Sequence[str] = ()
) -> dict[str, object]:
    """Return what a summary says of its gates and budgets. A release passes under any one of the `alternatives`."""
    smallest_epsilons = []
    passed = None
    if gates:
        release = [name for name in (*digest.TREATMENT, "epsilon", "rho") if name in runs.columns]
        by_alternative = runs.group_by(*release, *alternatives, maintain_order=True).agg(pl.col("passed").all())
        verdicts = by_alternative.group_by(release, maintain_order=True).agg(pl.col("passed").any())
        if sweep:
            smallest_epsilons = digest.smallest_epsilons(verdicts, [])
        else:
            passed = verdicts["passed"].item()
    return {
        "gates": [gate.text for gate in gates],
        "smallest_epsilon": smallest_epsilons,
        "passed": passed,
        "equivalents": sweep.privacy.equivalents() if sweep else [],
    }
