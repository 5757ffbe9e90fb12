import subprocess
import sys

import pytest

from tests.helpers import ROOT, environment
from tests.manual.support import Installed


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The built site. The build is strict, so it fails on a link that finds no page or section."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    run = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return folder
