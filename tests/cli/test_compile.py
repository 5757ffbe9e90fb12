"""`fastscore compile`, a first run without it, and what a warm run imports."""

import os
import platform
import pty
import re
import shutil
import subprocess
import sys

import pytest

from fastscore.cli.first_run import LIKELY_KERNELS
from fastscore.kernels.native import building
from tests import oracle
from tests.helpers import (
    COMMAND,
    KEY_FLAGS,
    ROOT,
    assert_same_figures,
    environment,
    noisy_pair,
    run_cli,
    strict_json,
    write_pair,
)

pytestmark = pytest.mark.xdist_group("compile")

SAMPLE = [ROOT / "data" / "truth.csv", ROOT / "data" / "release.csv"]
FIRST_COMMAND = ["score", *SAMPLE, "--map", "dest", "--time", "month"]
# Root writes anywhere, unless it gives that power up.
OBEYING_PERMISSIONS = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []


def run_as_user(*arguments, **variables):
    """Run a command that is bound by permissions. Return it, and the modules that it imported."""
    command = [*OBEYING_PERMISSIONS, sys.executable, "-X", "importtime", "-m", "fastscore", *arguments]
    run = subprocess.run(command, env=environment(**variables), capture_output=True, text=True, check=False)
    return run, set(re.findall(r"^import time:.*\| +(\S+)$", run.stderr, re.MULTILINE))


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The settings of a container whose cache was filled, and then made read-only."""
    cache = tmp_path_factory.mktemp("image")
    run = run_cli("compile", "--json", env={"NUMBA_CACHE_DIR": str(cache)})
    assert (run.returncode, run.stderr) == (0, "")
    outcome = strict_json(run.stdout)
    assert outcome["compiled"] == outcome["kernels"] == len(building.all_kernels())
    assert len(list(cache.rglob("*.nbc"))) == outcome["kernels"] * len(outcome["processors"])

    # The package's own cache must not come to the rescue.
    site = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "fastscore", site / "fastscore", ignore=shutil.ignore_patterns("*.nbc"))
    folders = [cache, cache / "fastscore"]
    for folder in folders:
        folder.chmod(0o555)
    yield {"NUMBA_CACHE_DIR": str(cache), "XDG_CACHE_HOME": str(cache), "PYTHONPATH": str(site), "PYTHONSAFEPATH": "1"}
    for folder in folders:
        folder.chmod(0o755)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["generic", "x86-64-v2", "x86-64-v3", "x86-64-v4"])
def test_after_it_no_processor_compiles(image, cpu, tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has levels")
    truth, release = noisy_pair()
    paths = write_pair(tmp_path, truth, release)
    run, modules = run_as_user("score", *paths, *KEY_FLAGS, "--json", **image, NUMBA_CPU_NAME=cpu)
    assert_same_figures(strict_json(run.stdout), oracle.summary(truth, release))
    assert "numba" not in modules


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        [*FIRST_COMMAND, "--errors"],
        ["marginals", *SAMPLE],
        ["values", *FIRST_COMMAND[1:], "--tolerance", "5"],
        ["tabulate", *SAMPLE, "--level", "airport=dest", "--table", "months=month"],
        ["sweep", SAMPLE[0], *FIRST_COMMAND[3:], "--epsilon", "1", "--repeats", "1", "--mechanism", "kdtree"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_after_it_no_command_compiles(image, arguments):
    run, modules = run_as_user(*arguments, **image)
    assert run.returncode == 0, run.stderr[-1000:]
    assert "llvmlite" in modules
    assert "numba" not in modules


@pytest.mark.slow
def test_a_second_call_builds_only_what_is_damaged(image, tmp_path):
    assert strict_json(run_as_user("compile", "--json", **image)[0].stdout)["compiled"] == 0
    shutil.copytree(image["NUMBA_CACHE_DIR"], tmp_path, dirs_exist_ok=True)
    (tmp_path / "fastscore").chmod(0o755)
    next(tmp_path.rglob("*look_up*")).write_bytes(b"")
    assert strict_json(run_cli("compile", "--json", env={"NUMBA_CACHE_DIR": str(tmp_path)}).stdout)["compiled"] == 1


def test_a_folder_that_cannot_be_written_is_an_error(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    run = cli("compile")
    assert (run.returncode, run.stdout) == (3, "")
    assert "cannot be written. Set NUMBA_CACHE_DIR" in run.stderr


def test_a_worker_that_dies_is_an_error(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    run = cli("compile")
    assert (run.returncode, run.stdout) == (3, "")
    assert re.search(r"Compiling fastscore\.\S+ failed", run.stderr)


def test_it_refuses_no_threads(cli):
    assert cli("compile", "--threads", "0").returncode == 2


def on_a_terminal(*arguments, **variables):
    """Run a command, and return what its standard error showed."""
    terminal, far_end = pty.openpty()
    env = environment(TERM="dumb", **variables)
    with subprocess.Popen([*COMMAND, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=far_end) as process:
        os.close(far_end)
        screen = b""
        with pytest.raises(OSError, match="Input/output"):  # How Linux says that the far end has closed.  # noqa: PT012
            while True:
                screen += os.read(terminal, 65536)
    os.close(terminal)
    assert process.returncode == 0, screen
    return screen.decode()


@pytest.mark.slow
def test_a_first_run_says_so_once_and_its_helpers_guess_well(tmp_path):
    first = on_a_terminal(*FIRST_COMMAND, "--threads", "1", NUMBA_CACHE_DIR=str(tmp_path))
    assert first.count("First run") == 1
    assert "fastscore compile" in " ".join(first.split())  # Under a progress bar, it is wrapped.
    assert "First run" not in on_a_terminal(*FIRST_COMMAND, NUMBA_CACHE_DIR=str(tmp_path))
    called = {path.name.removeprefix("kernels.").partition("-")[0] for path in tmp_path.rglob("*.nbc")}
    assert set(LIKELY_KERNELS["score"]) <= called


def test_every_likely_kernel_exists():
    for names in LIKELY_KERNELS.values():
        assert [name for name in names if not building.kernels_named([name])] == []


def test_a_helper_compiles_for_the_run_and_one_that_dies_does_no_harm(tmp_path):
    program = """
import sys, numpy as np
from fastscore.kernels.grouping import look_up
from fastscore.kernels.native.building import compiling_ahead
sys.executable = sys.argv[1]
with compiling_ahead(["grouping.look_up"], 1) as helpers:
    helpers[0].result()
    out = np.zeros(1, np.int32)
    look_up(np.array([7], np.int32), np.array([0], np.int32), out)
print(out[0], "numba" in sys.modules)
"""
    for name, python, expected in [("sound", sys.executable, "7 False\n"), ("dead", "false", "7 True\n")]:
        env = environment(NUMBA_CACHE_DIR=str(tmp_path / name))
        assert subprocess.check_output([sys.executable, "-c", program, python], env=env, text=True) == expected


def test_a_warm_score_imports_nothing_that_it_does_not_need():
    assert run_cli(*FIRST_COMMAND).returncode == 0
    _, modules = run_as_user(*FIRST_COMMAND)
    assert "polars" in modules
    assert not {"numba", "scipy", "pandas.core", "pydantic", "jinja2", "fastscore.studies"} & modules
