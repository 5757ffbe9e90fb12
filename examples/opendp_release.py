"""Make a release with OpenDP's Polars interface, and have fastscore judge it through files.

Run it in an environment with `pip install "opendp[polars]"`, whose Polars is too old for fastscore. The `fastscore`
command must be on PATH, as it is after `uv tool install .` in the repository's folder.
"""

import json
import subprocess
from pathlib import Path

import opendp.prelude as dp
import polars as pl

SAMPLE = Path(__file__).parents[1] / "data" / "truth.csv"
FOLDER = Path("opendp-example")
KEYS = ["dest", "month", "carrier"]
dp.enable_features("contrib")

# The confidential table has a record for each flight. The lists of destinations, months and carriers are public.
cells = pl.read_csv(SAMPLE).unpivot(index=["dest", "month"], variable_name="carrier", value_name="flights")
flights = cells.filter(pl.col("flights") > 0).select(*KEYS, copy=pl.int_ranges("flights")).explode("copy").drop("copy")

context = dp.Context.compositor(
    data=flights.lazy(),
    privacy_unit=dp.unit_of(contributions=1),
    privacy_loss=dp.loss_of(epsilon=1.0),
    split_evenly_over=1,
)
query = context.query().group_by(KEYS).agg(dp.len(signed=False).alias("count")).with_keys(cells.select(KEYS).lazy())
release = query.release().collect()
print(f"OpenDP released {release.height:,} cells with Polars {pl.__version__}")

FOLDER.mkdir(exist_ok=True)
flights.write_parquet(FOLDER / "truth.parquet")
release.write_parquet(FOLDER / "release.parquet")

flags = ["--map", "dest", "--time", "month", "--category", "carrier", "--gate", "score>=0.6", "--json"]
command = ["fastscore", "score", FOLDER / "truth.parquet", FOLDER / "release.parquet", *flags]
judged = subprocess.run(command, stdout=subprocess.PIPE, check=True)  # A failed gate stops the program here.
summary = json.loads(judged.stdout)
print(f"It passed, with a score of {summary['score']:.2f} over {summary['rows']:,} rows")
