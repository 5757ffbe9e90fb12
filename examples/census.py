"""Judge a made-up census at five geographic levels and on three tables. Writes to ./census-example."""

from pathlib import Path

import numpy as np
import polars as pl

import fastscore as fs

FOLDER = Path("census-example")
PEOPLE, BLOCKS_PER_STATE = 60_000, 600
RACES = np.array(["white", "black", "asian", "other"])


def make_files() -> None:
    """Write the persons, a noisy copy of them, the public list of blocks, and the place of each block."""
    rng = np.random.default_rng(0)
    geoids = np.array(
        [
            f"{state:02}{county:03}{tract:06}{block:04}"
            for state in (1, 2)
            for county in range(1, 4)
            for tract in range(1, 11)
            for block in range(1, 21)
        ]
    )
    sizes = rng.lognormal(size=len(geoids)) * (rng.random(len(geoids)) > 0.3)  # Many blocks are empty.
    home = rng.choice(len(geoids), PEOPLE, p=sizes / sizes.sum())
    race = rng.choice(RACES, PEOPLE, p=[0.6, 0.2, 0.15, 0.05])
    truth = pl.DataFrame(
        {"geoid": geoids[home], "sex": rng.choice(["F", "M"], PEOPLE), "age": rng.integers(0, 90, PEOPLE), "race": race}
    )

    # This stands in for a real mechanism. It moves 2% of the people within their state, so state totals stay exact.
    elsewhere = home // BLOCKS_PER_STATE * BLOCKS_PER_STATE + rng.integers(0, BLOCKS_PER_STATE, PEOPLE)
    release = truth.with_columns(
        geoid=geoids[np.where(rng.random(PEOPLE) < 0.02, elsewhere, home)],
        race=np.where(rng.random(PEOPLE) < 0.01, rng.choice(RACES, PEOPLE), race),
    )

    FOLDER.mkdir(exist_ok=True)
    truth.write_parquet(FOLDER / "truth.parquet")
    release.write_parquet(FOLDER / "release.parquet")
    blocks = pl.DataFrame({"geoid": geoids})
    blocks.write_csv(FOLDER / "blocks.csv")
    blocks.with_columns(place=pl.format("town {}", pl.int_range(pl.len()) // 150)).write_csv(FOLDER / "places.csv")


make_files()
result = fs.tabulate(
    FOLDER / "truth.parquet",
    FOLDER / "release.parquet",
    level={"state": "geoid:2", "county": "geoid:5", "tract": "geoid:11", "block": "geoid", "place": "place"},
    table=["race", "sex_age=sex,age"],
    cut="age=18,65",
    lookup=FOLDER / "places.csv",
    domain=FOLDER / "blocks.csv",
    gate=["by_area[level=state,table=total].max_abs_error==0", "tables.county.race.mape<=5"],
    out=FOLDER / "result",
    overwrite=True,
)

totals = result.by_table.filter(pl.col("table") == "total").sort("areas").select("level", "areas", "mae")
for level, areas, mae in totals.collect().rows():
    print(f"{level}: {areas} areas, whose totals are off by {mae:.2f} on average")
for verdict in result.gates:
    print(verdict["gate"], "passed" if verdict["passed"] else "failed")

fs.build_report(result, FOLDER / "report.html", overwrite=True)
fs.build_report(result, FOLDER / "tables.xlsx", overwrite=True)
