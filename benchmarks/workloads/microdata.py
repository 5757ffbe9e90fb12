"""Synthetic records, and a census and page views at the sizes and in the shapes of a whole job."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.workloads import real
from benchmarks.workloads.store import SIDES, Store, workload

LEVELS = {
    "area": 20,
    "age": 99,
    "sex": 2,
    "marital": 7,
    "origin": 5,
    "race": 9,
    "tenure": 3,
    "education": 13,
    "sight": 2,
    "hearing": 2,
}
NO_KEYS = {"map_keys": None, "time_keys": None}
NIGHTS, FIRST_NIGHT = 365, date(2023, 1, 1)


def _records(folder: Path, levels: dict[str, int], rows: int, power: float = 0.7) -> None:
    """Each column follows the one before it in a part of the records, and a smaller part in the release."""
    for seed, side in enumerate(SIDES):
        rng, columns, before = np.random.default_rng(seed), {}, 0
        for name, size in levels.items():
            follows = rng.random(rows) < (0.3, 0.25)[seed]
            columns[name] = before = np.where(follows, before % size, real.zipf(rng, size, rows, power)).astype(
                np.int32
            )
        real.write_part(pl.DataFrame(columns), folder, side)


@workload(**NO_KEYS)
def survey(store: Store, folder: Path) -> None:
    """5M records a side, in ten columns like those of a household survey."""
    _records(folder, LEVELS, store.scale.size(5_000_000))


@workload(**NO_KEYS)
def sixty_columns(store: Store, folder: Path) -> None:
    """5M records a side, with 1,770 pairs of columns."""
    _records(
        folder,
        {f"{name}{copy}": size for copy in range(6) for name, size in LEVELS.items()},
        store.scale.size(5_000_000),
    )


@workload(**NO_KEYS, categorical=["street", "employer"])
def many_levels(store: Store, folder: Path) -> None:
    """5M records a side, in which two columns have 100,000 levels each."""
    levels = store.scale.size(100_000)
    _records(folder, {"street": levels, "employer": levels, "sex": 2, "race": 9}, store.scale.size(5_000_000), 0)


@workload(**NO_KEYS)
def ten_censuses(store: Store, folder: Path) -> None:
    """The census ten times over, in states of other numbers."""
    for side, path in store[real.census].sides.items():
        people = pl.read_parquet(path)
        for copy in range(10):
            state = ((pl.col("geoid").str.head(2).cast(pl.Int32) - 1) % 10 + 10 * copy).cast(pl.String).str.zfill(2)
            real.write_part(people.with_columns(geoid=state + pl.col("geoid").str.slice(2)), folder, side, copy)


@workload(map_keys=["country"], time_keys=None, category=["project", "page_id"])
def year_of_views(store: Store, folder: Path) -> None:
    """A truth with a partition for each day of a year, each a link to one day of page views, and its release."""
    first = {side: min(path.iterdir()) for side, path in store[real.views].sides.items()}
    for side, file in first.items():
        real.write_part(pl.read_parquet(file).drop("date"), folder, side)
    one = folder / "truth" / "part-000.parquet"
    for night in range(NIGHTS):
        (partition := folder / "truth" / f"date={FIRST_NIGHT + timedelta(night)}").mkdir()
        (partition / one.name).hardlink_to(one)
    one.unlink()
