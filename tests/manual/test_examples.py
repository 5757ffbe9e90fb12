"""Every example, run with the built wheel and away from the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastscore as fs
from tests.engine.spark.support import LOOPBACK, NEEDS_SPARK
from tests.helpers import ROOT, environment

# With the pages that show them, so that one process runs each once.
with_the_pages = pytest.mark.xdist_group("manual")


def test_no_example_lacks_a_test():
    tested = set(re.findall(r'"(\w+\.py)"', Path(__file__).read_text()))
    assert tested == {path.name for path in (ROOT / "examples").glob("*.py")}


@with_the_pages
def test_they_import_the_wheel(installed):
    place = installed.python("-c", "import fastscore; print(fastscore.__file__)", cwd=installed.home / "examples")
    assert Path(place.strip()).is_relative_to(installed.site)


@with_the_pages
def test_census(installed):
    printed, folder = installed.example("census.py")
    assert "state: 2 areas, whose totals are off by 0.00" in printed
    assert "block: 1200 areas" in printed  # The empty ones too.
    assert printed.count("passed") == 2
    assert (folder / "census-example" / "tables.xlsx").read_bytes().startswith(b"PK")
    assert "sex_age" in (folder / "census-example" / "report.html").read_text()


@with_the_pages
def test_page_views(installed):
    printed, folder = installed.example("page_views.py")
    assert "7 of 7 nights passed" in printed
    assert "2024-03-09: stopped\n  The gate errors.median_relative_error" in printed
    assert "History of 2024-03-09: passed False" in printed
    assert [path.name for path in (folder / "page-views-example" / "published").iterdir()] == ["2024-3-8.tsv"]
    nights = fs.history(folder / "page-views-example" / "history")
    assert nights["passed"].to_list() == [True] * 8 + [False]
    assert nights["score"].arg_max() == 8  # The guide's point: the score alone takes the bad night for the best.


@with_the_pages
def test_page_views_in_dagster(installed):
    printed, folder = installed.example("page_views_dagster.py")
    assert printed.splitlines() == [
        "2024-03-08: the check passed, and Dagster made release and published",
        "2024-03-09: the check failed, and Dagster made release",
    ]
    assert [path.name for path in (folder / "dagster-example" / "published").iterdir()] == ["2024-3-8.tsv"]


@with_the_pages
def test_synthetic_microdata(installed):
    printed, _ = installed.example("synthetic_microdata.py")
    scores = {name: int(score) for name, score in re.findall(r"(\w+): k-marginal (\d+)", printed)}
    assert scores["poor"] < scores["good"] < scores["copy"] == 1000
    assert "1000, very close 100%\n  100% of the release's records are near copies" in printed
    assert "'education' and 'income' are related wrongly" in printed
    assert printed.splitlines()[1].startswith("poor")  # The good release has no finding.


@with_the_pages
def test_earnings(installed):
    printed, folder = installed.example("earnings.py")
    assert re.findall(r"^[\d-]+: (\w+)", printed, re.MULTILINE) == ["passed", "passed", "failed"]
    assert "within the margin in p50_margin" in (folder / "earnings-example" / "report.html").read_text()


@with_the_pages
def test_choosing_epsilon(installed):
    printed, _ = installed.example("choosing_epsilon.py")
    needs = dict(re.findall(r"(\w+) needs ε = ([\d.]+)", printed))
    assert list(needs) == ["laplace", "with_opendp"]
    assert all(2.5 < float(epsilon) < 7 for epsilon in needs.values())  # OpenDP takes no seed.


@with_the_pages
def test_duckdb_and_polars(installed):
    printed, _ = installed.example("duckdb_and_polars.py")
    for line in ("From DuckDB: 0.7266", "27 destinations", "3 summer months", "As an expression: 0.7266"):
        assert line in printed


def test_opendp_in_an_environment_of_its_own(installed, tmp_path):
    python = subprocess.check_output([ROOT / "scripts" / "environment", "opendp"], text=True).strip()
    command = tmp_path / "fastscore"  # What `uv tool install` puts on PATH.
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P -m fastscore "$@"\n')
    command.chmod(0o755)
    variables = environment(PYTHONPATH=str(installed.site), PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    example = installed.home / "examples" / "opendp_release.py"
    printed = subprocess.check_output([python, "-I", example], cwd=tmp_path, env=variables, text=True)
    assert "OpenDP released 20,160 cells with Polars 1." in printed
    score = re.search(r"It passed, with a score of ([\d.]+) over 1,260 rows", printed)[1]
    assert 0.68 < float(score) < 0.78  # OpenDP takes no seed. The sample's own release has the same noise, and 0.73.


class TestOnSpark:
    pytestmark = NEEDS_SPARK

    def test_spark(self, installed):
        printed, _ = installed.example("spark.py", **LOOPBACK)
        assert printed.splitlines()[-2:] == ["From Spark: 0.7266", "27 destinations score under 0.5"]
