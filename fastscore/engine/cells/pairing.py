"""From a partition of both tables' lists to their cells: each with its row, its category and both counts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.cells.groups import in_groups
from fastscore.engine.cells.listing import CELLS, Axis, as_lists, scratch_for
from fastscore.engine.faults import BadCounts, RepeatedKeys
from fastscore.engine.plan import GROUP, Plan
from fastscore.kernels import lists
from fastscore.kernels.jit import Bytes, Ids, Ints
from fastscore.kernels.lists import Lists, Paired, Sorted
from fastscore.kernels.sparse import Counts
from fastscore.runtime.allocation import empty
from fastscore.runtime.exchange import Partition
from fastscore.runtime.factorizing import factorize, sort_by_id
from fastscore.runtime.frames import list_parts, pick, take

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
    major_sides: Bytes  # For each major key: 1 if the truth has it, and 2 if the release does.


def pair_cells(partition: Partition, encoder: Encoder, plan: Plan, *, at_once: bool = False) -> Iterator[Cells]:
    """A truth that serves many groups is paired with a few at a time, and many rows are too, unless `at_once`."""
    major, minors = encoder.major, encoder.codebook.labels
    names = plan.category_columns if major == "category" else plan.columns("map", "time")
    sides = {side: as_lists(frame) for side, frame in enumerate(partition) if frame is not None}
    both = pl.concat([pick(frame, [*names, CELLS]) for frame in sides.values()], rechunk=True)
    given, (key_of_list, majors) = Lists(*list_parts(both.get_column(CELLS))), factorize(pick(both, names))
    majors = encoder.with_labels(majors)
    truth_lists = sides[0].height if 0 in sides else 0
    major_sides = np.zeros(majors.height, np.uint8)
    if major == "category":
        major_sides[key_of_list[:truth_lists]] = 1
        major_sides[key_of_list[truth_lists:]] |= 2

    most_words = None if at_once or major == "category" else max(plan.batch_bytes // BYTES_PER_CELL, 1)
    turns = _in_turns(list(sides.values()), given, majors.height * (major == "category"), plan)
    for groups, keys, group_of_key, major_of_key, room in _batches(
        turns, given, key_of_list, majors.height, most_words
    ):
        paired, blanks, report = _pair(given, keys, truth_lists, room, minors.height, plan)
        if (key := report[lists.REPEATED_KEY]) >= 0:
            own, minor = majors.slice(major_of_key[key], 1), minors.slice(report[lists.REPEATED_CODE], 1)
            raise RepeatedKeys(*((own, minor) if major == "row" else (minor, own)))
        if report[lists.IS_INVALID]:
            raise BadCounts

        first_keys = group_of_key.searchsorted(np.arange(groups.start, groups.stop + 1, dtype=np.int32))
        group_starts = paired.key.searchsorted(first_keys.astype(np.int32))
        if major == "row":
            row, category, categories = paired.key, paired.code, minors
            rows = _with_groups(
                group_of_key,
                majors if len(major_of_key) == majors.height and not plan.groups.width else take(majors, major_of_key),
            )
        elif not plan.groups.width:
            row, category, categories = paired.code, paired.key, majors
            rows = _with_groups(np.zeros(minors.height, np.int32), minors)
        else:
            row, pairs = factorize(pl.DataFrame({GROUP: group_of_key[paired.key], "code": paired.code}))
            category, categories = major_of_key[paired.key], majors
            rows = _with_groups(pairs[GROUP].to_numpy(), take(minors, pairs["code"].to_numpy()))
        by_group = np.bincount(group_of_key, blanks, plan.groups.height).astype(np.int64)
        counts = Counts(row, category, paired.truth, paired.release, paired.listed)
        yield Cells(counts, rows, categories, groups, group_starts, by_group, major, major_sides)


class _Batch(NamedTuple):
    """Some pairs of a group and a major key, which are called keys here."""

    groups: range
    keys: Sorted  # Each one's lists.
    group_of_key: Ids
    major_of_key: Ids
    words: int  # In all their lists.


def _batches(
    turns: Iterator[tuple[range, Ids | None, Ids]],
    given: Lists,
    major_of_list: Ids,
    majors: int,
    most_words: int | None,
) -> Iterator[_Batch]:
    for groups, chosen, group_of_list in turns:
        if chosen is None:
            (starts, order), words = sort_by_id(major_of_list, majors), given.starts[-1] - given.starts[0]
            group_of_key, major_of_key = np.zeros(majors, np.int32), np.arange(majors, dtype=np.int32)
        else:
            found, ids = np.unique(group_of_list.astype(np.int64) << 32 | major_of_list[chosen], return_inverse=True)
            starts, order = sort_by_id(ids.astype(np.int32), len(found))
            order, words = chosen[order], np.diff(given.starts)[chosen].sum()
            group_of_key, major_of_key = (found >> 32).astype(np.int32), found.astype(np.int32)
        if most_words is None or words <= most_words:
            yield _Batch(groups, Sorted(starts, order), group_of_key, major_of_key, words)
            continue
        before = np.append(0, np.diff(given.starts)[order].cumsum())[starts]
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(before[:-1] // most_words)) + 1), len(starts) - 1]):
            keys = Sorted(starts[first : end + 1], order)
            yield _Batch(groups, keys, group_of_key[first:end], major_of_key[first:end], before[end] - before[first])


def _with_groups(groups: Ids, keys: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(GROUP, groups), *keys])


def _in_turns(
    sides: Sequence[pl.DataFrame], given: Lists, lines_per_group: int, plan: Plan
) -> Iterator[tuple[range, Ids | None, Ids]]:
    """Runs of groups, each with the numbers of its lists and their groups. Without any `by`, the lists are None."""
    count = plan.groups.height
    if not plan.groups.width:
        yield range(count), None, np.empty(0, np.int32)
        return
    words, firsts = np.diff(given.starts), np.cumsum([0, *(frame.height for frame in sides)])
    memberships = [in_groups(frame, plan.groups) for frame in sides]
    sizes = np.full(count, float(lines_per_group))
    for first, own in zip(firsts, memberships, strict=False):
        sizes += own.sums(words[first : first + len(own.key_of_line)])
    turns = (sizes.cumsum() - sizes) // max(words.sum(), LEAST_AT_ONCE)
    edges = [0, *(np.flatnonzero(np.diff(turns)) + 1).tolist(), count]
    for groups in map(range, edges, edges[1:]):
        found = [own.lines_of(groups) for own in memberships]
        chosen = np.concatenate([first + lines for first, (lines, _) in zip(firsts, found, strict=False)])
        yield groups, chosen.astype(np.int32), np.concatenate([own for _, own in found])


def _pair(given: Lists, keys: Sorted, truth_lists: int, room: int, codes: int, plan: Plan) -> tuple[Paired, Ids, Ints]:
    out = Paired(empty(room, np.int32), empty(room, np.int32), empty(room), empty(room), empty(room, np.uint8))
    blanks, report = empty(len(keys.starts) - 1, np.int32), np.zeros(4, np.int64)
    summed = sum(is_summed << side for side, is_summed in enumerate(plan.summed))
    lists.pair_lists(given, keys, truth_lists, summed, scratch_for(codes), out, blanks, report)
    return Paired._make(column[: report[lists.CELLS]] for column in out), blanks, report
