"""A job that can be run again and again, here or in another process."""

import shutil
from pathlib import Path
from typing import Any

from benchmarks.workloads.store import Pair


class Job:
    """A command's whole work, from a pair of tables to a new result folder."""

    def __init__(self, pair: Pair, folder: Path, command: str = "score", **options: Any) -> None:
        self.pair, self.folder, self.command = pair, folder, command
        self.options = {**pair.options, **options}
        self.out = folder / "result"
        folder.mkdir(exist_ok=True)

    def __call__(self) -> None:
        """Run it. The last result has to be cleared first."""
        import fastscore as fs  # Only now, so that a fresh process can be pinned first.

        command = getattr(fs, self.command)
        command(self.pair.truth, self.pair.release, out=self.out, tmp=str(self.folder), **self.options)

    def varied(self, name: str, **options: Any) -> "Job":
        """Return the same job with further options, in a folder of its own."""
        return Job(self.pair, self.folder / name, self.command, **self.options | options)

    def clear(self) -> None:
        """Remove the last result."""
        shutil.rmtree(self.out, ignore_errors=True)

    @property
    def result(self) -> Any:
        """The last result."""
        import fastscore as fs

        return fs.load(self.out)
