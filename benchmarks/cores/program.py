"""A job as the steps that each of its threads takes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

CALLER = 0


@dataclass
class Work:
    """Some seconds of CPU time, of which `locked_seconds` hold Python's lock."""

    seconds: float
    locked_seconds: float = 0.0


@dataclass(eq=False)
class Task:
    """Steps that one thread takes in order. A whole job is the task of the calling thread."""

    steps: list["Work | Submit | Wait"] = field(default_factory=list)
    stage: int = CALLER

    def all_work(self) -> Iterator[tuple[int, Work]]:
        """Yield the work of this task and of all that it starts, each with its stage."""
        for step in self.steps:
            if isinstance(step, Work):
                yield self.stage, step
            elif isinstance(step, Submit):
                yield from step.task.all_work()

    @property
    def cpu_seconds(self) -> float:
        """The CPU time of this task and of all that it starts."""
        return sum(work.seconds for _, work in self.all_work())


@dataclass
class Submit:
    """A task is handed to the pool."""

    task: Task


@dataclass
class Wait:
    """The thread needs a task's value. Barriers and limits on the tasks in flight are both made of these."""

    task: Task
