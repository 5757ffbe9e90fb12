"""From a scatter study's runs to what to publish."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from fastscore.studies import comparisons, digest
from fastscore.studies.scatter.design import OF_PICTURES, ScatterDesign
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
    """The runs of the candidate with the best mean in each combination of `by`. A tie goes to the first."""
    means = runs.group_by(CANDIDATE, maintain_order=True).agg(pl.mean(objective))
    best = means.sort(objective, descending=True, maintain_order=True).unique(list(by), keep="first")
    return runs.join(best, on=CANDIDATE, how="semi", nulls_equal=True, maintain_order="left")


def candidates(runs: pl.DataFrame, design: ScatterDesign) -> list[dict[str, Any]]:
    """Every measure's spread for each candidate, and the level of its mean utility."""

    def badness(name: str) -> Callable[[float], float]:
        return (lambda value: -value) if name in OF_PICTURES else float

    lines = digest.digest(runs, CANDIDATE, design.measures, badness)
    return [
        {name: value for name, value in line.items() if name != "passed"}
        | {"level": utility_level(line["measures"]["utility"]["mean"])}
        for line in lines
    ]


def recommend(runs: pl.DataFrame, design: ScatterDesign) -> dict[str, Any]:
    """The best candidate at each ε and, of those, the most private that preserves the picture well, or the best."""
    each = candidates(best_of(runs, ["epsilon"], design.objective).sort("epsilon", maintain_order=True), design)
    good = [line for line in each if line["measures"]["utility"]["mean"] >= LEVEL_CUTS[-1]]
    chosen = good[0] if good else max(each, key=lambda line: line["measures"][design.objective]["mean"])
    return {"recommended": chosen, "recommendations": each}


def compare(runs: pl.DataFrame, objective: str) -> dict[str, Any]:
    """Mechanisms, each at its best grid and scale, overall and at each ε; grid sizes; and what matters most."""
    at_best = best_of(runs, RELEASE, objective)
    overall = digest.mechanism_tests(at_best, [], objective)
    by_epsilon = digest.mechanism_tests(at_best, ["epsilon"], objective) if runs["epsilon"].n_unique() > 1 else []
    by_grid = best_of(runs, [*RELEASE, "grid"], objective).sort(*RELEASE, "repeat").partition_by("grid", as_dict=True)
    return {
        "measure": objective,
        "mechanisms": [{"epsilon": None} | test for test in overall + by_epsilon],
        "grids": comparisons.compare_treatments(
            {str(size): own[objective].to_numpy() for (size,), own in by_grid.items()}
        ),
        "aic_without": digest.factor_importance(runs, ["grid", "scale"], objective),
    }


def conversions(epsilons: Sequence[float], points: float, sizes: Sequence[int]) -> list[dict[str, Any]]:
    """The ε that gives the same picture from other numbers of records: fewer need more."""
    return [
        {"epsilon": epsilon, "records": size, "equivalent_epsilon": epsilon * points / size}
        for epsilon in epsilons
        for size in sizes
    ]


def advice(task: str | None, epsilons: Sequence[float], points: float) -> list[str]:
    """The paper's findings for a task, and for the part of its range of ε that each of ours stands for."""
    if task is None:
        return []
    lines = [f"From the study of Panavas et al.: {ADVICE[task]}"]
    for epsilon in epsilons:
        theirs = epsilon * points / PAPER_POINTS
        finding = (
            "AHP and the geometric mechanism did best"
            if theirs > 0.22  # Halfway from 0.1 to 0.5, by ratio.
            else "DAWA did best, and AHP can fall away suddenly"
            if theirs > 0.022
            else "no mechanism kept the picture"
        )
        lines.append(f"Your ε = {epsilon:g} is like {theirs:.2g} in their study. Near there, {finding}.")
    trust = ", so trust the simulation where they differ" if epsilons else ""
    return [*lines, f"Their DAWA added less noise than its ε asks for{trust}."]
