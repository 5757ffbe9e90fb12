"""The search for the smallest budget at which fresh releases pass the gates."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from fastscore.studies.choices import Privacy, SweepDesign

Lines = list[dict[str, Any]]
Run = Callable[[Privacy, range], Lines]  # It makes and measures some repeats of each release.
Judge = Callable[[Lines], Mapping[Hashable, bool]]  # It gives a verdict for each way of scoring the same releases.

PRECISION = 1.05  # A search ends when a budget that passes is within this ratio of one that fails.
FIRST_STRIDE = 1.04  # It stays within the precision even once a budget is rounded.
CONFIRMING_REPEATS = 60  # A budget that fails one release in 20 passes this many in a row under 5% of the time.
LEAST_BATCH = 8


def passing(lines: Iterable[Mapping[str, object]], settings: Sequence[str]) -> dict[Hashable, bool]:
    """Tell for each combination of some settings whether all its lines passed."""
    verdicts: dict[Hashable, bool] = {}
    for line in lines:
        combination = tuple(line[name] for name in settings)
        verdicts[combination] = verdicts.get(combination, True) and bool(line["passed"])
    return verdicts


def explore(sweep: SweepDesign, run: Run, judge: Judge) -> Lines:
    """Run the listed budgets or, between two ends, search for each mechanism, setting and verdict of `judge`."""
    privacy = sweep.privacy
    if not privacy.is_range:
        return run(privacy, range(sweep.repeats))
    least, most = privacy.rho or privacy.epsilon
    lines = []
    for mechanism, *values in product(privacy.mechanism, *(getattr(privacy, name) for name in privacy.varied)):
        settings = dict(zip(privacy.varied, values, strict=True))
        evidence = _Evidence(partial(privacy.narrowed_to, mechanism, **settings), run, judge, sweep.repeats)
        for scoring in evidence.verdicts_at(most):
            _search(partial(evidence.looks_sufficient, scoring), partial(evidence.is_confirmed, scoring), least, most)
        lines += evidence.lines()
    return lines


class _Evidence:
    """The releases that a search has made with one mechanism and setting. It makes more only as they are needed."""

    def __init__(self, privacy_at: Callable[[float], Privacy], run: Run, judge: Judge, repeats: int) -> None:
        self._privacy_at = privacy_at
        self._run = run
        self._judge = judge
        self._first_repeats = range(repeats)
        self._lines_by_budget: dict[float, Lines] = {}

    def verdicts_at(self, budget: float) -> Mapping[Hashable, bool]:
        """Return the verdicts on all the releases at a budget, and make the first few if it is new."""
        if budget not in self._lines_by_budget:
            self._lines_by_budget[budget] = self._run(self._privacy_at(budget), self._first_repeats)
        return self._judge(self._lines_by_budget[budget])

    def looks_sufficient(self, scoring: Hashable, budget: float) -> bool:
        """Say whether no release has failed at a budget so far."""
        return self.verdicts_at(budget)[scoring]

    def is_confirmed(self, scoring: Hashable, budget: float) -> bool:
        """Make further releases at a budget, in batches that double, until one fails or enough have passed."""
        while self.looks_sufficient(scoring, budget):
            lines = self._lines_by_budget[budget]
            made = 1 + max(line["repeat"] for line in lines)
            if made >= CONFIRMING_REPEATS:
                return True
            batch = range(made, min(made + max(made, LEAST_BATCH), CONFIRMING_REPEATS))
            lines.extend(self._run(self._privacy_at(budget), batch))
        return False

    def lines(self) -> Lines:
        """Return the lines of every budget that was tried, smallest first."""
        return [line for budget in sorted(self._lines_by_budget) for line in self._lines_by_budget[budget]]


def _search(
    looks_sufficient: Callable[[float], bool], is_confirmed: Callable[[float], bool], least: float, most: float
) -> None:
    """Try budgets until the smallest that can be confirmed is among them, or the largest has failed.

    Confirming is dear, so a bisection on few repeats comes first. It ends too low, on releases that were lucky, and
    the search climbs from there in strides that double.
    """
    if not looks_sufficient(most):
        return
    budget = least if looks_sufficient(least) else _bisect(looks_sufficient, least, most)
    failing, stride = budget, FIRST_STRIDE
    while not is_confirmed(budget):
        if budget == most:
            return
        failing, budget = budget, min(_rounded(budget * stride), most)
        stride *= stride
    _bisect(is_confirmed, failing, budget)


def _bisect(passes: Callable[[float], bool], failing: float, sufficient: float) -> float:
    """Narrow the range between a budget that fails and one that passes, and return its upper end."""
    while sufficient / failing > PRECISION:
        middle = _rounded(math.sqrt(failing * sufficient))
        if passes(middle):
            sufficient = middle
        else:
            failing = middle
    return sufficient


def _rounded(budget: float) -> float:
    return float(f"{budget:.3g}")
