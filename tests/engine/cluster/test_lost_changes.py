"""What a task may change in its copy of a stage, and that any other change is an error."""

import threading
from collections import Counter

import numpy as np
import polars as pl
import pytest

from fastscore.core.settings import Resources
from fastscore.core.status import Status
from fastscore.engine.cluster.in_process import InProcess
from fastscore.engine.cluster.lost_changes import LostChangeError
from fastscore.engine.cluster.pool import Cluster
from fastscore.runtime.holding import Holding
from fastscore.runtime.sharing import Notes
from fastscore.runtime.workspace import MemoryBudget, Workspace
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.source import Values


def run(stage):
    """Run a stage in three tasks, each of which gives it one number."""
    return Cluster(InProcess(), Resources()).sharing(lambda numbers: stage(*numbers), range(3))


def one_of_ours(**attributes):
    source = Values("a label", "name", pl.Series([1]))
    vars(source).update(attributes)
    return source


CHANGES = {
    "set": (0, lambda holder: setattr(holder, "state", 1)),
    "removed": (0, lambda holder: delattr(holder, "state")),
    "list": ([], lambda holder: holder.state.append(1)),
    "nested": ({"a": (Counter(),)}, lambda holder: holder.state["a"][0].update("b")),
    "array": (np.zeros(3), lambda holder: holder.state.fill(1)),
    "frame": (pl.DataFrame({"a": [1]}), lambda holder: holder.state.extend(pl.DataFrame({"a": [2]}))),
    "a new ledger": (Notes(), lambda holder: setattr(holder, "state", Notes([1]))),
    "what cannot be pickled": (None, lambda holder: setattr(holder, "state", threading.RLock())),
}


@pytest.mark.parametrize(("state", "change"), CHANGES.values(), ids=CHANGES)
def test_a_changed_attribute_is_named(state, change):
    outer = one_of_ours(inner=[one_of_ours(state=state)])
    with pytest.raises(LostChangeError, match=r"changed Values\.state, which would be lost"):
        run(lambda _: change(outer.inner[0]))


def test_a_new_attribute_is_named():
    holder = one_of_ours()
    with pytest.raises(LostChangeError, match=r"Values\.total"):
        run(lambda number: setattr(holder, "total", number))


def test_an_object_is_found_behind_its_bound_method():
    claim = MemoryBudget(10).claim
    with pytest.raises(LostChangeError, match=r"MemoryBudget\._left"):
        run(lambda _: claim(1))


def test_closed_over_variables_are_named():
    seen, by_number, total = [], {}, 0

    def stage(number):
        nonlocal total
        seen.append(number)
        by_number[number] = True
        total += 1

    with pytest.raises(LostChangeError, match=r"by_number in .*stage, seen in .*stage, total in .*stage"):
        run(stage)


def test_only_the_declared_attributes_are_disposable():
    status = Status()
    run(lambda number: setattr(status, "count", number))
    with pytest.raises(LostChangeError, match=r"Status\.stage"):
        run(lambda _: status.begin("Another"))


def test_values_ledgers_and_containers_come_back():
    notes, book = Notes(["before"]), Codebook(pl.DataFrame({"key": [1]}))
    with Workspace(Resources()) as workspace:
        holding = Holding(workspace, workspace.for_tallies)

        def stage(number):
            notes.append((number, len(notes)))
            book.encode(pl.DataFrame({"key": [number]}), side=number % 2)
            holding.add(pl.DataFrame({"number": [number]}), "label")
            return 10 * number

        assert run(stage) == [0, 10, 20]
        assert [chunk.frame().item() for chunk in holding.chunks["label"]] == [0, 1, 2]
    assert notes == ["before", (0, 0), (1, 0), (2, 0)]
    assert (book.labels["key"].to_list(), book.sides.tolist()) == ([1, 0, 2], [2, 1, 1])
