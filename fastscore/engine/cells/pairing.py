"""From a partition of both tables' lists to their cells: each with its row, its category and both counts."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.groups import in_groups, sum_by_group
from fastscore.engine.cells.listing import Axis, joined_lists, scratch_for
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.plan import GROUP, Plan
from fastscore.kernels import lists
from fastscore.kernels.grouping import mark_ids
from fastscore.kernels.jit import Bytes, Floats, Ids, Ints
from fastscore.kernels.lists import Lists, Paired, Sorted
from fastscore.kernels.sparse import Counts
from fastscore.runtime.allocation import empty, zeros
from fastscore.runtime.exchange import Partition
from fastscore.runtime.factorizing import factorize, sort_by_id
from fastscore.runtime.frames import column_of, concat, frame_of, pick, take

BYTES_PER_CELL = 100  # Of a batch: it is four in a list, but consumers make several arrays of it.
LEAST_AT_ONCE = 100_000  # Cells, where a truth serves many groups.


class Cells(NamedTuple):
    """Every cell of some major keys, in some groups. They are in order of group."""

    counts: Counts
    rows: pl.DataFrame  # By `counts.row`: GROUP, and the map and time keys.
    categories: pl.DataFrame  # By `counts.category`: its parts.
    groups: range
    group_starts: Ints  # Where each of those groups' cells begin, and the last one's end.
    blanks: Ints  # For each of the job's groups, how many of these counts were blank.
    major: Axis
    major_sides: Bytes  # If categories are major, for each: 1 if the truth has it, and 2 if the release does.


class _PartitionLists(NamedTuple):
    """The lists of both sides of a partition, numbered together. The truth's come first."""

    frames: list[pl.DataFrame]  # One for each side that has any.
    lists: Lists
    truth_lists: int  # How many are the truth's.
    major_of_list: Ids
    majors: pl.DataFrame  # The distinct major keys.


class _Batch(NamedTuple):
    """Some pairs of a group and a major key, which are called keys here. They are in order of group."""

    groups: range
    keys: Sorted  # Each one's lists.
    group_of_key: Ids
    major_of_key: Ids
    words: int  # In all their lists.


