"""Copies of whole records, which are compared by their own values and not by their bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.allocation import empty
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn, levels_of
from fastscore.tabulations.marginals.distinct import count_distinct
from fastscore.tabulations.marginals.held import LINES_AT_ONCE, HeldRecords

VALUES_OF_A_WORD = 1 << 62


@dataclass
class Copies:
    """What some distinct records have shown."""

    truth_unique: int = 0  # How many the truth has exactly once.
    unique_matches: int = 0  # How many of those the release has.
    new_records: float = 0.0  # The release's count of those that the truth lacks.

    def merge(self, other: Self) -> None:
        """Take in what other records have shown."""
        self.truth_unique += other.truth_unique
        self.unique_matches += other.unique_matches
        self.new_records += other.new_records


def count_copies(columns: Sequence[BinnedColumn], records: HeldRecords, workspace: Workspace) -> Copies:
    """Compare the two sides' whole records. Each becomes a few integers: its packed codes, and its amounts' bits."""
    packs = _packed([column.unbinned() for column in columns if not column.is_held_as_amounts])
    amounts = [column for column in columns if column.is_held_as_amounts]

    def words_of(frame: pl.DataFrame) -> list[Ints]:
        words = empty((len(packs), frame.height), np.int64)
        for first in range(0, frame.height, LINES_AT_ONCE):
            for pack, words_of_pack in zip(packs, words, strict=True):
                sizes = np.array([len(column.labels) for column in pack])
                kernels.pack_words(levels_of(pack, frame.slice(first, LINES_AT_ONCE)), sizes, words_of_pack[first:])
        return [*words, *(column.values(frame).view(np.int64) for column in amounts)]

    width = len(packs) + len(amounts)
    return count_distinct(records, workspace, width=width, words_of=words_of, start=Copies, measure=_copies_among)


def _packed(columns: Sequence[BinnedColumn]) -> list[list[BinnedColumn]]:
    """Split columns into packs, each of which has few enough combinations of levels for one word."""
    packs: list[list[BinnedColumn]] = []
    room = 0  # How many levels a further column of the last pack may have.
    for column in columns:
        size = len(column.labels)
        if size > room:
            packs.append([])
            room = VALUES_OF_A_WORD
        packs[-1].append(column)
        room //= size
    return packs


def _copies_among(_words: pl.DataFrame, counts: Floats) -> Copies:
    truth, release = counts
    is_unique = truth == 1
    return Copies(
        truth_unique=int(is_unique.sum()),
        unique_matches=int((is_unique & (release > 0)).sum()),
        new_records=float((release * (truth == 0)).sum()),  # A product is faster than a selection.
    )
