"""From a sweep's runs to its conclusions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from fastscore.studies import comparisons

TREATMENT = ["mechanism", "options"]

# For a measure's name, a function of its values that is largest for the worst.
Badness = Callable[[str], Callable[[float], float]]


def _parts(runs: pl.DataFrame, by: Sequence[str]) -> list[tuple[dict[str, object], pl.DataFrame]]:
    found = runs.partition_by(list(by), as_dict=True) if by else {(): runs}
    return [(dict(zip(by, key, strict=True)), part) for key, part in found.items()]


def interval(values: pl.Series) -> dict[str, float | None]:
    """Student's 95% interval for the mean of some independent repeats."""
    numbers = values.drop_nulls().cast(pl.Float64).to_numpy()
    if len(numbers) < 2:
        return {"low": None, "high": None}
    reach = stdtrit(len(numbers) - 1, 0.975) * numbers.std(ddof=1) / np.sqrt(len(numbers))
    return {"low": float(numbers.mean() - reach), "high": float(numbers.mean() + reach)}


def share_interval(shares: pl.Series, trials: float) -> dict[str, float | None]:
    """For the mean of shares, each of so many trials. Wilson's widens Student's, which is 0 if nothing happened."""
    if (own := interval(shares))["low"] is None or own["high"] is None:
        return own
    n, z = shares.count() * max(trials, 1), 1.959964
    p = float(shares.drop_nulls().cast(pl.Float64).to_numpy().mean())
    middle, reach = (
        (p + z * z / (2 * n)) / (1 + z * z / n),
        z * np.sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / (1 + z * z / n),
    )
    return {"low": max(min(own["low"] or 0, middle - reach), 0.0), "high": min(max(own["high"], middle + reach), 1.0)}


def spread(values: pl.Series, badness: Callable[[float], float]) -> dict[str, object]:
    """The mean, standard deviation and worst of the repeats in which a measure is defined."""
    defined = values.drop_nulls()
    worst = max(defined, key=badness, default=None)
    ends = interval(defined)
    if values.name in ("score", "utility"):  # They lie between 0 and 1.
        ends = {name: end and min(max(end, 0.0), 1.0) for name, end in ends.items()}
    return {
        "mean": defined.mean(),
        "sd": defined.std(),
        **ends,
        "worst": worst,
        "undefined": values.null_count(),
    }


def digest(runs: pl.DataFrame, by: Sequence[str], measures: Sequence[str], badness: Badness) -> list[dict[str, Any]]:
    """Each combination of `by`: every measure's spread, and whether every repeat passed the gates."""
    return [
        labels
        | {name: part[name][0] for name in ("rho", "dropped_share") if name in part.columns}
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
        rho = {"rho": dict(part.select("epsilon", "rho").rows()).get(least)} if "rho" in part.columns else {}
        found.append(labels | {"epsilon": least, **rho, "fails_above": fails_above})
    return found


def label_of(labels: dict[str, object]) -> str:
    """A mechanism as it is written, with its options."""
    return f"{labels['mechanism']}:{labels['options']}".rstrip(":") if labels["mechanism"] else "your release"


def mechanism_tests(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> list[dict[str, object]]:
    """Mechanisms against each other under each setting, blocked by ε and repeat."""
    tests = []
    for labels, every in _parts(runs, settings):
        # A search tries each mechanism at budgets of its own.
        part = every.filter(pl.struct(TREATMENT).n_unique().over("epsilon") == pl.struct(TREATMENT).n_unique())
        scores = {
            label_of(own): of_one.sort("epsilon", "repeat")[measure].to_numpy()
            for own, of_one in _parts(part, TREATMENT)
        }
        if scores and (found := comparisons.compare_treatments(scores)):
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
    by_epsilon = mechanism_tests(runs, [*settings, "epsilon"], measure) if runs["epsilon"].n_unique() > 1 else []
    return {"measure": measure, "mechanisms": tests, "by_epsilon": by_epsilon, "aic_without": importance}