def pair_cells(partition: Partition, encoder: Encoder, plan: Plan, *, at_once: bool = False) -> Iterator[Cells]:
    """Yield a partition's cells, in batches.

    A truth that serves many groups is paired with a few of them at a time. So are very many rows, unless `at_once`.
    """
    given = _number_lists(partition, encoder, plan)
    major_sides = _major_sides(given, encoder.major)
    batches = _batches_by_group(given, encoder.major, plan) if plan.groups.width else _only_group(given)
    if encoder.major == "row" and not at_once:
        most_words = max(plan.batch_bytes // BYTES_PER_CELL, 1)
        batches = (part for batch in batches for part in _cut_to_size(batch, given.lists, most_words))
    for batch in batches:
        paired, blanks_of_key = _pair(given, batch, encoder, plan)
        counts, rows, categories = _by_row_and_category(paired, batch, given.majors, encoder, plan)
        group_edges = np.arange(batch.groups.start, batch.groups.stop + 1, dtype=np.int32)
        first_keys = batch.group_of_key.searchsorted(group_edges)
        yield Cells(
            counts=counts,
            rows=rows,
            categories=categories,
            groups=batch.groups,
            group_starts=paired.key.searchsorted(first_keys.astype(np.int32)),
            blanks=sum_by_group(batch.group_of_key, blanks_of_key, plan.groups.height).astype(np.int64),
            major=encoder.major,
            major_sides=major_sides,
        )


def _number_lists(partition: Partition, encoder: Encoder, plan: Plan) -> _PartitionLists:
    major_columns = plan.category_columns if encoder.major == "category" else plan.columns("map", "time")
    frames = [frame for frame in partition if frame is not None]
    major_of_list, majors = factorize(concat([pick(frame, major_columns) for frame in frames]))
    truth_lists = 0 if partition[0] is None else frames[0].height
    return _PartitionLists(
        frames, joined_lists(frames), truth_lists, major_of_list, encoder.label_books.with_labels(majors)
    )


def _major_sides(given: _PartitionLists, major: Axis) -> Bytes:
    sides = np.zeros(given.majors.height, np.uint8)
    if major == "category":
        mark_ids(given.major_of_list[: given.truth_lists], 1, sides)
        mark_ids(given.major_of_list[given.truth_lists :], 2, sides)
    return sides


def _only_group(given: _PartitionLists) -> Iterator[_Batch]:
    """Yield the one batch of a job without `by`, whose keys are the major keys."""
    key_count = given.majors.height
    yield _Batch(
        groups=range(1),
        keys=sort_by_id(given.major_of_list, key_count),
        group_of_key=zeros(key_count, np.int32),
        major_of_key=np.arange(key_count, dtype=np.int32),
        words=given.lists.starts[-1] - given.lists.starts[0],
    )


def _batches_by_group(given: _PartitionLists, major: Axis, plan: Plan) -> Iterator[_Batch]:
    """Yield a batch for each run of groups. Each is about as large as the partition, however many groups share it."""
    words_of_list = np.diff(given.lists.starts)
    memberships = [in_groups(frame, plan.groups) for frame in given.frames]
    side_bounds = list(pairwise(accumulate((frame.height for frame in given.frames), initial=0)))
    sizes = np.zeros(plan.groups.height)
    if major == "category":  # Each group gets a line for every category, even one that it does not list.
        sizes += given.majors.height
    for (start, end), membership in zip(side_bounds, memberships, strict=True):
        sizes += membership.sums(words_of_list[start:end])
    for groups in _runs_of(sizes.cumsum() - sizes, max(words_of_list.sum(), LEAST_AT_ONCE)):
        by_side = [membership.members_of(groups) for membership in memberships]
        list_numbers = [start + members.lines for (start, _), members in zip(side_bounds, by_side, strict=True)]
        chosen = np.concatenate(list_numbers).astype(np.int32)
        group_of_chosen = np.concatenate([members.groups for members in by_side])
        # A key is packed into one word, with the group in its high half, so that sorting puts the groups in order.
        packed = group_of_chosen.astype(np.int64) << 32 | given.major_of_list[chosen]
        keys, key_of_chosen = np.unique(packed, return_inverse=True)
        starts, order = sort_by_id(key_of_chosen.astype(np.int32), len(keys))
        yield _Batch(
            groups=groups,
            keys=Sorted(starts, chosen[order]),
            group_of_key=(keys >> 32).astype(np.int32),
            major_of_key=keys.astype(np.int32),
            words=words_of_list[chosen].sum(),
        )


def _cut_to_size(batch: _Batch, given: Lists, most_words: int) -> Iterator[_Batch]:
    """Yield a batch in parts of about `most_words`."""
    if batch.words <= most_words:
        yield batch
        return
    starts, order = batch.keys
    words_before_list = np.append(0, np.diff(given.starts)[order].cumsum())
    words_before_key = words_before_list[starts]
    for keys in _runs_of(words_before_key[:-1], most_words):
        first, end = keys.start, keys.stop
        yield _Batch(
            groups=batch.groups,
            keys=Sorted(starts[first : end + 1], order),
            group_of_key=batch.group_of_key[first:end],
            major_of_key=batch.major_of_key[first:end],
            words=words_before_key[end] - words_before_key[first],
        )


def _runs_of(size_before: Ints | Floats, run_size: int) -> list[range]:
    """Cut some items into runs of about `run_size`, given the size of all that come before each."""
    firsts = np.flatnonzero(np.diff(size_before // run_size)) + 1
    return [range(first, end) for first, end in pairwise([0, *firsts.tolist(), len(size_before)])]


def _pair(given: _PartitionLists, batch: _Batch, encoder: Encoder, plan: Plan) -> tuple[Paired, Ids]:
    """Return a batch's cells with both their counts, and how many blank counts each key has."""
    minors = encoder.codebook.labels
    size = batch.words  # A cell takes at least one word.
    room = Paired(empty(size, np.int32), empty(size, np.int32), empty(size), empty(size), empty(size, np.uint8))
    blanks_of_key = empty(len(batch.group_of_key), np.int32)
    report = np.zeros(4, np.int64)
    summed_sides = sum(1 << side for side, is_summed in enumerate(plan.summed) if is_summed)
    scratch = scratch_for(minors.height)
    lists.pair_lists(given.lists, batch.keys, given.truth_lists, summed_sides, scratch, room, blanks_of_key, report)
    if report[lists.REPEATED_KEY] >= 0:
        major_key = given.majors.slice(batch.major_of_key[report[lists.REPEATED_KEY]], 1)
        minor_key = minors.slice(report[lists.REPEATED_CODE], 1)
        if encoder.major == "row":
            raise RepeatedKeys(keys=major_key, category=minor_key)
        raise RepeatedKeys(keys=minor_key, category=major_key)
    if report[lists.IS_INVALID]:
        raise BadCounts
    return Paired._make(column[: report[lists.CELLS]] for column in room), blanks_of_key


def _by_row_and_category(
    paired: Paired, batch: _Batch, majors: pl.DataFrame, encoder: Encoder, plan: Plan
) -> tuple[Counts, pl.DataFrame, pl.DataFrame]:
    """Turn each cell's key and code into a row and a category. Return the cells, the rows and the categories."""
    minors = encoder.codebook.labels
    if encoder.major == "row":
        row_of_cell, category_of_cell = paired.key, paired.code
        has_all_rows_in_order = not plan.groups.width and len(batch.major_of_key) == majors.height
        row_keys = majors if has_all_rows_in_order else take(majors, batch.major_of_key)
        rows, categories = _with_groups(batch.group_of_key, row_keys), minors
    elif not plan.groups.width:
        row_of_cell, category_of_cell = paired.code, paired.key
        rows, categories = _with_groups(np.zeros(minors.height, np.int32), minors), majors
    else:  # A row is a group and a code, and only those that occur are numbered.
        row_of_cell, occurring = factorize(pl.DataFrame({GROUP: batch.group_of_key[paired.key], "code": paired.code}))
        category_of_cell = batch.major_of_key[paired.key]
        row_keys = take(minors, occurring["code"].to_numpy())
        rows, categories = _with_groups(occurring[GROUP].to_numpy(), row_keys), majors
    return Counts(row_of_cell, category_of_cell, paired.truth, paired.release, paired.listed), rows, categories


def _with_groups(groups: Ids, keys: pl.DataFrame) -> pl.DataFrame:
    return frame_of([column_of(GROUP, groups), *keys])
