"""Reading the tables again on the executors, to say where a fault is."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, RepeatedKeyError
from fastscore.engine import diagnose
from fastscore.engine.faults import RepeatedKeys
from fastscore.engine.groups import describe
from fastscore.engine.spark.inputs import Input
from fastscore.engine.spark.jobs import Cluster
from fastscore.engine.spark.messages import ANSWER, Message, to_driver
from fastscore.engine.spark.sources import Job, Reader
from fastscore.kernels.jit import Words
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.frames import pick
from fastscore.tables.pair import Tables
from fastscore.tables.source import Piece

MOST_LINES = 100  # Of one key, from one task.


def _search(job: Job, inputs: list[Input], cluster: Cluster, task: Callable[..., Iterator[Message]]) -> list[list[Any]]:
    """Each side's answers."""
    return [
        cluster.answers(
            own.placed.map(
                cluster,
                table.source.stored_columns(table.wanted_columns(table.layout.unused)),
                partial(task, job, table.side),
                0,
            )
        )
        for own, table in zip(inputs, job.tables().sides, strict=True)
    ]


def _check_lines(job: Job, side: int, read: Reader) -> Iterator[Message]:
    tables = job.reading({side: read})
    if not tables.sides[side].layout.counts:
        for _ in diagnose.reread(tables.sides[side]):
            pass
    elif error := diagnose.first_bad_count(tables):
        raise error
    yield to_driver(ANSWER, None)


def refuse_bad_lines(job: Job, inputs: list[Input], cluster: Cluster) -> None:
    """Raise the error for the first line that cannot be read, or whose count cannot be."""
    _search(job, inputs, cluster, _check_lines)


def _lines_of(hashes: Words, categories: Words, job: Job, side: int, read: Reader) -> Iterator[Message]:
    tables = job.reading({side: read})
    table, left = tables.sides[side], MOST_LINES
    for raw, clean, locate in diagnose.reread(table, table.layout.unused) if table.layout.counts else ():
        is_wanted = np.isin(row_hashes(pick(clean, tables.columns("map", "time"))), hashes)
        if not table.is_wide:
            is_wanted &= np.isin(row_hashes(pick(clean, table.columns("category"))), categories)
        if len(rows := np.flatnonzero(is_wanted)[:left]):
            left -= len(rows)
            yield to_driver(ANSWER, (raw[rows], [locate(int(row)) for row in rows]))


def repeated_keys(fault: RepeatedKeys, tables: Tables, job: Job, inputs: list[Input], cluster: Cluster) -> InputError:
    """The few lines with the repeated key come to the driver, which words the error as the local engine does."""
    hashes = row_hashes(fault.keys)

    def reader(lines: list[tuple[pl.DataFrame, list[str]]]) -> Reader:
        return lambda _: (Piece(raw.clone, places.__getitem__, 0.0) for raw, places in lines)

    found = _search(job, inputs, cluster, partial(_lines_of, hashes, row_hashes(fault.category)))
    key = describe(tables.keys, fault.keys.row(0, named=True))
    return diagnose.repeated_keys(job.reading(dict(enumerate(map(reader, found)))), hashes) or RepeatedKeyError(
        f"The key {key} is repeated. To add repeated keys up, use --sum-duplicates."
    )
