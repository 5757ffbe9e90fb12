"""The groups of `--by` in batches. A batch is counted and measured at once, with the group as one more column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.groups import in_groups
from fastscore.kernels.jit import Ids, Ints
from fastscore.runtime.factorizing import looked_up, sort_by_id
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.source import HOLDOUT, RELEASE, TRUTH
from fastscore.tabulations.marginals.held import HeldRecords, Owner
from fastscore.tabulations.marginals.lines import GROUP, LineHolding, Lines

LEAST_VALUES = 2_000_000  # In all the columns of the lines that are dealt out at once.


class Batch(NamedTuple):
    """Some groups, no two of which have the same truth."""

    records: HeldRecords  # They may have places for further groups, which have a truth and are not in this batch.
    places: Ints  # [group]: its place in the records.
    numbers: Ints  # [group]: its number among all the groups.
    truths: Ints  # [group]: a number for its truth, which may serve groups of other batches too.


def in_batches(
    records: HeldRecords, groups: pl.DataFrame, key_books: Sequence[Codebook], most_groups: int, workspace: Workspace
) -> list[Batch]:
    """Split the records of some `groups` into batches. `key_books` has each side's keys of its lines' groups.

    The truths are taken `most_groups` at a time. The first group of each makes a batch, then the second, and so on.
    """
    if groups.height == 1:
        only = np.zeros(1, np.int64)
        return [Batch(records, places=only, numbers=only, truths=only)]
    in_truth, in_release, *in_holdouts = (in_groups(book.labels, groups) for book in key_books)
    truth_of_group = in_truth.key_of_group.astype(np.int64)
    truths = int(truth_of_group.max()) + 1
    size = min(most_groups, truths)
    turn_of_group = pl.DataFrame({"truth": truth_of_group}).select(pl.int_range(pl.len()).over("truth")).to_series()
    turn_and_truths = turn_of_group.to_numpy() * truths + truth_of_group // size
    _, batch_of_group = np.unique(turn_and_truths, return_inverse=True)

    # A line's seat is the number of its label's batch times the size, plus its place in the batch.
    seat_of_group = batch_of_group * size + truth_of_group % size
    seat_of_code = [in_truth.key_of_line, seat_of_group[in_release.key_of_line]]
    seat_of_code += [in_holdout.key_of_line for in_holdout in in_holdouts]  # A holdout has the truth's keys.
    holding = LineHolding(workspace, workspace.for_counts.spare())
    lines = sum(records.values(partial(_hold_by_batch, seat_of_code, size, holding)), Counter[Owner]())

    batches = []
    starts, order = sort_by_id(batch_of_group.astype(np.int32), int(batch_of_group.max()) + 1)
    for number, (start, end) in enumerate(pairwise(starts)):
        numbers = order[start:end].astype(np.int64)
        true_batch = int(truth_of_group[numbers[0]]) // size
        labels = (Owner(TRUTH, true_batch), Owner(RELEASE, number), Owner(HOLDOUT, true_batch))[: len(key_books)]
        places = min(size, truths - true_batch * size)
        of_batch = records._replace(
            holding=holding, labels=labels, lines=[lines[label] for label in labels], groups=places
        )
        batches.append(Batch(of_batch, truth_of_group[numbers] % size, numbers, truth_of_group[numbers]))
    return batches


def _joined(share: Iterator[Lines]) -> Iterator[Lines]:
    """Join short runs of lines. Each batch gets a piece of every run, and a piece costs far more than a line."""
    while runs := list(islice(share, 1)):
        while sum(run.length for run in runs) * len(runs[0].arrays) < LEAST_VALUES and (run := next(share, None)):
            runs.append(run)
        yield Lines.joined(runs)


def _hold_by_batch(
    seat_of_code: Sequence[Ids | Ints], size: int, holding: LineHolding, side: int, share: Iterator[Lines]
) -> Counter[Owner]:
    """Hold some lines again, in order of group and under their batches' labels, and count those of each label."""
    counts = Counter[Owner]()
    seats = seat_of_code[side].astype(np.int32)
    for lines in _joined(share):
        arrays = lines.own_arrays()
        if not lines.has(GROUP):  # One truth serves all the groups.
            holding.add(Lines.of(arrays), Owner(side))
            counts[Owner(side)] += lines.length
            continue
        seat_of_line = looked_up(seats, lines.values(GROUP))
        starts, order = sort_by_id(seat_of_line, int(seats.max()) + 1)
        *variables, _, weights = arrays
        arrays = [*variables, seat_of_line % size, weights]
        for batch, (start, end) in enumerate(pairwise([*starts[:-1:size].tolist(), lines.length])):
            if end > start:
                chosen = order[start:end].astype(np.intp)
                taken = [None if array is None else array.take(chosen) for array in arrays]
                holding.add(Lines.of(taken), Owner(side, batch))
                counts[Owner(side, batch)] += end - start
    return counts
