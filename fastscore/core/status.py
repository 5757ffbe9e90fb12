"""How far a run is. The run writes it, and another thread may show it."""

import time
from dataclasses import dataclass, field


@dataclass
class Status:
    """Threads update it without a lock: a lost update only makes the bar lag."""

    stage: str = "Reading"
    done: float = 0.0  # Of the stage, from 0 to 1.
    count: int = 0
    unit: str = "rows"
    started: float = field(default_factory=time.monotonic)

    def begin(self, stage: str) -> None:
        """Move on to the next stage."""
        self.stage, self.done = stage, 0.0

    def rate(self) -> str:
        """Such as '1,200,000 rows/s'."""
        return f"{self.count / max(time.monotonic() - self.started, 1e-9):,.0f} {self.unit}/s"
