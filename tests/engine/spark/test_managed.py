"""Managed Sparks refuse some calls. Databricks' serverless compute refuses these."""

import polars as pl
import pytest

import fastscore as fs
from tests.engine.spark.support import NEEDS_SPARK
from tests.helpers import KEYS, noisy_pair, wide

pytestmark = NEEDS_SPARK

TRUTH, RELEASE = map(wide, noisy_pair(areas=40))


@pytest.fixture
def refusals(spark, monkeypatch):
    from pyspark.errors import AnalysisException

    refused = []

    def refuse(*arguments):
        refused.append(arguments)
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] It is not supported on serverless compute.")

    frame_type, setting_of = type(spark.range(1)), type(spark.conf).get
    for name in ("persist", "cache", "unpersist", "checkpoint", "localCheckpoint"):
        monkeypatch.setattr(frame_type, name, refuse)

    def get(conf, name, *default):
        is_pysparks_own = name.startswith(("spark.sql.", "spark.python."))
        return setting_of(conf, name, *default) if is_pysparks_own else refuse(name)

    monkeypatch.setattr(type(spark.conf), "get", get)
    return refused


@pytest.mark.usefixtures("nothing_on_the_driver")
def test_a_score_of_frames_without_persist(both, scattered, refusals):
    tables = [
        side.unpivot(index=list(KEYS.values()), variable_name="kind", value_name="count") for side in (TRUTH, RELEASE)
    ]
    both(*map(scattered, tables), tables, category="kind", errors=True)
    assert any(isinstance(arguments[0], type(scattered(TRUTH))) for arguments in refusals)


def test_marginals_of_files_without_persist(both, refusals, tmp_path):
    for name, table in (("truth", TRUTH), ("release", RELEASE)):
        table.select("month", rich=pl.col("kind0") > 10).write_parquet(tmp_path / f"{name}.parquet")
    result = both(tmp_path / "truth.parquet", tmp_path / "release.parquet", command=fs.marginals)
    assert result.summary["truth_records"] == TRUTH.height
    assert len(refusals) > 2
