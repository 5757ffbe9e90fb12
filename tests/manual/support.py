import shutil
import subprocess
import sys
import zipfile

from tests.helpers import ROOT, environment


def build_wheel(folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("fastscore_dp-*.whl"))


class Installed:
    """The built wheel, the examples and the sample, in a folder outside the checkout."""

    def __init__(self, home):
        self.home, self.site, self._printed = home, home / "site", {}
        with zipfile.ZipFile(build_wheel(home)) as wheel:
            wheel.extractall(self.site)
        for name in ("data", "examples"):
            shutil.copytree(ROOT / name, home / name)
        self._share_compiled_kernels()

    def _share_compiled_kernels(self):
        """So that each is compiled once."""
        ours, theirs = ROOT / "fastscore" / "kernels", self.site / "fastscore" / "kernels"
        (ours / "__pycache__").mkdir(exist_ok=True)
        (theirs / "__pycache__").symlink_to(ours / "__pycache__")

    def python(self, *args, cwd, **variables):
        env = environment(PYTHONPATH=str(self.site), DAGSTER_DISABLE_TELEMETRY="1", **variables)
        run = subprocess.run([sys.executable, *args], cwd=cwd, env=env, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout + run.stderr
        return run.stdout

    def example(self, name, **variables):
        """What it printed, and the folder in which it ran. Each runs once, however many tests ask."""
        folder = self.home / "runs" / name
        if name not in self._printed:
            folder.mkdir(parents=True, exist_ok=True)
            self._printed[name] = self.python(self.home / "examples" / name, cwd=folder, **variables)
        return self._printed[name], folder
