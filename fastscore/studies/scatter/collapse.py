"""The ε below which a picture collapses: even its best grid and colour scale fall to the lowest level."""

import math
from collections.abc import Callable
from functools import partial

import polars as pl

from fastscore.core.status import Status
from fastscore.mechanisms.accounting import rho_of
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON
from fastscore.studies.choices import SHOWN_DELTA, Privacy, SweepDesign
from fastscore.studies.mechanism import Mechanism
from fastscore.studies.runner import Trial, mechanism_trials, run_trials
from fastscore.studies.scatter.judging import ScatterJudge
from fastscore.visual.utility import LEVEL_CUTS

FIRST_GUESS = 250  # ε times the number of points, near which the paper's pictures collapsed.
STRIDE = 4  # The factor by which ε moves while the collapse is not yet bracketed.
MOST_STRIDES = 6
PRECISION = 1.1  # Bisection stops when the two ends are within this ratio.
MOST_REPEATS = 5


def grid_trials(judge: ScatterJudge, privacy: Privacy, repeats: int | range) -> list[Trial]:
    """Return a trial for each grid size, mechanism, ε and repeat."""
    trials = []
    for size, truth in judge.truths.items():
        trials += mechanism_trials(partial(privacy.release, truth), privacy, repeats, grid=size)
    return trials


def _within_limits(epsilon: float) -> float:
    return min(max(epsilon, LEAST_EPSILON), MOST_EPSILON)


def _bisect(survives: Callable[[float], bool], low: float, high: float) -> float:
    """Narrow a range in which the picture collapses at `low` and survives at `high`, and return its upper end."""
    while high / low > PRECISION:
        middle = math.sqrt(low * high)
        if survives(middle):
            high = middle
        else:
            low = middle
    return high


def crossing(survives: Callable[[float], bool], start: float) -> dict[str, object]:
    """Stride away from `start` until the answer changes, and then bisect. `outcome` says if it never does."""
    survives_at_start = survives(start)
    near = start
    for _ in range(MOST_STRIDES):
        far = _within_limits(near / STRIDE if survives_at_start else near * STRIDE)
        if survives(far) != survives_at_start:
            return {"outcome": "found", "epsilon": _bisect(survives, low=min(near, far), high=max(near, far))}
        near = far
    return {"outcome": "survives_down_to" if survives_at_start else "collapsed_up_to", "epsilon": near}


def _survives(judge: ScatterJudge, sweep: SweepDesign, threads: int, mechanism: Mechanism, epsilon: float) -> bool:
    """Say whether the mean utility of any grid and colour scale is above the lowest level at this ε."""
    privacy = sweep.privacy
    budget = rho_of(epsilon, privacy.delta or SHOWN_DELTA) if privacy.rho else float(epsilon)
    trials = grid_trials(judge, privacy.narrowed_to(mechanism, budget), min(sweep.repeats, MOST_REPEATS))
    runs = run_trials(trials, partial(judge.pictures, names=["utility"]), sweep.seed, threads, Status())
    mean_utilities = runs.group_by("grid", "scale").agg(pl.mean("utility"))["utility"]
    return bool((mean_utilities >= LEVEL_CUTS[0]).any())


def collapse_points(judge: ScatterJudge, sweep: SweepDesign, threads: int, status: Status) -> list[dict[str, object]]:
    """Find where each mechanism's picture collapses. The answer need not be among the swept values of ε."""
    mechanisms = sweep.privacy.mechanism
    points = next(iter(judge.truths.values())).sum()
    start = _within_limits(FIRST_GUESS * sweep.privacy.sensitivity[0] / points)
    lines = []
    status.begin("Finding the collapse")
    for done, mechanism in enumerate(mechanisms, 1):
        collapse = crossing(partial(_survives, judge, sweep, threads, mechanism), start)
        lines.append({"mechanism": mechanism.name, "options": mechanism.options_text} | collapse)
        status.done = done / len(mechanisms)
    return lines
