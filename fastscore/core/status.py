"""How far a run is. The run writes it, another thread may show it, and the logger `fastscore` hears of each stage."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from fastscore.core.notices import with_codes
from fastscore.core.wording import in_keywords

LOG = logging.getLogger("fastscore")


@dataclass
class Status:
    """A run's progress. Threads update it without a lock, since a lost update only makes the bar lag."""

    DISPOSABLE = ("done", "count")  # Mere progress, which may be lost with a cluster's task.

    stage: str = "Reading"
    done: float = 0.0  # Of the stage, from 0 to 1.
    count: int = 0
    unit: str = "rows"
    logs: bool = True  # A study's single trials do not.
    started: float = field(default_factory=time.monotonic)
    _stage_started: float = field(default_factory=time.monotonic)

    def begin(self, stage: str) -> None:
        """Move on to the next stage."""
        now = time.monotonic()
        if self.logs:
            LOG.info("%s took %.3f s", self.stage, now - self._stage_started)
        self.stage, self.done, self._stage_started = stage, 0.0, now

    def finish(self, warnings: Iterable[str]) -> None:
        """End the last stage, and log the run's warnings."""
        self.begin("Done")
        if self.logs and LOG.hasHandlers():  # Without a handler, Python would print the warnings itself.
            for warning in with_codes(warnings):
                LOG.warning("%s", in_keywords(warning))

    def rate(self) -> str:
        """Return the speed so far, such as '1,200,000 rows/s'."""
        return f"{self.count / max(time.monotonic() - self.started, 1e-9):,.0f} {self.unit}/s"
