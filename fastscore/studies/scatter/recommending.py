"""What a scatter study recommends for publishing, worked out from its runs."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from fastscore.studies import comparisons, digest, gating
from fastscore.studies.scatter.design import PICTURE_MEASURES, ScatterDesign
from fastscore.visual import utility_level
from fastscore.visual.utility import LEVEL_CUTS

RELEASE = [*digest.TREATMENT, "epsilon"]
CANDIDATE = [*RELEASE, "grid", "scale"]

# What Panavas et al. found, on 5,000 points.
ADVICE = {
    "clusters": "Clusters withstood noise best of the three tasks, and the mechanisms did about equally well on them. "
    "Check that the noise has not added a cluster.",
    "correlation": "DAWA kept correlation best: clearly better than Laplace and AHP, and probably than the others.",
    "distribution": "Distribution was the hardest task, since fine detail goes first. DAWA, AHP and the geometric "
    "mechanism tied for best. Large even areas fare worst, and thin shapes best.",
}
PAPER_POINTS = 5_000


def best_of(runs: pl.DataFrame, by: Sequence[str], objective: str) -> pl.DataFrame:
    """Return the runs of the best candidate in each combination of `by`. A tie goes to the first.

    That is the one with the best mean, among those that pass the gates if any do.
    """
    merits = [pl.col("passed").all()] if "passed" in runs.columns else []
    merits.append(pl.mean(objective))
    standings = runs.group_by(CANDIDATE, maintain_order=True).agg(merits)
    ranked = standings.sort(pl.exclude(CANDIDATE), descending=True, maintain_order=True)
    best = ranked.unique(list(by), keep="first")
    return runs.join(best, on=CANDIDATE, how="semi", nulls_equal=True, maintain_order="left")


def _badness(measure: str) -> Callable[[float], float]:
    """Return a function of a measure's value that rises as the value gets worse. Only for pictures is higher better."""
    return operator.neg if measure in PICTURE_MEASURES else float


def _mean(candidate: dict[str, Any], measure: str) -> float:
    return float(candidate["measures"][measure]["mean"])


def candidates(runs: pl.DataFrame, design: ScatterDesign) -> list[dict[str, Any]]:
    """Return a line for each candidate, with the spread of every measure and the level of its mean utility."""
    lines = digest.digest(runs, CANDIDATE, design.measures, _badness)
    for line in lines:
        line["level"] = utility_level(_mean(line, "utility"))
    return lines


def best_by_budget(runs: pl.DataFrame, design: ScatterDesign) -> list[dict[str, Any]]:
    """Return the best candidate at each budget, smallest first."""
    return candidates(best_of(runs, ["epsilon"], design.objective).sort("epsilon", maintain_order=True), design)


def recommend(summary: dict[str, Any]) -> dict[str, Any] | None:
    """Return the candidate that is recommended, or None if there are gates and none passes them.

    It is the most private one that passes. Without gates, it is the most private one that preserves the picture well
    or, if none does, the best.
    """
    objective = summary["settings"]["objective"]
    by_budget: list[dict[str, Any]] = summary["recommendations"]
    if summary["gates"] and summary["simulation"]:
        return gating.recommended(summary, objective)
    if summary["passed"] is False:
        return None
    well_preserved = [line for line in by_budget if _mean(line, "utility") >= LEVEL_CUTS[-1]]
    return well_preserved[0] if well_preserved else max(by_budget, key=lambda line: _mean(line, objective))


def compare(runs: pl.DataFrame, objective: str) -> dict[str, Any]:
    """Test whether the mechanisms differ and whether the grid sizes do, and find which choice matters most.

    Each mechanism is taken at its best grid and scale, and they are compared both overall and at each ε.
    """
    runs = runs.drop("passed", strict=False)  # The tests are of the objective alone.
    at_best = best_of(runs, RELEASE, objective)
    tests = digest.mechanism_tests(at_best, [], objective)
    if runs["epsilon"].n_unique() > 1:
        tests = tests + digest.mechanism_tests(at_best, ["epsilon"], objective)

    at_best_scale = best_of(runs, [*RELEASE, "grid"], objective).sort(*RELEASE, "repeat")
    runs_by_grid = at_best_scale.partition_by("grid", as_dict=True)
    scores_by_grid = {str(size): grid_runs[objective].to_numpy() for (size,), grid_runs in runs_by_grid.items()}
    return {
        "measure": objective,
        "mechanisms": [{"epsilon": None} | test for test in tests],
        "grids": comparisons.compare_treatments(scores_by_grid),
        "aic_without": digest.factor_importance(runs, ["grid", "scale"], objective),
    }


def conversions(epsilons: Sequence[float], points: float, sizes: Sequence[int]) -> list[dict[str, Any]]:
    """Return the ε that gives the same picture from other numbers of records: fewer need more."""
    return [
        {"epsilon": epsilon, "records": size, "equivalent_epsilon": epsilon * points / size}
        for epsilon in epsilons
        for size in sizes
    ]


def advice(task: str | None, epsilons: Sequence[float], points: float) -> list[str]:
    """Return the paper's findings for a task, and for the part of its range of ε that each of ours stands for."""
    if task is None:
        return []
    sentences = [f"From the study of Panavas et al.: {ADVICE[task]}"]
    for epsilon in epsilons:
        paper_epsilon = epsilon * points / PAPER_POINTS
        finding = _paper_finding(paper_epsilon)
        sentences.append(f"Your ε = {epsilon:g} is like {paper_epsilon:.2g} in their study. Near there, {finding}.")
    trust = ", so trust the simulation where they differ" if epsilons else ""
    sentences.append(f"Their DAWA added less noise than its ε asks for{trust}.")
    return sentences


def _paper_finding(epsilon: float) -> str:
    """Say which mechanisms did best in the paper, near one of its own values of ε."""
    if epsilon > 0.22:  # Halfway from 0.1 to 0.5, by ratio.
        return "AHP and the geometric mechanism did best"
    if epsilon > 0.022:
        return "DAWA did best, and AHP can fall away suddenly"
    return "no mechanism kept the picture"
