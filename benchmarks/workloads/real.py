"""Tables in the shapes of real releases: a census of persons, and page views with a long tail."""

from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.workloads.store import SIDES, Pair, Store, workload

CENSUS = {"map_keys": ["geoid"], "time_keys": [], "category": ["race", "hispanic", "adult"]}
VIEWS = {"map_keys": ["country"], "time_keys": ["date"], "category": ["project", "page_id"]}
ROW_GROUP = 1_000_000
DAYS = 20


def zipf(rng: np.random.Generator, values: int, size: int, power: float = 1.1) -> np.ndarray:
    """Draws from 0 to `values` − 1, of which the first are the likeliest."""
    weights = np.cumsum(1 / np.arange(1, values + 1) ** power)
    return np.searchsorted(weights, rng.random(size) * weights[-1])


def write_part(frame: pl.DataFrame, folder: Path, side: str, number: int = 0) -> None:
    """Add a file to a side's folder."""
    (folder / side).mkdir(exist_ok=True)
    frame.write_parquet(folder / side / f"part-{number:03}.parquet", row_group_size=ROW_GROUP)


def change_parts(pair: Pair, folder: Path, change: Callable[[pl.DataFrame, int], pl.DataFrame]) -> None:
    """Write each file again, changed by a function of its lines and its side's number."""
    for seed, (side, path) in enumerate(pair.sides.items()):
        for number, file in enumerate(sorted(path.iterdir())):
            write_part(change(pl.read_parquet(file), seed), folder, side, number)


def block_codes(blocks: int) -> pl.Series:
    """Fifteen digits: the state, county, tract, block group and block."""
    n = np.arange(blocks)
    state, county, tract, group = n // 50_000 + 1, n // 2500 % 20 * 2 + 1, n // 100 % 25 * 100 + 100, n // 25 % 4 + 1
    codes = state * 10**13 + county * 10**10 + tract * 10**4 + group * 1000 + n % 25
    return pl.Series("geoid", codes).cast(pl.String).str.zfill(15)


@workload(**CENSUS)
def census(store: Store, folder: Path) -> None:
    """A line for each of 20M persons, about 40 to a block, in order of block. The release moves and relabels some."""
    rng, blocks = np.random.default_rng(0), store.scale.size(500_000)
    block = np.repeat(np.arange(blocks), np.ceil(rng.lognormal(3.05, 1.1, blocks)).astype(int))
    size = len(block)
    race = np.where(rng.random(size) < 0.6, zipf(rng, 6, blocks, 1.5)[block], zipf(rng, 63, size, 2)) + 1
    hispanic = (rng.random(size) < rng.beta(0.5, 2, blocks)[block]) + 1
    sex, age = rng.integers(1, 3, size), rng.triangular(0, 20, 100, size)
    people = pl.DataFrame({"race": race, "hispanic": hispanic, "sex": sex, "age": age}).cast(pl.Int8)
    moved = np.clip(block + (rng.random(size) < 0.1) * rng.integers(-3, 4, size), 0, blocks - 1)
    other_race = np.where(rng.random(size) < 0.03, zipf(rng, 63, size) + 1, race)
    order = np.argsort(moved, kind="stable")
    released = people.with_columns(race=pl.Series(other_race, dtype=pl.Int8))[order]
    for side, frame, homes in zip(SIDES, (people, released), (block, moved[order]), strict=True):
        write_part(frame.select(block_codes(blocks).gather(homes), pl.all(), adult=pl.col("age") >= 18), folder, side)


@workload(**CENSUS)
def census_shuffled(store: Store, folder: Path) -> None:
    """The census with words for its categories, and each side in a random order of its own."""
    words = {
        "race": pl.format("Race group {}", "race"),
        "hispanic": pl.col("hispanic").replace_strict({1: "Not Hispanic or Latino", 2: "Hispanic or Latino"}),
        "adult": pl.col("adult").replace_strict({True: "18 and over", False: "Under 18"}),
    }
    change_parts(
        store[census],
        folder,
        lambda frame, seed: frame.with_columns(**words).sample(fraction=1, shuffle=True, seed=seed),
    )


@workload(**CENSUS)
def census_csv(store: Store, folder: Path) -> None:
    """The census as plain CSV."""
    for side, path in store[census].sides.items():
        pl.scan_parquet(path).sink_csv(folder / f"{side}.csv")


@workload(**VIEWS)
def views(store: Store, folder: Path) -> None:
    """A file a day of views by country and page, with 9M pages. The release is noisy, and omits small counts."""
    rng, lines = np.random.default_rng(0), store.scale.size(1_000_000)
    countries = pl.Series([f"Country {number}" for number in range(200)])
    projects = pl.Series([f"l{number}.wikipedia" for number in range(300)])
    for day in range(DAYS):
        drawn = int(lines * 1.25)
        rank = zipf(rng, 3 * lines, drawn, 0.7)
        columns = {
            "country": countries.gather(zipf(rng, len(countries), drawn, 1.3)),
            "date": pl.repeat(date(2024, 3, 1) + timedelta(day), drawn, eager=True),
            "project": projects.gather(zipf(rng, len(projects), drawn, 1.8)),
            "page_id": rank * 7919 % 70_000_003,
            "count": (30 * (1 + rng.pareto(1.1, drawn))).astype(np.int64).clip(max=10**7),
        }
        cell = ["country", "project", "page_id"]
        frame = pl.DataFrame(columns).unique(cell, keep="first", maintain_order=True).head(lines)
        noisy = frame.with_columns(pl.col("count") + pl.Series(rng.normal(0, 18, len(frame)).round().astype(np.int64)))
        write_part(frame.filter(pl.Series(rng.random(len(frame)) > 0.002)), folder, "truth", day)
        write_part(noisy.filter(pl.col("count") >= 75).sort(cell), folder, "release", day)


@workload(**VIEWS | {"category": ["project", "title"]})
def views_titles(store: Store, folder: Path) -> None:
    """The page views with a title, of about 28 letters, in place of each page's number."""
    title = pl.format("Article_about_topic_{}", "page_id").alias("title")
    change_parts(store[views], folder, lambda frame, _: frame.select("country", "date", "project", title, "count"))
