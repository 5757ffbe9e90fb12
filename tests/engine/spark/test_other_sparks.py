"""The marked tests again, each time in a process of its own, since one process can have only one kind of Spark."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.engine.spark.support import NEEDS_SPARK
from tests.helpers import ROOT, environment

pytestmark = NEEDS_SPARK


def assert_they_pass(tmp_path, *options, **changes):
    command = [sys.executable, "-m", "pytest", "-q", "-m", "on_every_spark", f"--basetemp={tmp_path}", *options]
    variables = {name: value for name, value in environment(**changes).items() if not name.startswith("PYTEST")}
    run = subprocess.run(
        [*command, Path(__file__).parent], cwd=ROOT, env=variables, capture_output=True, text=True, check=False
    )
    assert (run.returncode, "skipped" in run.stdout) == (0, False), run.stdout[-5000:]


def test_through_spark_connect(tmp_path):
    assert_they_pass(tmp_path, TEST_SPARK_CONNECT="1")


def test_on_the_oldest_spark(tmp_path):
    python = Path(subprocess.check_output([ROOT / "scripts" / "environment", "oldest-spark"], text=True).strip())
    packages = sysconfig.get_path("purelib", "venv", {"base": str(python.parents[1])})
    assert list(Path(packages).glob("pyspark-3.5.*"))
    paths = os.pathsep.join([packages, str(ROOT)])
    assert_they_pass(tmp_path, "-Wignore", PYTHONPATH=paths, TEST_SPARK_MASTER="local[2]")
