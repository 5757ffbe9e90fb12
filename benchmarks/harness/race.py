"""Time fastscore and its peers in turns."""

import gc
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_benchmark.fixture import BenchmarkFixture

import fastscore as fs
from benchmarks.report.figures import Timing
from benchmarks.workloads.store import Pair


class Job:
    """The whole default job, into a new result folder at each call."""

    def __init__(self, pair: Pair, folder: Path, command: str = "score", **options: Any) -> None:
        self.command = getattr(fs, command)
        self.pair, self.folder, self.options, self.calls = pair, folder, {**pair.options, **options}, 0
        folder.mkdir(exist_ok=True)

    def __call__(self) -> fs.Result:
        """Score the pair."""
        self.calls += 1
        out = self.folder / f"result-{self.calls}"
        return self.command(self.pair.truth, self.pair.release, out=out, tmp=str(self.folder), **self.options)

    def clear(self) -> None:
        """Remove the results so far."""
        for result in self.folder.glob("result-*"):
            shutil.rmtree(result)


@dataclass(frozen=True)
class Outcome:
    """Everyone's best time and last answer."""

    seconds: float
    answer: Any
    peer_seconds: dict[str, float]
    peer_answers: dict[str, Any]

    def fastest(self, *names: str, prefix: str = "") -> Timing:
        """The best of the peers named, or of all."""
        name = min(names or self.peer_seconds, key=self.peer_seconds.__getitem__)
        return Timing(prefix + name, self.peer_seconds[name])


@dataclass(frozen=True)
class Race:
    """pytest-benchmark times our side, and the peers run before each of its rounds."""

    benchmark: BenchmarkFixture
    rounds: int

    def __call__(self, ours: Callable[[], Any], peers: Mapping[str, Callable[[], Any]]) -> Outcome:
        """Run the rounds. The first may compile or fill the page cache, which taking the best leaves out."""
        times: dict[str, list[float]] = {name: [] for name in peers}
        answers = {}

        def tidy(runner: Callable[[], Any]) -> None:
            if isinstance(runner, Job):
                runner.clear()
            gc.collect()

        def peers_turn() -> None:
            for name, peer in peers.items():
                tidy(peer)
                start = time.perf_counter()
                answers[name] = peer()
                times[name].append(time.perf_counter() - start)
            tidy(ours)

        answer = self.benchmark.pedantic(ours, setup=peers_turn, rounds=self.rounds)
        self.benchmark.extra_info["peers"] = times
        return Outcome(self.benchmark.stats["min"], answer, {name: min(own) for name, own in times.items()}, answers)
