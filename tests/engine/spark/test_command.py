"""Starting Spark from the command line, and being started by it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastscore as fs
from tests.engine.spark.support import LOOPBACK, NEEDS_SPARK, assert_same_folder
from tests.helpers import ROOT, environment, run_cli
from tests.tables.support import RELEASE, TRUTH, assert_says, refusal

SAMPLE = [ROOT / "data" / "truth.csv", ROOT / "data" / "release.csv"]
FLAGS = ["score", *SAMPLE, "--map", "dest", "--time", "month", "--engine", "spark"]


class TestWithSpark:
    pytestmark = NEEDS_SPARK

    def test_under_spark_submit(self, tmp_path):
        import pyspark

        home = Path(pyspark.__file__).parent
        submit = [home / "bin" / "spark-submit", "--master", "local[2]", "-c", "spark.ui.enabled=false"]
        command = [*submit, ROOT / "scripts" / "submit.py", *FLAGS, "--out", "out", "--gate", "score>0.99", "--json"]
        variables = environment(**LOOPBACK, SPARK_HOME=str(home), PYSPARK_PYTHON=sys.executable)
        run = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=600, check=False
        )
        assert run.returncode == 1, run.stdout + run.stderr
        local = fs.score(*SAMPLE, map_keys="dest", time_keys="month", gate="score>0.99")
        assert_same_folder(fs.load(tmp_path / "out"), local)
        assert json.dumps(local.summary["confusion"]["tp"]) in run.stdout


@pytest.mark.parametrize("master", ["nonsense", "local[0]", "local[two]", ""])
def test_a_bad_master_is_refused_before_java_starts(tmp_path, master):
    assert_says(refusal(TRUTH, RELEASE, engine="spark", spark_master=master, out=tmp_path / "out"), "local[4]")


def test_without_java_or_pyspark_the_error_says_what_to_install(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    run = cli(*FLAGS, "--out", tmp_path / "out")
    assert (run.returncode, "pip install '.[spark]'" in run.stderr) == (2, True)
    monkeypatch.undo()
    pytest.importorskip("pyspark")
    run = run_cli(*FLAGS, "--out", tmp_path / "out", env={"JAVA_HOME": str(tmp_path)})
    assert (run.returncode, "needs Java 17" in run.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_with_no_part_of_pyspark_the_error_still_says_what_to_install(tmp_path):
    (tmp_path / "pyspark.py").write_text("raise ModuleNotFoundError('pyspark')")
    run = run_cli(*FLAGS, "--out", tmp_path / "out", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])})
    assert (run.returncode, "pip install '.[spark]'" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"engine": "spark"}, "--out"),
        ({"engine": "dask"}, "local, spark"),
        ({"spark_master": "yarn"}, "--engine spark"),
    ],
)
def test_usage(options, word):
    assert_says(refusal(TRUTH, RELEASE, **options), word)
