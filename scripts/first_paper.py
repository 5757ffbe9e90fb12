"""Repeat the experiment of Srinivasan's paper on the sample, and print the tables of docs/sweep.md."""

from pathlib import Path

import polars as pl

import fastscore as fs

TRUTH = Path(__file__).parent.parent / "data" / "truth.csv"
DESIGN = {"map_keys": "dest", "time_keys": "month", "epsilon": [0.5, 4], "bins": [5, 10, 15], "repeats": 20, "seed": 0}
COMPOSITION = {"score": "score"} | {part: f"penalties.{part}" for part in ("jsd", "mpp", "bp", "rcp")}
TRENDS = {
    f"{average} r2 by {subject}": f"trend.by_{subject}.r2_{average}"
    for subject in ("map", "category")
    for average in ("mean", "median")
}


def table(runs: pl.DataFrame, by: list[str], measures: dict[str, str]) -> str:
    """Means over the repeats, as Markdown."""
    means = runs.group_by(by, maintain_order=True).agg(pl.mean(*measures.values()))
    lines = [
        [f"{value:g}" for value in row[: len(by)]] + [f"{value:.3f}" for value in row[len(by) :]]
        for row in means.rows()
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in [[*by, *measures], ["---"] * means.width, *lines])


def main() -> None:
    """Laplace noise, rounded and clipped."""
    runs = fs.sweep(TRUTH, **DESIGN, clip=True, round=True).runs
    print(table(runs.filter(bins=10), ["epsilon"], COMPOSITION), end="\n\n")
    print(table(runs.filter(bins=10), ["epsilon"], TRENDS), end="\n\n")
    print(table(runs, ["epsilon", "bins"], {"score": "score", "rcp": "penalties.rcp"}))


if __name__ == "__main__":
    main()
