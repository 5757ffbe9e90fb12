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
from fastscore.studies.choices import Privacy, Sweeping
from fastscore.studies.mechanism import Mechanism

Line = TypeVar("Line", bound=Mapping[str, object])
PRECISION = 1.05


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
    """For each combination of some settings, whether all its lines passed."""
    found: dict[Hashable, bool] = {}
    for line in lines:
        key = tuple(line[name] for name in settings)
        found[key] = found.get(key, True) and bool(line["passed"])
    return found


def explore(
    privacy: Privacy, run: Callable[[Privacy], list[Line]], judge: Callable[[list[Line]], Mapping[Hashable, bool]]
) -> list[Line]:
    """Run the listed budgets or, between two ends, bisect for each mechanism and each verdict that `judge` gives."""
    if not privacy.is_range:
        return run(privacy)
    lines: list[Line] = []
    for mechanism in privacy.mechanism:
        tried: dict[float, list[Line]] = {}

        def verdicts(
            value: float, mechanism: Mechanism = mechanism, tried: dict[float, list[Line]] = tried
        ) -> Mapping[Hashable, bool]:
            if value not in tried:
                tried[value] = run(privacy.at(mechanism, value))
            return judge(tried[value])

        least, most = privacy.rho or privacy.epsilon
        for key in verdicts(most):
            low, high = least, most if verdicts(most)[key] and not verdicts(least)[key] else least
            while high / low > PRECISION:
                middle = float(f"{math.sqrt(low * high):.3g}")
                low, high = (low, middle) if verdicts(middle)[key] else (middle, high)
        lines += [line for value in sorted(tried) for line in tried[value]]
    return lines


def gate_findings(
    gates: Sequence[Gate], runs: pl.DataFrame, sweep: Sweeping | None, alternatives: Sequence[str] = ()
) -> dict[str, object]:
    """What a summary says of its gates and budgets. A release passes if it does under any one of the `alternatives`."""
    smallest, passed = [], None
    if gates:
        release = [name for name in (*digest.TREATMENT, "epsilon", "rho") if name in runs.columns]
        each = runs.group_by(*release, *alternatives, maintain_order=True).agg(pl.col("passed").all())
        verdicts = each.group_by(release, maintain_order=True).agg(pl.col("passed").any())
        smallest, passed = (digest.smallest_epsilons(verdicts, []), None) if sweep else ([], verdicts["passed"].item())
    equivalents = sweep.privacy.equivalents() if sweep else []
    return {
        "gates": [gate.text for gate in gates],
        "smallest_epsilon": smallest,
        "passed": passed,
        "equivalents": equivalents,
    }
