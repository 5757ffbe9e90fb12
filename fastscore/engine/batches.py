"""The unit of work, for threads and Spark tasks alike: from a partition of both tables to its partials."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.engine.align import Aligned, overlap
from fastscore.engine.exchange import Partition
from fastscore.engine.faults import RepeatedKeys
from fastscore.engine.groups import split_by_group
from fastscore.engine.long import score_long
from fastscore.engine.partial import Partial
from fastscore.engine.plan import Plan
from fastscore.engine.summing import count_records, ready_to_sum, sum_by_key
from fastscore.engine.wide import score_wide
from fastscore.frames import number_rows, pick, take
from fastscore.tables.layout import Kind
from fastscore.tables.table import CATEGORY


def _line_keys(frame: pl.DataFrame, keys: list[str]) -> list[str]:
    """The columns that should tell a frame's lines apart."""
    return [column for column in frame.columns if column in keys or column == CATEGORY]


def condense(frame: pl.DataFrame, kind: Kind, side: int, keys: list[str], *, sum_duplicates: bool) -> pl.DataFrame:
    """Add up what is to be added within a piece, so that less has to wait for its partition."""
    if kind == "records":
        return count_records(frame)
    if sum_duplicates and frame.height:
        return sum_by_key(ready_to_sum(frame, _line_keys(frame, keys), side), _line_keys(frame, keys))
    return frame


def score_partition(partition: Partition, kinds: list[Kind], plan: Plan) -> Iterator[Partial]:
    """Score condensed frames that hold everything there is about their rows."""
    keys = plan.columns("by", "map", "time")
    sides = [
        sum_by_key(frame, _line_keys(frame, keys))
        if frame is not None and (kind == "records" or plan.sum_duplicates)
        else frame
        for frame, kind in zip(partition, kinds, strict=True)
    ]
    truths, releases = (split_by_group(frame, plan.groups) for frame in sides)
    for group, (truth, release) in enumerate(zip(truths, releases, strict=True)):
        if truth is None and release is None:
            continue
        if all(plan.headers):
            sides = [None if frame is None else frame.rechunk() for frame in (truth, release)]
            for batch in _join(sides[0], sides[1], plan.columns("map", "time")):
                yield from score_wide(batch, group, plan)
        else:
            yield score_long(truth, release, group, plan)


def _join(truth: pl.DataFrame | None, release: pl.DataFrame | None, keys: list[str]) -> list[Aligned]:
    for frame in (truth, release):
        if frame is not None:
            ids, distinct = number_rows(pick(frame, keys))
            if distinct.height < frame.height:
                raise RepeatedKeys(take(distinct, np.flatnonzero(np.bincount(ids) > 1)[:1]))
    if truth is None or release is None or pick(truth, keys).equals(pick(release, keys)):
        return [Aligned(truth, release)]
    shared = overlap(truth, release, keys)
    return [shared.matched(), *shared.unmatched()]
