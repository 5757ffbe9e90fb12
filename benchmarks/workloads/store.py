"""The cache of generated tables."""

import fcntl
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_FOLDER = Path(__file__).parents[1] / ".data"
SIDES = ("truth", "release")
KEYS = ["area", "month"]

# Raise this when a generator changes, so that no stale table is measured.
REVISION = 1


@dataclass(frozen=True)
class Scale:
    """How much to run."""

    name: str
    divisor: int
    rounds: int

    def size(self, full: int) -> int:
        """Shrink a number of rows or categories."""
        return max(full // self.divisor, 24)


FULL, TINY = Scale("full", 1, 3), Scale("tiny", 5000, 1)
SCALES = {scale.name: scale for scale in (FULL, TINY)}


@dataclass(frozen=True)
class Pair:
    """A truth and a release on disk, with the keywords that `fastscore.score` needs for them."""

    truth: Path
    release: Path
    options: dict[str, Any]

    @property
    def sides(self) -> dict[str, Path]:
        """Each side's file or folder, by name."""
        return dict(zip(SIDES, (self.truth, self.release), strict=True))

    @property
    def files(self) -> list[Path]:
        """Every file of both sides."""
        return [file for path in self.sides.values() for file in (path, *sorted(path.rglob("*"))) if file.is_file()]

    def fill_page_cache(self) -> None:
        """Read the files through, so that a job that is run only once does not time the disk."""
        for file in self.files:
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass


@dataclass(frozen=True)
class Workload:
    """A recipe that writes `truth*` and `release*` into a folder."""

    write: Callable[["Store", Path], None]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        """The recipe's name, which is also its folder's."""
        return self.write.__name__


WORKLOADS: list[Workload] = []


def workload(**options: Any) -> Callable[[Callable[["Store", Path], None]], Workload]:
    """Register a recipe, with any keywords that scoring it needs besides the keys. None leaves one out."""

    def register(write: Callable[["Store", Path], None]) -> Workload:
        keywords = {"map_keys": KEYS[0], "time_keys": KEYS[1], **options}
        WORKLOADS.append(Workload(write, {name: value for name, value in keywords.items() if value is not None}))
        return WORKLOADS[-1]

    return register


@dataclass(frozen=True)
class Store:
    """The tables of one scale."""

    root: Path
    scale: Scale

    def __getitem__(self, wanted: Workload) -> Pair:
        """Find a workload's tables, or make them."""
        folder = self.root / f"{self.scale.name}-{REVISION}" / wanted.name
        if not folder.exists():
            self._make(wanted, folder)
        truth, release = (next(folder.glob(f"{side}*")) for side in SIDES)
        return Pair(truth, release, wanted.options)

    def _make(self, wanted: Workload, folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():  # Another process made it while this one waited.
                return
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            wanted.write(self, partial)
            partial.rename(folder)
            os.sync()  # Or the disk would still be busy with it while a job is timed.
