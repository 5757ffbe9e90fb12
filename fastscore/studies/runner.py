"""The one sweep runner. It knows how trials run, and nothing of what is swept or measured."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastscore.core.status import Status
from fastscore.mechanisms.common import branch
from fastscore.runtime.pool import Pool
from fastscore.studies.choices import Privacy
from fastscore.studies.mechanism import Budget, Mechanism

Measure = Callable[[Any], Iterable[Mapping[str, Any]]]  # From a release to one or more lines of figures.
Release = Callable[[Mechanism, Budget, np.random.SeedSequence], object]  # A study's way to simulate one release.


class Trial(NamedTuple):
    """One release to make and measure."""

    labels: dict[str, Any]
    make: Callable[[np.random.SeedSequence], Any]  # Whatever the study's measure takes: usually an array.

    def release(self, seed: int) -> Any:
        """Make the release. Its noise follows from the seed and its labels, so no thread or other trial changes it."""
        return self.make(branch(seed, *self.labels.items()))


def mechanism_trials(release: Release, privacy: Privacy, repeats: int | range, **labels: object) -> list[Trial]:
    """Return a trial for every mechanism, budget and repeat. Each also gets the further `labels`."""
    repeat_numbers = range(repeats) if isinstance(repeats, int) else repeats
    trials = []
    for mechanism, budget, repeat in product(privacy.mechanism, privacy.budgets, repeat_numbers):
        # The labels and their order decide the noise that a seed gives.
        trial_labels = {
            "mechanism": mechanism.name,
            "options": mechanism.options_text,
            "epsilon": budget.epsilon,
            "repeat": repeat,
            **privacy.labels(budget),
            **labels,
        }
        trials.append(Trial(trial_labels, partial(release, mechanism, budget)))
    return trials


def brought_release(release: Any, **labels: object) -> Trial:
    """Return a trial of the user's own release, which has no mechanism or ε."""
    return Trial({"mechanism": None, "options": None, "epsilon": None, "repeat": 0} | labels, lambda _: release)


def measure_trials(
    trials: Sequence[Trial], measure: Measure, seed: int, threads: int, status: Status
) -> list[dict[str, Any]]:
    """Make and measure each trial's release, and return all the lines of figures, each with its trial's labels."""

    def run(trial: Trial) -> list[dict[str, Any]]:
        return [{**trial.labels, **figures} for figures in measure(trial.release(seed))]

    lines = []
    with Pool(threads) as pool:
        for done, trial_lines in enumerate(pool.stream(partial(run, trial) for trial in trials), 1):
            lines += trial_lines
            status.count += 1
            status.done = done / len(trials)
    return lines


def run_trials(trials: Sequence[Trial], measure: Measure, seed: int, threads: int, status: Status) -> pl.DataFrame:
    """Make and measure each trial's release, and return the figures as a tidy table."""
    return as_table(measure_trials(trials, measure, seed, threads, status))


def as_table(lines: Sequence[Mapping[str, object]]) -> pl.DataFrame:
    """Turn lines of figures into a table, in which a figure that is never defined is a float all the same."""
    runs = pl.DataFrame(lines, infer_schema_length=None)
    runs = runs.with_columns(pl.selectors.by_name("mechanism", "options", require_all=False).cast(pl.String))
    return runs.with_columns(pl.col(pl.Null).cast(pl.Float64))
