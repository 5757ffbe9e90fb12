import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import fastscore as fs
from tests.engine.spark.support import LOOPBACK, assert_same_folder
from tests.helpers import KEYS

MASTER = "local-cluster[2,1,2048]"


@contextmanager
def connect_server(settings):
    """A real one, in a process of its own. Gives its address."""
    import pyspark

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings |= {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [Path(pyspark.__file__).parent / "bin" / "spark-submit", "--master", "local[2]"]
    command += [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            assert server.poll() is None, "the Connect server has ended"
            yield f"sc://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executor processes, or a Connect server. Spark's own log is off, since some tests fail tasks on purpose."""
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
        "spark.task.maxFailures": "2",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.warehouse.dir": str(folder),
    }
    places = {"SPARK_HOME": str(Path(pyspark.__file__).parent), "SPARK_WORKER_DIR": str(folder)}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (LOOPBACK | places | {"PYSPARK_PYTHON": sys.executable}).items():
            patch.setenv(name, value)
        if os.environ.get("TEST_SPARK_CONNECT"):
            with connect_server(settings) as url, SparkSession.builder.remote(url).getOrCreate() as session:
                yield session
            return
        master = os.environ.get("TEST_SPARK_MASTER", MASTER)
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def nothing_on_the_driver(monkeypatch):
    """As with tables so large that every exchange stays on the cluster."""
    monkeypatch.setattr("fastscore.engine.cluster.executors.Executors.most_tally_bytes", 0)


@pytest.fixture
def scattered(spark, tmp_path_factory):
    """A Polars frame as a Spark one, in three partitions."""

    def scatter(frame):
        frame.write_parquet(path := tmp_path_factory.mktemp("frame") / "0.parquet")
        return spark.read.parquet(str(path)).repartition(3)

    return scatter


@pytest.fixture
def both(spark, tmp_path):
    """Score on Spark, and check the folder against the local engine's. `local` are its inputs, if they differ."""

    def run(truth, release, local=None, command=fs.score, **options):
        options = KEYS | options if command is fs.score else options
        found = command(truth, release, **options, engine="spark", out=tmp_path / "results" / "spark")
        assert_same_folder(found, command(*local or (truth, release), **options, out=tmp_path / "local"))
        return found

    return run
