"""Rerun the grid of Panavas et al. on their data sets, and print the tables of docs/scatter.md.

Usage: python scripts/scatter_paper.py POINTS.parquet [RATED.parquet]

The points have the columns chart, x and y.
With their rated plots, the experts' ratings of the same charts are put beside ours.
"""

import sys

import numpy as np
import polars as pl

import fastscore as fs
from fastscore.studies import comparisons
from fastscore.visual.utility import LEVEL_CUTS

EPSILONS, SIZES = [0.01, 0.05, 0.1, 0.5], (32, 64)
# The paper ran DPComp's DAWA, which adds less noise than its ε asks for.
MECHANISMS = ["laplace", "geometric", "ahp", "agrid", "dawa", "dawa:dpcomp=true"]
FACTORS = ["chart", "epsilon", "grid", "mechanism"]


def rerun(points: pl.DataFrame) -> pl.DataFrame:
    """As in the paper: the plain grey scale, and a truth of the release's own size. Means of five repeats."""
    design = {"x": "x", "y": "y", "epsilon": EPSILONS, "scale": "linear", "measures": [], "repeats": 5}
    runs = pl.concat(
        fs.scatter(own, grid=size, seed=chart, mechanism=MECHANISMS, **design).runs.with_columns(chart=chart)
        for (chart,), own in points.group_by("chart", maintain_order=True)
        for size in SIZES
    )
    level = pl.sum_horizontal(pl.col("utility") >= cut for cut in LEVEL_CUTS)
    name = pl.concat_str("mechanism", "options", separator=":").str.strip_suffix(":")
    return runs.with_columns(name).group_by(FACTORS).agg(level.mean().alias("rating"))


def experts(rated: pl.DataFrame) -> pl.DataFrame:
    """Their ratings in the same form, as means over the tasks."""
    name = pl.col("mechanism").str.to_lowercase().str.extract("(laplace|geometric|dawa|ahp|agrid)")
    return rated.with_columns(name, grid="bins").group_by(FACTORS).agg(pl.mean("rating"))


def describe(ratings: pl.DataFrame) -> None:
    """Mean ratings, from 0 to 3, and the paper's tests."""
    ratings = ratings.sort(FACTORS)
    columns = [("epsilon", epsilon) for epsilon in EPSILONS] + [("grid", size) for size in SIZES]
    print("| mechanism |", " | ".join(f"{name} {value}" for name, value in columns), "| all |")
    for (mechanism,), own in ratings.group_by("mechanism", maintain_order=True):
        means = [own.filter(pl.col(name) == value)["rating"].mean() for name, value in columns] + [own["rating"].mean()]
        print(f"| {mechanism} |", " | ".join(f"{mean:.2f}" for mean in means), "|")
    for factor in ("mechanism", "grid"):
        groups = ratings.group_by(factor, maintain_order=True)
        test = comparisons.compare_treatments({str(name): own["rating"].to_numpy() for (name,), own in groups})
        print(f"\n{factor}: {test['test']} p = {test['p']:.2g}, mean ranks {test['mean_ranks']}")
        for pair in test["pairs"]:
            print(f"  {pair['first']} against {pair['second']}: Conover p = {pair['p']:.2g}")
    rises = comparisons.factor_importance(np.asarray(ratings["rating"]), {name: ratings[name] for name in FACTORS})
    print("\nAIC rise without:", {name: round(rise) for name, rise in rises.items()})
    print("By chart:", dict(ratings.group_by("chart").agg(pl.mean("rating").round(2)).sort("rating").rows()), "\n")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    describe(rerun(pl.read_parquet(sys.argv[1])))
    if sys.argv[2:]:
        print("The experts:")
        describe(experts(pl.read_parquet(sys.argv[2])))
