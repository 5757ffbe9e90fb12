"""What ratings say about the raters, the measures and the mechanisms."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fastscore.studies.comparisons import fisher_z, intraclass_correlation, kendall

QUESTION = ["plot", "task"]  # The columns that name a question.
SIGNIFICANCE = 0.05


def agreement(rated: pl.DataFrame, raters: int) -> dict[str, object]:
    """Return the ICC over the questions that all raters answered, and how often two ratings of a question are equal."""
    complete = rated.filter(pl.len().over(QUESTION) == raters).sort(*QUESTION, "rater")
    questions_by_raters = complete["rating"].cast(pl.Float64).to_numpy().reshape(-1, raters)
    pairs = rated.join(rated, on=QUESTION).filter(pl.col("rater") < pl.col("rater_right"))
    return {
        "icc": intraclass_correlation(questions_by_raters),
        "icc_questions": len(questions_by_raters),
        "exact": (pairs["rating"] == pairs["rating_right"]).mean(),
        "pairs": pairs.height,
    }


def rank_measures(medians: pl.DataFrame, measures: Sequence[str]) -> dict[str, object]:
    """Rank the measures by their τ-b with the median ratings. The best is the strongest that is significant."""
    lines = [_correlation_with_ratings(medians, measure) for measure in measures]
    lines.sort(key=lambda line: (line["tau"] is None, -abs(line["tau"] or 0)))
    significant = [line["measure"] for line in lines if line["p"] is not None and line["p"] < SIGNIFICANCE]
    best = significant[0] if significant else None
    for line in lines:
        line["against_best"] = _against_best(medians, best, line["measure"])
    return {"best_measure": best, "measures": lines}


def _with_values(medians: pl.DataFrame, *measures: str) -> pl.DataFrame:
    """Keep the questions for which each of the measures has a value."""
    return medians.filter(pl.col(measure).is_finite() for measure in measures)


def _tau(questions: pl.DataFrame, measure: str) -> float | None:
    return kendall(questions[measure].to_numpy(), questions["median"].to_numpy()).statistic


def _correlation_with_ratings(medians: pl.DataFrame, measure: str) -> dict[str, Any]:
    """Return a measure's τ-b with the median ratings, overall and for each task."""
    questions = _with_values(medians, measure)
    tau, p = kendall(questions[measure].to_numpy(), questions["median"].to_numpy())
    tasks = medians["task"].unique().sort().to_list()
    tau_by_task = {task: _tau(questions.filter(task=task), measure) for task in tasks}
    return {"measure": measure, "questions": questions.height, "tau": tau, "p": p, "tau_by_task": tau_by_task}


def _against_best(medians: pl.DataFrame, best: str | None, measure: str) -> dict[str, float | None]:
    """Test whether a measure's τ differs from the best measure's, on the questions that have both.

    They are compared by size alone, since a distance is good when its τ is negative.
    """
    if best is None or best == measure:
        return {"z": None, "p": None}
    questions = _with_values(medians, best, measure)
    best_tau = _tau(questions, best)
    tau = _tau(questions, measure)
    if best_tau is None or tau is None:
        return {"z": None, "p": None}
    z, p = fisher_z(abs(best_tau), abs(tau), questions.height)
    return {"z": z, "p": p}


def mean_ratings(medians: pl.DataFrame) -> list[dict[str, object]]:
    """Return the mean of the medians, for each mechanism and ε."""
    treatment = ["mechanism", "options", "epsilon"]
    means = medians.group_by(treatment).agg(questions=pl.len(), mean_rating=pl.col("median").mean())
    return means.sort(treatment, nulls_last=True).to_dicts()
