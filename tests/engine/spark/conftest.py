import sys

import pytest

import fastscore as fs
from tests.engine.spark.support import LOOPBACK, assert_same_folder
from tests.helpers import KEYS


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executor processes. Spark's own log is off, since some tests fail tasks on purpose."""
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.warehouse.dir": str(folder),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (LOOPBACK | {"PYSPARK_PYTHON": sys.executable, "SPARK_WORKER_DIR": str(folder)}).items():
            patch.setenv(name, value)
        session = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def scattered(spark):
    """A Polars frame as a Spark one, in three partitions."""
    return lambda frame: spark.createDataFrame(frame.to_arrow()).repartition(3)


@pytest.fixture
def both(spark, tmp_path):
    """Score on Spark, and check the folder against the local engine's. `local` are its inputs, if they differ."""

    def run(truth, release, local=None, **options):
        found = fs.score(truth, release, **KEYS | options, engine="spark", out=tmp_path / "results" / "spark")
        assert_same_folder(found, fs.score(*local or (truth, release), **KEYS | options, out=tmp_path / "local"))
        return found

    return run
