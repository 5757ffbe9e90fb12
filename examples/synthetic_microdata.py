"""Judge three synthetic versions of a made-up survey: a good one, a poor one, and a copy with one cent added.

It writes to ./synthetic-example.
"""

from pathlib import Path

import numpy as np
import polars as pl

import fastscore as fs

FOLDER = Path("synthetic-example")
PEOPLE = 20_000


def draw_people(seed: int) -> pl.DataFrame:
    """People whose income follows their schooling, and whose tenure follows their age."""
    rng = np.random.default_rng(seed)
    age, schooling = rng.integers(18, 90, PEOPLE), rng.integers(0, 4, PEOPLE)
    return pl.DataFrame(
        {
            "region": rng.choice(["north", "south", "east", "west"], PEOPLE),
            "age": age,
            "education": np.array(["none", "school", "college", "degree"])[schooling],
            "income": rng.lognormal(9.8 + 0.4 * schooling, 0.4).round(-1),
            "tenure": np.where(rng.random(PEOPLE) < age / 100, "owns", "rents"),
        }
    )


truth, holdout = draw_people(seed=0), draw_people(seed=1)  # No synthesizer may see the holdout.
releases = {
    "good": draw_people(seed=2),  # New people from the same population.
    "poor": truth.select(pl.col(name).shuffle(seed) for seed, name in enumerate(truth.columns)),  # No relation is left.
    "copy": truth.with_columns(pl.col("income") + 0.01),
}

FOLDER.mkdir(exist_ok=True)
for name, records in {"truth": truth, "holdout": holdout, **releases}.items():
    records.write_parquet(FOLDER / f"{name}.parquet")

for name, release in releases.items():
    result = fs.marginals(truth, release, holdout=holdout, nearest=5000, out=FOLDER / name, overwrite=True)
    summary = result.summary
    print(f"{name}: k-marginal {summary['k_marginal']:.0f}, very close {summary['nearest']['close_share']:.0%}")
    for text in result.findings.head(1).collect()["text"]:
        print(f"  {text}")
    fs.build_report(result, FOLDER / f"{name}.html", overwrite=True)
