"""Score two Spark DataFrames on a small local session. Writes to ./spark-example.

It needs Java and the spark extra.
"""

import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession

import fastscore as fs

DATA, OUT = Path(__file__).resolve().parents[1] / "data", Path("spark-example").resolve()

os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # The workers need a Python that has fastscore.
settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.sql.shuffle.partitions": "2"}
with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
    truth, release = (
        spark.read.csv(str(DATA / f"{side}.csv"), header=True, inferSchema=True) for side in ("truth", "release")
    )
    result = fs.score(truth, release, map_keys="dest", time_keys="month", out=OUT, overwrite=True)
    print(f"From Spark: {result.score:.4f}")
    print(f"{spark.read.parquet(str(OUT / 'by_map')).where('score < 0.5').count()} destinations score under 0.5")
