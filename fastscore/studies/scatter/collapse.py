"""The ε below which a picture collapses: even its best grid and colour scale fall to the lowest level."""

import math
from collections.abc import Callable
from functools import partial

import polars as pl

from fastscore.core.status import Status
from fastscore.mechanisms.accounting import rho_of
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON
from fastscore.studies.choices import SHOWN_DELTA, Privacy, Sweeping
from fastscore.studies.mechanism import Mechanism
from fastscore.studies.runner import Trial, mechanism_trials, run_trials
from fastscore.studies.scatter.judging import ScatterJudge
from fastscore.visual.utility import LEVEL_CUTS

FIRST_GUESS = 250  # ε times the points, around which the study's pictures went.
STRIDE, STRIDES, PRECISION = 4, 6, 1.1
MOST_REPEATS = 5


def grid_trials(judge: ScatterJudge, privacy: Privacy, repeats: int) -> list[Trial]:
    """Grid sizes × mechanisms × ε × repeats."""
    return [
        trial
        for size, truth in judge.truths.items()
        for trial in mechanism_trials(partial(privacy.release, truth), privacy, repeats, grid=size)
    ]


def crossing(survives: Callable[[float], bool], start: float) -> dict[str, object]:
    """Stride away from `start` until the answer changes, and then bisect. `outcome` says if it never does."""
    at_start, near = survives(start), start
    for _ in range(STRIDES):
        far = min(max(near / STRIDE if at_start else near * STRIDE, LEAST_EPSILON), MOST_EPSILON)
        if survives(far) != at_start:
            low, high = sorted((near, far))
            while high / low > PRECISION:
                middle = math.sqrt(low * high)
                low, high = (low, middle) if survives(middle) else (middle, high)
            return {"outcome": "found", "epsilon": high}
        near = far
    return {"outcome": "survives_down_to" if at_start else "collapsed_up_to", "epsilon": near}


def collapse_points(judge: ScatterJudge, sweep: Sweeping, threads: int, status: Status) -> list[dict[str, object]]:
    """A line for each mechanism. The search is its own, so the answer need not be among the swept values."""
    privacy, repeats, seed = sweep
    points = next(iter(judge.truths.values())).sum()
    start = min(max(FIRST_GUESS * privacy.sensitivity[0] / points, LEAST_EPSILON), MOST_EPSILON)
    found = []
    status.begin("Finding the collapse")
    for done, mechanism in enumerate(privacy.mechanism, 1):

        def survives(epsilon: float, mechanism: Mechanism = mechanism) -> bool:
            one = privacy.at(
                mechanism, rho_of(epsilon, privacy.delta or SHOWN_DELTA) if privacy.rho else float(epsilon)
            )
            trials = grid_trials(judge, one, min(repeats, MOST_REPEATS))
            runs = run_trials(trials, partial(judge.pictures, names=["utility"]), seed, threads, Status())
            return bool(runs.group_by("grid", "scale").agg(pl.mean("utility"))["utility"].ge(LEVEL_CUTS[0]).any())

        found.append({"mechanism": mechanism.name, "options": mechanism.options_text} | crossing(survives, start))
        status.done = done / len(privacy.mechanism)
    return found
