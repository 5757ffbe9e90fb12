"""The built package works away from the checkout."""

import subprocess
import sys
import zipfile

import pytest

from tests import oracle
from tests.helpers import KEY_FLAGS, ROOT, assert_same_figures, environment, noisy_pair, strict_json, write_pair
from tests.manual.support import build_wheel

# What an installer's launcher does, with proof of where the package came from.
LAUNCHER = """
import sys
from importlib.metadata import Distribution
from pathlib import Path

import fastscore

site = Path(sys.path[0])
assert Path(fastscore.__file__).is_relative_to(site)
sys.exit(Distribution.at(next(site.glob("*.dist-info"))).entry_points["fastscore"].load()())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    with zipfile.ZipFile(build_wheel(folder)) as archive:
        yield archive


def test_it_holds_the_whole_package_and_nothing_else(wheel):
    source = (path for path in (ROOT / "fastscore").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(ROOT).as_posix() for path in source}
    assert "fastscore/py.typed" in packed


@pytest.mark.slow
def test_processes_start_together_from_a_read_only_folder_on_a_cold_cache(wheel, tmp_path):
    site, home = tmp_path / "site", tmp_path / "home"
    wheel.extractall(site)
    home.mkdir()
    (site / "launcher.py").write_text(LAUNCHER)
    for package in site.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()  # permissions do not stop root; a file in the way does
        package.parent.chmod(0o555)

    truth, release = noisy_pair()
    command = [
        sys.executable,
        site / "launcher.py",
        "score",
        *write_pair(tmp_path, truth, release),
        *KEY_FLAGS,
        "--json",
    ]
    env = environment(HOME=str(home), XDG_CACHE_HOME=str(home / ".cache"), PYTHONPATH="")
    env.pop("NUMBA_CACHE_DIR", None)

    def run_together(count):
        started = [
            subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, text=True) for _ in range(count)
        ]
        outputs = [process.communicate()[0] for process in started]
        assert [process.returncode for process in started] == [0] * count
        return map(strict_json, outputs)

    # The last run reads the cache that the others raced to fill.
    for summary in [*run_together(2), *run_together(1)]:
        assert_same_figures(summary, oracle.summary(truth, release))
    assert any(home.rglob("*.nbc"))
