"""Score the sample from DuckDB and from Polars, and query the result with each. Writes to ./frames-example.

It needs the package duckdb.
"""

from pathlib import Path

import duckdb
import polars as pl

import fastscore as fs

DATA, OUT = Path(__file__).parents[1] / "data", Path("frames-example")
KEYS = ["dest", "month"]

# A DuckDB relation is an input, and each table of the result is a folder of Parquet files.
with duckdb.connect() as database:
    truth, release = (database.read_csv(str(DATA / f"{side}.csv")) for side in ("truth", "release"))
    result = fs.score(truth, release, map_keys="dest", time_keys="month", out=OUT, overwrite=True)
    print(f"From DuckDB: {result.score:.4f}")
    [(poor,)] = database.sql(f"SELECT count(*) FROM '{OUT}/by_map/*.parquet' WHERE score < 0.5").fetchall()
    print(f"{poor} destinations score under 0.5")

# So is a Polars query, and each table of the result is a LazyFrame.
truth, release = (pl.scan_csv(DATA / f"{side}.csv") for side in ("truth", "release"))
in_summer = pl.col("month").is_between(6, 8)
summer = fs.score(truth.filter(in_summer), release.filter(in_summer), map_keys="dest", time_keys="month")
print(f"From Polars, {summer.by_time.collect().height} summer months: {summer.score:.4f}")

# Where both sides are in one frame, the row score is an expression.
carriers = truth.drop(KEYS).collect_schema().names()
both = truth.join(release, on=KEYS, suffix="_noisy")
scores = both.select(fs.row_score(carriers, [f"{name}_noisy" for name in carriers]))
print(f"As an expression: {scores.collect().to_series().mean():.4f}")
