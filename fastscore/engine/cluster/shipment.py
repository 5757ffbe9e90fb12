"""Pickling a stage with all that it refers to, and unpacking a copy of it in a task."""

import io
import pickle
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from pyspark import cloudpickle

from fastscore.core.settings import Columns
from fastscore.runtime.pool import Pool
from fastscore.runtime.sharing import Container, Discard, Ledger
from fastscore.runtime.workspace import MemoryBudget, Workspace

# Neither type has a public name.
LOCK_TYPE = type(threading.Lock())
CACHED_FUNCTION_TYPE = type(cache(int))
PROVIDED_TYPES = (Pool, Workspace, Container, Ledger)  # A task provides its own in place of each.

Reference = tuple[str, int]  # The kind of object that a task provides, and which one of that kind.


class _Blueprint(NamedTuple):
    """How a task makes its own container in place of one of the driver's."""

    recipe: Callable[[Workspace, MemoryBudget], Container]
    holds_tallies: bool


class _Contents(NamedTuple):
    """A shipment, as it travels."""

    stage: bytes  # It refers to the rest by topic and by position.
    blueprints: dict[int, _Blueprint]
    ledgers: list[Ledger]


class StageCopy(NamedTuple):
    """A shipment that a task has unpacked."""

    stage: Callable[[Any], object]  # It takes the task.
    containers: dict[int, Container]  # By topic.
    ledgers: list[Ledger]


class Shipment(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickled stage, and the driver's containers and ledgers that it refers to."""

    def __init__(self, stage: Callable[[Any], object], topic_of: Callable[[Container], int]) -> None:
        stream = io.BytesIO()
        super().__init__(stream)
        self.containers: dict[int, Container] = {}  # By topic.
        self.ledgers: list[Ledger] = []
        self._topic_of = topic_of
        self._ledger_positions: dict[int, int] = {}  # By identity.
        self.dump(stage)

        blueprints = {
            topic: _Blueprint(container.recipe(), container.holds_tallies)
            for topic, container in self.containers.items()
        }
        ledgers = [ledger.for_task() for ledger in self.ledgers]
        self.data: bytes = cloudpickle.dumps(_Contents(stream.getvalue(), blueprints, ledgers))

    def persistent_id(self, value: object) -> Reference | None:
        """Write only a reference to each object that the task provides."""
        if not isinstance(value, PROVIDED_TYPES):
            return None
        if isinstance(value, Container):
            topic = self._topic_of(value)
            self.containers[topic] = value
            return "container", topic
        if isinstance(value, Ledger):
            if id(value) not in self._ledger_positions:
                self._ledger_positions[id(value)] = len(self.ledgers)
                self.ledgers.append(value)
            return "ledger", self._ledger_positions[id(value)]
        if isinstance(value, Pool):
            return "pool", 0
        return "workspace", 0

    def reducer_override(self, value: Any) -> object:
        """Give the copy new locks and empty caches, and leave out the tables of lookups."""
        if isinstance(value, LOCK_TYPE):
            return threading.Lock, ()
        if isinstance(value, CACHED_FUNCTION_TYPE) and "<locals>" in value.__wrapped__.__qualname__:
            return cache, (value.__wrapped__,)
        if isinstance(value, Columns) and value.lookup:  # They have been read, and may be streams.
            return replace(value, lookup=()).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return super().reducer_override(value)


class _StageUnpickler(pickle.Unpickler):
    def __init__(self, stage: bytes, provided: dict[Reference, object]) -> None:
        super().__init__(io.BytesIO(stage))
        self._provided = provided

    def persistent_load(self, reference: Reference) -> object:
        return self._provided[reference]


def unpack(shipped: bytes, pool: Pool, workspace: Workspace, *, is_trial: bool) -> StageCopy:
    """Make a copy of a stage that has a task's own pool, workspace, containers and ledgers."""
    contents: _Contents = pickle.loads(shipped)
    containers: dict[int, Container] = {}
    for topic, blueprint in contents.blueprints.items():
        budget = workspace.for_tallies if blueprint.holds_tallies else workspace.for_counts
        containers[topic] = Discard(workspace, budget) if is_trial else blueprint.recipe(workspace, budget)

    provided: dict[Reference, object] = {("pool", 0): pool, ("workspace", 0): workspace}
    provided |= {("container", topic): container for topic, container in containers.items()}
    provided |= {("ledger", position): ledger for position, ledger in enumerate(contents.ledgers)}
    return StageCopy(_StageUnpickler(contents.stage, provided).load(), containers, contents.ledgers)
