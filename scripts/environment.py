"""Keep a virtual environment in step with a file of pins, and print the path of its Python."""

import fcntl
import hashlib
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FAILED = 3  # to a pipeline, 1 is a failed gate and 2 is bad input


def home() -> Path:
    """In the checkout, or in the user's cache when the checkout is read-only."""
    if os.access(ROOT, os.W_OK):
        return ROOT / ".envs"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "fastscore" / "envs" / hashlib.sha256(bytes(ROOT)).hexdigest()[:12]


def build(folder: Path, pins: Path) -> None:
    """A fresh environment that holds the pins and imports the checkout."""
    print(f"Setting up {folder} (once, and again when the pins change)...", file=sys.stderr)
    install = ["install", "-qq", "--disable-pip-version-check", "--no-deps", "--no-compile", "-r", str(pins)]
    for command in (
        [sys.executable, "-I", "-m", "venv", "--clear", str(folder)],
        [str(folder / "bin" / "python"), "-I", "-m", "pip", *install],
    ):
        subprocess.run(command, stdout=sys.stderr, check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
    Path(packages, "checkout.pth").write_text(f"{ROOT}\n")


def ensure(name: str) -> Path:
    """The Python of an up-to-date environment."""
    folder, pins = home() / name, ROOT / "scripts" / "requirements" / f"{name}.txt"
    python, stamp = folder / "bin" / "python", folder / "stamp"
    # An environment holds absolute paths, so a checkout that has moved needs a new one.
    wanted = hashlib.sha256(pins.read_bytes() + bytes(ROOT)).hexdigest()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            build(folder, pins)
            stamp.write_text(wanted)  # last, so that an interrupted set-up starts again
    return python


if __name__ == "__main__":
    try:
        print(ensure(sys.argv[1]))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"Could not set up the environment: {error}", file=sys.stderr)
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(130)
