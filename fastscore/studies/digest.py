"""From a sweep's runs to its conclusions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from fastscore.studies import comparisons

TREATMENT = ["mechanism", "options"]

# For a measure's name, a function of its values that is largest for the worst.
Badness = Callable[[str], Callable[[float], float]]


def _parts(runs: pl.DataFrame, by: Sequence[str]) -> list[tuple[dict[str, object], pl.DataFrame]]:
    found = runs.partition_by(list(by), as_dict=True) if by else {(): runs}
    return [(dict(zip(by, key, strict=True)), part) for key, part in found.items()]


def spread(values: pl.Series, badness: Callable[[float], float]) -> dict[str, object]:
    """The mean, standard deviation and worst of the repeats in which a measure is defined."""
    defined = values.drop_nulls()
    worst = max(defined, key=badness, default=None)
    return {"mean": defined.mean(), "sd": defined.std(), "worst": worst, "undefined": values.null_count()}


def digest(runs: pl.DataFrame, by: Sequence[str], measures: Sequence[str], badness: Badness) -> list[dict[str, Any]]:
    """Each combination of `by`: every measure's spread, and whether every repeat passed the gates."""
    return [
        labels
        | {"repeats": part.height, "passed": part["passed"].all() if "passed" in part.columns else None}
        | {"measures": {name: spread(part[name], badness(name)) for name in measures}}
        for labels, part in _parts(runs, by)
    ]


def smallest_epsilons(runs: pl.DataFrame, settings: Sequence[str]) -> list[dict[str, object]]:
    """For each mechanism and setting, the smallest ε at which every repeat passed, or None."""
    found = []
    for labels, part in _parts(runs, [*TREATMENT, *settings]) if "passed" in runs.columns else []:
        verdicts = dict(part.group_by("epsilon").agg(pl.col("passed").all()).sort("epsilon").rows())
        least = next((epsilon for epsilon, passed in verdicts.items() if passed), None)
        fails_above = [epsilon for epsilon, passed in verdicts.items() if least and epsilon > least and not passed]
        found.append(labels | {"epsilon": least, "fails_above": fails_above})
    return found


def label_of(labels: dict[str, object]) -> str:
    """A mechanism as it is written, with its options."""
    return f"{labels['mechanism']}:{labels['options']}".rstrip(":") if labels["mechanism"] else "your release"


def mechanism_tests(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> list[dict[str, object]]:
    """Mechanisms against each other under each setting, blocked by ε and repeat."""
    tests = []
    for labels, part in _parts(runs, settings):
        scores = {
            label_of(own): of_one.sort("epsilon", "repeat")[measure].to_numpy()
            for own, of_one in _parts(part, TREATMENT)
        }
        if found := comparisons.compare_treatments(scores):
            tests.append(labels | found)
    return tests


def factor_importance(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> dict[str, float | None]:
    """How much the mechanism, ε and each setting matter."""
    factors = {"mechanism": [label_of(run) for run in runs.select(TREATMENT).to_dicts()]}
    factors |= {name: runs[name].to_list() for name in ("epsilon", *settings)}
    varied = {name: values for name, values in factors.items() if len(set(values)) > 1}
    return comparisons.factor_importance(np.asarray(runs[measure]), varied)


def compare(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> dict[str, object]:
    """Both, as a summary holds them."""
    tests, importance = mechanism_tests(runs, settings, measure), factor_importance(runs, settings, measure)
    return {"measure": measure, "mechanisms": tests, "aic_without": importance}
