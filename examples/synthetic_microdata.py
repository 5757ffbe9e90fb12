"""Judge three synthetic versions of a made-up survey: a good one, a poor one, and a copy.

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


truth = draw_people(seed=0)
releases = {
    "good": draw_people(seed=1),  # New people from the same population.
    "poor": truth.select(pl.col(name).shuffle(seed) for seed, name in enumerate(truth.columns)),  # No relation is left.
    "copy": truth,
}

FOLDER.mkdir(exist_ok=True)
truth.write_parquet(FOLDER / "truth.parquet")
for name, release in releases.items():
    release.write_parquet(FOLDER / f"{name}.parquet")
    result = fs.marginals(truth, release, map_keys="region", out=FOLDER / name, overwrite=True)
    summary = result.summary
    print(f"{name}: k-marginal {summary['k_marginal']:.0f}, new records {summary['new_record_share']:.0%}")

poor = fs.load(FOLDER / "poor")
worst = poor.by_marginal.top_k(1, by="tvd").collect().row(0, named=True)
print(f"The poor release is worst at {worst['columns']}, where the distance is {worst['tvd']:.2f}")
fs.build_report(poor, FOLDER / "poor.html", overwrite=True)
