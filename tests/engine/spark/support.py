"""Running a job on both engines."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.helpers import assert_same_figures

LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
NEEDS_SPARK = [
    pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java, and there is none on PATH"),
    pytest.mark.skipif(not find_spec("pyspark"), reason="PySpark is not installed"),
    pytest.mark.xdist_group("spark"),  # One cluster at a time.
]


EVERYWHERE = pytest.mark.on_every_spark  # Also through Spark Connect, and on the oldest version.


def read_table(folder):
    """Every file in it, whether or not the result lists it."""
    return pl.read_parquet(sorted(folder.iterdir()), hive_partitioning=False)


def assert_same_folder(found, expected):
    """The same summary, the same tables with the same types, and no other file."""
    folders = [Path(result.path) for result in (found, expected)]
    summaries = [json.loads((folder / "summary.json").read_text()) for folder in folders]
    assert_same_figures(*summaries, tolerance=1e-9)
    assert sorted(entry.name for entry in folders[0].iterdir()) == sorted(entry.name for entry in folders[1].iterdir())
    for table in (entry.name for entry in folders[1].iterdir() if entry.is_dir()):
        tables = [read_table(folder / table) for folder in folders]
        exact = [
            name for name, dtype in tables[1].schema.items() if not dtype.is_float() or name in ("epsilon", "size_from")
        ]
        if table == "worst_cells":  # Any of some equally bad cells may be listed.
            gap = abs(pl.col("truth_share") - pl.col("release_share"))
            tables = [lines.select("columns", gap=gap) for lines in tables]
            exact = ["columns", "gap"]
        assert_frame_equal(*(lines.sort(exact) for lines in tables), rel_tol=1e-9, abs_tol=1e-9)
    assert [entry.name for entry in folders[0].parent.iterdir() if entry.name.startswith(".")] == []
