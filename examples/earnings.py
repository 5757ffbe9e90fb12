"""Judge made-up median earnings by school and degree, every night, against the margins that the release promises.

Small cells are withheld. On the third night a bug triples the noise, and leaves the margins as they were.
It writes to ./earnings-example.
"""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

import fastscore as fs

FOLDER = Path("earnings-example")
GRADUATES, LEAST_PUBLISHED = 60_000, 30
NOISE_BY_NIGHT = {dt.date(2024, 9, 1): 1, dt.date(2024, 9, 2): 1, dt.date(2024, 9, 3): 3}
JOBS = """\
history = "history"

[[job]]
name = "earnings"
command = "values"
truth = "graduates.parquet"
release = "release/{date}.csv"
map = "school"
category = "degree"
value = { graduates = "count()", p50 = "median(earnings)" }
tolerance = { graduates = 10, p50 = "p50_margin" }
out = "results/{date}"
gate = ["values.p50.within>=0.92", "values.p50.withheld_rate<=0.45"]
"""


def draw_graduates(rng: np.random.Generator) -> pl.DataFrame:
    """Graduates of 200 schools of very different sizes, whose earnings follow their degree."""
    sizes, degree = rng.lognormal(0, 1, 200), rng.integers(5, size=GRADUATES)
    return pl.DataFrame(
        {
            "school": np.char.add("School ", rng.choice(200, GRADUATES, p=sizes / sizes.sum()).astype(str)),
            "degree": np.array(["arts", "education", "nursing", "law", "engineering"])[degree],
            "earnings": rng.lognormal(10.3 + 0.15 * degree, 0.5).round(-1),
        }
    )


def publish(graduates: pl.DataFrame, noise: float, rng: np.random.Generator) -> pl.DataFrame:
    """Add Laplace noise, promise the margin that holds 95% of it, and put a star in the small cells."""
    cells = graduates.group_by("school", "degree").agg(graduates=pl.len(), p50=pl.median("earnings"))
    cells = cells.sort("school", "degree")
    counts = (cells["graduates"] + rng.laplace(0, 2, cells.height)).round().cast(pl.Int64)
    scale = 60_000 / counts.clip(LEAST_PUBLISHED).to_numpy()
    noisy = cells.with_columns(
        graduates=counts,
        p50=(cells["p50"] + rng.laplace(0, noise * scale)).round().cast(pl.Int64),
        p50_margin=np.ceil(scale * np.log(20)).astype(int),
    )
    figures = pl.col("graduates", "p50", "p50_margin").cast(pl.String)
    return noisy.with_columns(pl.when(counts >= LEAST_PUBLISHED).then(figures).otherwise(pl.lit("*")))


rng = np.random.default_rng(0)
graduates = draw_graduates(rng)
(FOLDER / "release").mkdir(parents=True, exist_ok=True)
graduates.write_parquet(FOLDER / "graduates.parquet")
(FOLDER / "jobs.toml").write_text(JOBS)

for night, noise in NOISE_BY_NIGHT.items():
    publish(graduates, noise, rng).write_csv(FOLDER / "release" / f"{night}.csv")
    (job,) = fs.score_batch(FOLDER / "jobs.toml", date=night).jobs
    p50 = job.summary["values"]["p50"]
    print(f"{night}: {job.verdict}, {p50['within']:.0%} within their margin, {p50['withheld_rate']:.0%} withheld")

fs.build_report(FOLDER / "results" / "2024-09-03", FOLDER / "report.html", overwrite=True)
