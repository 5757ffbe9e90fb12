"""Copies of whole records, which are compared by their own values and not by their bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn, leveling_of
from fastscore.tabulations.marginals.distinct import KeyLayout, count_distinct
from fastscore.tabulations.marginals.held import HeldRecords

VALUES_OF_A_WORD = 1 << 62


@dataclass
class Copies:
    """What some distinct records have shown."""

    sums: Floats  # [group, field]

    @property
    def truth_unique(self) -> Floats:
        """For each group, how many records the truth has exactly once."""
        return self.sums[:, kernels.TRUTH_UNIQUE]

    @property
    def unique_matches(self) -> Floats:
        """For each group, how many of those the release has."""
        return self.sums[:, kernels.UNIQUE_MATCHES]

    @property
    def new_records(self) -> Floats:
        """For each group, the release's count of the records that the truth lacks."""
        return self.sums[:, kernels.NEW_RECORDS]

    @property
    def unique_hits(self) -> Floats:
        """For each group, the release's count of the records that the truth has exactly once."""
        return self.sums[:, kernels.UNIQUE_HITS]

    @property
    def truth_twins(self) -> Floats:
        """For each group, how many of the truth's records are equal to exactly one other."""
        return self.sums[:, kernels.TRUTH_TWINS]

    def merge(self, other: Self) -> None:
        """Take in what other records have shown."""
        self.sums += other.sums


def count_copies(columns: Sequence[BinnedColumn], records: HeldRecords, workspace: Workspace) -> Copies:
    """Compare the two sides' whole records. Each becomes a few integers: its packed codes, and its amounts' bits."""
    coded = [column.unbinned for column in columns if not column.is_held_as_amounts]
    amounts = [column for column in columns if column.is_held_as_amounts]
    leveling = leveling_of([*coded, *amounts], records.groups, bins_amounts=False)
    word_of_column = _words_for(leveling.sizes.tolist())
    layout = KeyLayout([column.place for column in (*coded, *amounts)], leveling, word_of_column)
    words_per_group = int(leveling.sizes[word_of_column == 0].prod()) // records.groups

    def start() -> Copies:
        return Copies(np.zeros((records.groups, kernels.COPY_SUMS)))

    def measure(words: Ints, counts: Floats) -> Copies:
        copies = start()
        kernels.add_copies(words, counts, words_per_group, copies.sums)
        return copies

    return count_distinct(records, workspace, layout, start, measure)


def _words_for(sizes: Sequence[int]) -> Ints:
    """Give each column a word. Those with levels share one while their combinations fit it."""
    word_of_column = []
    word = -1
    room = 0  # How many levels a further column of this word may have.
    for size in sizes:
        if not size or size > room:
            word += 1
            room = VALUES_OF_A_WORD
        word_of_column.append(word)
        room = room // size if size else 0
    return np.array(word_of_column)
