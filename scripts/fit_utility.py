"""Refit the constants and cut points of `fs.visual.utility`, and print the figures of docs/visual.md.

The file has a row for each rated plot: `chart`, `bins`, `rating` (0 to 3), and the flattened `truth` and `release`.
"""

import argparse
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import kendalltau

from fastscore.visual.grids import Floats
from fastscore.visual.similarity import ms_ssim
from fastscore.visual.utility import Constants, drawn, likeness

CANDIDATES = [
    Constants(*values) for values in product((0.5, 0.7, 1.0), (0.01, 0.03, 0.1), (1.0, 2.0, 4.0), (0, 0.5, 1))
]
RESAMPLES = 2000
OURS, BASELINE = "utility, chart held out", "correlation of the grids, blurred by σ 0.7 cells"


def ordinal_fit(values: Floats, ratings: Floats) -> tuple[float, Floats]:
    """The loss and the cut points of logistic curves, with one slope, for a rating above 0, 1 and 2."""
    above = ratings[:, None] > np.arange(3)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logits = parameters[0] * values[:, None] - parameters[1:]
        errors = expit(logits) - above
        gradient = np.array([errors.sum(axis=1) @ values, *-errors.sum(axis=0)])
        return np.logaddexp(0, np.where(above, -logits, logits)).sum(), gradient

    best = minimize(loss, [20, 8, 12, 16], jac=True)
    return best.fun, best.x[1:] / best.x[0]


def fit(values: dict[Constants, Floats], ratings: Floats, rows: np.ndarray) -> tuple[Constants, Floats]:
    """The candidate that explains these rows best, and its cut points."""
    fits = {constants: ordinal_fit(column[rows], ratings[rows]) for constants, column in values.items()}
    best = min(fits, key=lambda constants: fits[constants][0])
    return best, fits[best][1]


def blurred_correlation(truth: Floats, release: Floats) -> float:
    if not (np.ptp(truth) and np.ptp(release)):
        return 0.0
    return np.corrcoef([gaussian_filter(grid, 0.7).ravel() for grid in (truth, release)])[0, 1]


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in row)} |")
    print()


def compare(measures: dict[str, Floats], ratings: Floats, charts: np.ndarray) -> None:
    """Kendall's τ-b over all plots, in each chart, and over resampled charts."""

    def tau(name: str, rows: np.ndarray | slice = slice(None)) -> float:
        return kendalltau(measures[name][rows], ratings[rows]).statistic

    print_table(["Measure", "τ-b"], [[name, tau(name)] for name in measures])
    groups = [np.flatnonzero(charts == chart) for chart in np.unique(charts)]
    by_chart = [[name, *(tau(name, rows) for rows in groups)] for name in (OURS, BASELINE)]
    print_table(["Chart", *map(str, np.unique(charts))], by_chart)
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    resampled = (np.concatenate([groups[index] for index in draw]) for draw in draws)
    low, high = np.percentile([tau(OURS, rows) - tau(BASELINE, rows) for rows in resampled], [2.5, 97.5])
    print(f"Gain over the correlation: {tau(OURS) - tau(BASELINE):.3f} (95% over charts: {low:.3f} to {high:.3f})\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="rated-plots.parquet")
    plots = pl.read_parquet(parser.parse_args().path)
    ratings, charts = plots["rating"].to_numpy(), plots["chart"].to_numpy()
    pairs = [
        [np.array(grid, float).reshape(bins, bins) for grid in grids]
        for bins, *grids in plots.select("bins", "truth", "release").iter_rows()
    ]
    pictures = [[drawn(grid) for grid in pair] for pair in pairs]
    values = {constants: np.array([likeness(*pair, constants) for pair in pictures]) for constants in CANDIDATES}

    held_out, levels, chosen = np.empty(len(plots)), np.empty(len(plots), int), Counter()
    for chart in np.unique(charts):
        rows = charts == chart
        constants, cuts = fit(values, ratings, ~rows)
        held_out[rows] = values[constants][rows]
        levels[rows] = np.digitize(held_out[rows], cuts)
        chosen[constants] += 1
    constants, cuts = fit(values, ratings, np.full(len(plots), True))
    print(f"FITTED = {constants}\nLEVEL_CUTS = {tuple(cuts.round(2).tolist())}")
    print(*(f"Chosen in {count} folds: {choice}" for choice, count in chosen.most_common()), sep="\n", end="\n\n")

    measures = {
        "MS-SSIM": np.array([ms_ssim(*pair) for pair in pairs]),
        BASELINE: np.array([blurred_correlation(*pair) for pair in pairs]),
        OURS: held_out,
        "utility, fitted to all charts": values[constants],
        "the most that a score without ties can reach": ratings + np.linspace(0, 0.5, len(plots)),
    }
    compare(measures, ratings, charts)
    counts = [[rating, *np.bincount(levels[ratings == rating], minlength=4)] for rating in range(4)]
    print_table(["Experts' rating", *(f"Level {level}" for level in range(4))], counts)
    gaps = np.abs(levels - ratings)
    print(f"Held out, the level is the experts' for {np.mean(gaps == 0):.1%}, within one for {np.mean(gaps <= 1):.1%}")


if __name__ == "__main__":
    main()
