"""The conclusions that a sweep's runs lead to: means, intervals and tests."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from fastscore.studies import comparisons

TREATMENT = ["mechanism", "options"]
NORMAL_975 = 1.959964  # The quantile of the normal distribution that bounds a 95% interval.

# For a measure's name, a function of its values that is largest for the worst.
Badness = Callable[[str], Callable[[float], float]]


def split_runs(runs: pl.DataFrame, by: Sequence[str]) -> list[tuple[dict[str, object], pl.DataFrame]]:
    """Return each combination of the columns `by`, as labels, with the runs that have it."""
    if not by:
        return [({}, runs)]
    parts = runs.partition_by(list(by), as_dict=True)
    return [(dict(zip(by, key, strict=True)), part) for key, part in parts.items()]


def interval(values: pl.Series) -> dict[str, float | None]:
    """Return Student's 95% interval for the mean of some independent repeats."""
    numbers = values.drop_nulls().cast(pl.Float64).to_numpy()
    if len(numbers) < 2:
        return {"low": None, "high": None}
    reach = stdtrit(len(numbers) - 1, 0.975) * numbers.std(ddof=1) / np.sqrt(len(numbers))
    return {"low": float(numbers.mean() - reach), "high": float(numbers.mean() + reach)}


def share_interval(shares: pl.Series, trials: float) -> dict[str, float | None]:
    """Return a 95% interval for the mean of some shares, each of which is out of `trials`.

    Student's interval has no width if nothing ever happened, so it is widened to cover Wilson's.
    """
    student = interval(shares)
    student_low, student_high = student["low"], student["high"]
    if student_low is None or student_high is None:
        return student
    mean = float(shares.drop_nulls().cast(pl.Float64).to_numpy().mean())
    wilson_low, wilson_high = _wilson_interval(mean, shares.count() * max(trials, 1))
    return {"low": max(min(student_low or 0, wilson_low), 0.0), "high": min(max(student_high, wilson_high), 1.0)}


def _wilson_interval(p: float, n: float) -> tuple[float, float]:
    """Return the ends of Wilson's 95% interval for a share `p` of `n` trials."""
    z = NORMAL_975
    middle = (p + z * z / (2 * n)) / (1 + z * z / n)
    reach = z * np.sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return middle - reach, middle + reach


def spread(values: pl.Series, badness: Callable[[float], float]) -> dict[str, object]:
    """Return the mean, standard deviation, interval and worst of the repeats in which a measure is defined."""
    defined = values.drop_nulls()
    ends = interval(defined)
    if values.name in ("score", "utility"):  # They lie between 0 and 1.
        ends = {name: None if end is None else min(max(end, 0.0), 1.0) for name, end in ends.items()}
    return {
        "mean": defined.mean(),
        "sd": defined.std(),
        **ends,
        "worst": max(defined, key=badness, default=None),
        "undefined": values.null_count(),
    }


def digest(runs: pl.DataFrame, by: Sequence[str], measures: Sequence[str], badness: Badness) -> list[dict[str, Any]]:
    """Return a line for each combination of `by`, with every measure's spread and whether every repeat passed."""
    lines = []
    for labels, repeats in split_runs(runs, by):
        constants = {name: repeats[name][0] for name in ("rho", "dropped_share") if name in repeats.columns}
        figures = {
            "repeats": repeats.height,
            "passed": repeats["passed"].all() if "passed" in repeats.columns else None,
            **({"passes": repeats["passed"].sum()} if "passed" in repeats.columns else {}),
            "measures": {name: spread(repeats[name], badness(name)) for name in measures},
        }
        lines.append(labels | constants | figures)
    return lines


def label_of(labels: dict[str, object]) -> str:
    """Spell a run's mechanism as the user writes it, with its options."""
    if not labels["mechanism"]:
        return "your release"
    return f"{labels['mechanism']}:{labels['options']}".rstrip(":")


def mechanism_tests(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> list[dict[str, object]]:
    """Test the mechanisms against each other under each setting, blocked by ε and repeat."""
    treatment_count = pl.struct(TREATMENT).n_unique()
    tests = []
    for labels, part in split_runs(runs, settings):
        # A search tries each mechanism at budgets and repeats of its own. Only shared ones can be compared.
        comparable = part.filter(treatment_count.over("epsilon", "repeat") == treatment_count)
        scores = {
            label_of(treatment): treatment_runs.sort("epsilon", "repeat")[measure].to_numpy()
            for treatment, treatment_runs in split_runs(comparable, TREATMENT)
        }
        if scores and (test := comparisons.compare_treatments(scores)):
            tests.append(labels | test)
    return tests


def factor_importance(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> dict[str, float | None]:
    """Return how much the mechanism, ε and each setting matter to a measure."""
    factors = {"mechanism": [label_of(run) for run in runs.select(TREATMENT).to_dicts()]}
    factors |= {name: runs[name].to_list() for name in ("epsilon", *settings)}
    varied = {name: values for name, values in factors.items() if len(set(values)) > 1}
    return comparisons.factor_importance(np.asarray(runs[measure]), varied)


def compare(runs: pl.DataFrame, settings: Sequence[str], measure: str) -> dict[str, object]:
    """Return the tests of the mechanisms and the importance of each factor, as a summary holds them."""
    has_several_epsilons = runs["epsilon"].n_unique() > 1
    return {
        "measure": measure,
        "mechanisms": mechanism_tests(runs, settings, measure),
        "by_epsilon": mechanism_tests(runs, [*settings, "epsilon"], measure) if has_several_epsilons else [],
        "aic_without": factor_importance(runs, settings, measure),
    }
