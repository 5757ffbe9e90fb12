"""A check that a task changes nothing in its copy of a stage that the driver would never hear of.

A task may return a value, and add to ledgers and containers. It may also fill a `cached_property`, and change the
attributes that their class names in a tuple called `DISPOSABLE`: caches, and mere progress. Any other change works on
threads and is lost on a cluster, so here it is an error.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from functools import cached_property
from types import FunctionType
from typing import Any, TypeVar

from pyspark import cloudpickle

from fastscore.engine.cluster.shipment import CACHED_FUNCTION_TYPE, LOCK_TYPE, PROVIDED_TYPES
from fastscore.engine.cluster.task import Task

Value = TypeVar("Value")

_COMPARED_BY_IDENTITY = (*PROVIDED_TYPES, LOCK_TYPE, type)
_COMPARED_WHOLE = (str, tuple, list, dict, set, Enum)  # Even our subclasses keep their contents outside `vars`.


class LostChangeError(AssertionError):
    """A stage has a bug: it changed something that stays in its task."""


def _is_holder(value: object) -> bool:
    """Tell whether a value is a function or one of our objects, whose variables are compared one by one."""
    if isinstance(value, FunctionType | CACHED_FUNCTION_TYPE):
        return True
    is_ours = type(value).__module__.startswith("fastscore.")
    return is_ours and hasattr(value, "__dict__") and not isinstance(value, _COMPARED_WHOLE)


def _variables_of(holder: Any) -> dict[str, object]:
    """Return what a function closes over, or the attributes of an object."""
    if isinstance(holder, CACHED_FUNCTION_TYPE):
        return {"function": holder.__wrapped__}
    if isinstance(holder, FunctionType):
        variables: dict[str, object] = {"default arguments": (holder.__defaults__, holder.__kwdefaults__)}
        for name, cell in zip(holder.__code__.co_freevars, holder.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                variables[name] = cell.cell_contents
        return variables
    return dict(vars(holder))


def _is_disposable(holder: object, name: str) -> bool:
    return any(name in vars(base).get("DISPOSABLE", ()) for base in type(holder).__mro__)


class _ShallowPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a value as far as the holders in it. Of those it writes only which they are, and lists them."""

    def __init__(self, value: object) -> None:
        stream = io.BytesIO()
        super().__init__(stream)
        self.fast = True  # Without the memo, the bytes do not depend on which equal values are one object.
        self.holders: list[object] = []
        self.dump(value)
        self.data = stream.getvalue()

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, _COMPARED_BY_IDENTITY):
            return str(id(value))
        if _is_holder(value):
            self.holders.append(value)
            return str(id(value))
        return None


class _Snapshot:
    """The variables of one holder, as they were before the stage ran."""

    def __init__(self, holder: object) -> None:
        self._holder = holder
        self._before = {name: _ShallowPickler(value) for name, value in _variables_of(holder).items()}

    def inner_holders(self) -> list[object]:
        """Return the holders that its variables lead to."""
        return [holder for pickled in self._before.values() for holder in pickled.holders]

    def changes(self) -> list[str]:
        """Name each variable that has been changed, added or removed."""
        now = _variables_of(self._holder)
        names = [name for name in self._before if name not in now]
        names += [name for name, value in now.items() if self._has_changed(name, value)]
        if isinstance(self._holder, FunctionType):
            return [f"{name} in {self._holder.__qualname__}" for name in names]
        return [f"{type(self._holder).__name__}.{name}" for name in names]

    def _has_changed(self, name: str, value: object) -> bool:
        if _is_disposable(self._holder, name):
            return False
        if name not in self._before:
            return not isinstance(getattr(type(self._holder), name, None), cached_property)
        try:
            return _ShallowPickler(value).data != self._before[name].data
        except TypeError:  # What it held before could be pickled.
            return True


def _take_snapshots(stage: object) -> list[_Snapshot]:
    snapshots: dict[int, _Snapshot] = {}
    waiting = _ShallowPickler(stage).holders
    while waiting:
        holder = waiting.pop()
        if id(holder) not in snapshots:
            snapshots[id(holder)] = _Snapshot(holder)
            waiting += snapshots[id(holder)].inner_holders()
    return list(snapshots.values())


def call_and_check(stage: Callable[[Task], Value], task: Task) -> Value:
    """Call a copy of a stage, and raise an error if it has made a change that would be lost."""
    snapshots = _take_snapshots(stage)
    value = stage(task)
    changes = {change for snapshot in snapshots for change in snapshot.changes()}
    if changes:
        raise LostChangeError(
            f"A task changed {', '.join(sorted(changes))}, which would be lost on a cluster. Return the change from "
            "the stage, or keep it in a Ledger or a Container. Name a cache or mere progress in its class's DISPOSABLE."
        )
    return value
