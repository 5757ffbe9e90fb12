"""What a user of Polars would write in place of `tabulate` and `marginals`. Each does only a part of the work."""

from itertools import combinations

import polars as pl

from benchmarks.workloads.store import Pair

LEVELS = {"state": 2, "county": 5, "tract": 11, "group": 12, "block": 15}
TABLES = {
    "total": [],
    "race": ["race"],
    "hispanic_race": ["hispanic", "race"],
    "adult": ["adult"],
    "sex_age": ["sex", "age"],
}


def absolute_errors(pair: Pair) -> dict[tuple[str, str], int]:
    """Each level and table's sum of absolute errors, with ages cut at 18 and 65. Each level sums the one below."""
    variables, age, sums = ["race", "hispanic", "adult", "sex", "age"], pl.col("age"), {}
    finest = pl.concat(
        pl.scan_parquet(path)
        .with_columns(age=(age >= 18).cast(pl.Int8) + (age >= 65))
        .group_by("geoid", *variables)
        .agg(d=pl.len().cast(pl.Int64) * sign)
        for path, sign in zip(pair.sides.values(), (-1, 1), strict=True)
    ).collect(engine="streaming")
    for table, columns in TABLES.items():
        cells = finest.select("geoid", *columns, "d")
        for level, length in reversed(LEVELS.items()):
            cells = (
                cells.lazy()
                .group_by(pl.col("geoid").str.head(length), *columns)
                .agg(pl.sum("d"))
                .collect(engine="streaming")
            )
            sums[level, table] = cells["d"].abs().sum()
    return sums


def group_each_pair(pair: Pair) -> dict[tuple[str, ...], list[pl.DataFrame]]:
    """Both sides' counts of every pair of columns, and nothing more. Each side is read once."""
    sides = [pl.read_parquet(path) for path in pair.sides.values()]
    return {own: [side.group_by(own).len() for side in sides] for own in combinations(sides[0].columns, 2)}
