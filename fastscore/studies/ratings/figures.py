"""What ratings say about the raters, the measures and the mechanisms."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fastscore.studies.comparisons import Outcome, fisher_z, intraclass_correlation, kendall

QUESTION = ["plot", "task"]
SIGNIFICANCE = 0.05


def agreement(given: pl.DataFrame, raters: int) -> dict[str, object]:
    """The ICC over the questions that every rater answered, and how often two ratings of a question are equal."""
    complete = given.filter(pl.len().over(QUESTION) == raters).sort(*QUESTION, "rater")
    table = complete["rating"].cast(pl.Float64).to_numpy().reshape(-1, raters)
    pairs = given.join(given, on=QUESTION).filter(pl.col("rater") < pl.col("rater_right"))
    return {
        "icc": intraclass_correlation(table),
        "icc_questions": len(table),
        "exact": (pairs["rating"] == pairs["rating_right"]).mean(),
        "pairs": pairs.height,
    }


def _measured(medians: pl.DataFrame, *measures: str) -> pl.DataFrame:
    return medians.filter(pl.col(measure).is_finite() for measure in measures)


def _tau(rows: pl.DataFrame, measure: str) -> Outcome:
    return kendall(rows[measure].to_numpy(), rows["median"].to_numpy())


def _against(medians: pl.DataFrame, best: str, measure: str) -> Outcome:
    """On the questions that have both, and by size alone: a distance is good when its τ is negative."""
    rows = _measured(medians, best, measure)
    first, second = _tau(rows, best).statistic, _tau(rows, measure).statistic
    return Outcome(None, None) if first is None or second is None else fisher_z(abs(first), abs(second), rows.height)


def rank_measures(medians: pl.DataFrame, measures: Sequence[str]) -> dict[str, object]:
    """Each measure's τ-b with the median ratings, strongest first. The best is the strongest that is significant."""
    lines: list[dict[str, Any]] = []
    for measure in measures:
        rows = _measured(medians, measure)
        tau, p = _tau(rows, measure)
        by_task = {
            task: _tau(rows.filter(task=task), measure).statistic for task in medians["task"].unique().sort().to_list()
        }
        lines.append({"measure": measure, "questions": rows.height, "tau": tau, "p": p, "tau_by_task": by_task})
    lines.sort(key=lambda line: (line["tau"] is None, -abs(line["tau"] or 0)))
    best = next((line["measure"] for line in lines if line["p"] is not None and line["p"] < SIGNIFICANCE), None)
    for line in lines:
        z, p = (None, None) if best is None or best == line["measure"] else _against(medians, best, line["measure"])
        line["against_best"] = {"z": z, "p": p}
    return {"best_measure": best, "measures": lines}


def mean_ratings(medians: pl.DataFrame) -> list[dict[str, object]]:
    """The mean of the medians, for each mechanism and ε."""
    treatment = ["mechanism", "options", "epsilon"]
    means = medians.group_by(treatment).agg(questions=pl.len(), mean_rating=pl.col("median").mean())
    return means.sort(treatment, nulls_last=True).to_dicts()
