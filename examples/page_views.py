"""A nightly release of made-up page views: a backfill, a bad night that is stopped, and the history in DuckDB.

It writes to ./page-views-example, and needs the package duckdb. The job itself is page_views.toml.
"""

import datetime as dt
import shutil
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import fastscore as fs

FOLDER = Path("page-views-example")
JOBS = FOLDER / "jobs.toml"
WEEK = [dt.date(2024, 3, day) for day in range(1, 8)]
GOOD_NIGHT, BAD_NIGHT = dt.date(2024, 3, 8), dt.date(2024, 3, 9)
COUNTRIES, PAGES = {"BR": 60_000, "DE": 90_000, "IN": 120_000, "NA": 4_000}, 2_000
RHO, RELEASE_THRESHOLD = 0.015, 90


def make_night(folder: Path, day: dt.date) -> None:
    """Write a day's partition of the truth, and its release. On the bad night, the noise is three times too large."""
    rng = np.random.default_rng(day.toordinal())
    counts = rng.poisson(np.outer(list(COUNTRIES.values()), 1 / np.arange(1, PAGES + 1)))
    rho = RHO / 9 if day == BAD_NIGHT else RHO
    noisy = fs.mechanisms.discrete_gaussian(counts, rho=rho, l2_sensitivity=10**0.5, seed=day.toordinal())
    cells = pl.DataFrame(
        {"country": np.repeat(list(COUNTRIES), PAGES), "page": np.tile(np.arange(PAGES), len(COUNTRIES))}
    )

    truth = cells.with_columns(count=counts.ravel()).filter(pl.col("count") > 0)
    truth.write_parquet(folder / "truth" / f"date={day}" / "part-0.parquet", mkdir=True)
    release = cells.with_columns(count=noisy.ravel().astype(int)).filter(pl.col("count") >= RELEASE_THRESHOLD)
    (folder / "release").mkdir(exist_ok=True)
    release.write_csv(folder / "release" / name_of(day), separator="\t", include_header=False)


def name_of(day: dt.date) -> str:
    """A release's file name, such as 2024-3-8.tsv."""
    return f"{day.year}-{day.month}-{day.day}.tsv"


def set_up(folder: Path) -> None:
    """Make a folder with the jobs file, and a place for what is published."""
    (folder / "published").mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("page_views.toml"), folder / "jobs.toml")


def main() -> None:
    """Run nine nights."""
    set_up(FOLDER)
    for day in WEEK:
        make_night(FOLDER, day)
    backfill = fs.score_batch(JOBS, date=f"{WEEK[0]}..{WEEK[-1]}")
    print(f"Backfill: {sum(job.verdict == 'passed' for job in backfill.jobs)} of {len(WEEK)} nights passed")

    for day in (GOOD_NIGHT, BAD_NIGHT):
        make_night(FOLDER, day)
        outcome = fs.score_batch(JOBS, date=day)
        if outcome.passed:
            shutil.copy(FOLDER / "release" / name_of(day), FOLDER / "published")
        print(f"{day}: {'published' if outcome.passed else 'stopped'}")
        for message in outcome.jobs[0].messages:
            print(f"  {message}")

    with duckdb.connect() as database:
        database.register("nights", fs.history(FOLDER / "history"))
        query = 'SELECT date, passed, score, "errors.median_relative_error" FROM nights ORDER BY date DESC LIMIT 3'
        for day, passed, score, error in database.sql(query).fetchall():
            print(f"History of {day}: passed {passed}, score {score:.2f}, median relative error {error:.2f}")


if __name__ == "__main__":
    main()
