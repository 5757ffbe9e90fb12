"""Repeat the experiment of Hill et al. on NHANES, and print the tables of docs/inference.md.

Usage: python scripts/inference_paper.py NHANES.csv
"""

import sys
from typing import Any

import fastscore as fs

EPSILONS = [0.1, 0.4, 0.5, 0.8, 1.1, 1.4, 1.7, 2.0]
SHOWN = [0.1, 0.5, 2.0]
SETS: dict[str, dict[str, Any]] = {
    "full": {
        "predictors": "Age,Race1,Education,MaritalStatus,HomeOwn,Work,PhysActive",
        "response": "Smoke100,Diabetes",
        "cut": {"Age": [30, 35, 40, 45, 50, 55, 60, 70]},
    },
    "reduced 1": {"predictors": "Education,Work", "response": "Diabetes"},
    "reduced 2": {"predictors": "MaritalStatus,PhysActive", "response": "Smoke100"},
}
FORESTS_OF_THE_FULL_SET = {"epsilon": SHOWN, "repeats": 2, "mechanism": "cell"}  # Each takes seconds.


def line(results: list[dict[str, Any]], measure: str, form: str) -> str:
    """A measure at the shown values of ε."""
    values = [own[measure] for own in results if own["epsilon"] in SHOWN]
    return ", ".join("-" if value is None else format(value, form) for value in values) or "-"


def main(data: str) -> None:
    """Split by gender, 25 repeats."""
    for name, variables in SETS.items():
        design = {"split_by": "Gender", "epsilon": EPSILONS, "seed": 0, **variables}
        summary = forests = fs.inference(data, **design, trees=0 if name == "full" else 250).summary
        if name == "full":
            forests = fs.inference(data, **design | FORESTS_OF_THE_FULL_SET).summary
        ceilings = [own["ceiling"] for own in forests["regressions"]]
        print(f"\n{name}: {summary['cells']:,} cells, {summary['records_per_cell']:.3g} records a cell,", end=" ")
        print(f"entropy {summary['entropy']:.2f}, ceiling {sum(ceilings) / len(ceilings):.0%}; at ε = {SHOWN}")
        print("| mechanism | distance | type I | type II | good runs | flagged |")
        for treatment in dict.fromkeys((own["mechanism"], own["options"]) for own in summary["results"]):
            fits, trees = (
                [own for own in part["results"] if (own["mechanism"], own["options"]) == treatment]
                for part in (summary, forests)
            )
            cells = [line(fits, "odds_ratio_distance", ".2f"), line(fits, "type_i_rate", ".0%")]
            cells += [line(fits, "type_ii_rate", ".0%"), line(trees, "good_runs", ".0%"), line(fits, "flagged", "d")]
            print("|", " | ".join([" ".join(treatment).strip(), *cells]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
