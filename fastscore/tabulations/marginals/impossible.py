"""The release's records that lie in an impossible cell: one that the truth lacks, though both its levels are common."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from fastscore.kernels import records as kernels
from fastscore.kernels.jit import Floats
from fastscore.runtime.allocation import empty
from fastscore.tables.source import RELEASE
from fastscore.tabulations.marginals.binning import BinnedColumn, leveling_of
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.held import HeldRecords, SumsBySide
from fastscore.tabulations.marginals.lines import Lines
from fastscore.tabulations.marginals.measuring import Cells

FILTER_BITS = 14


def count_impossible(cells: Mapping[Marginal, Cells], columns: Sequence[BinnedColumn], records: HeldRecords) -> Floats:
    """Count each group's records of the release in any of some pairs' cells. One that is in several counts once."""
    if not cells:
        return np.zeros(records.groups)
    used = sorted({column for pair in cells for column in pair})
    places = records.places_for_kernels([columns[column].place for column in used])
    leveling = leveling_of([columns[column] for column in used], records.groups)
    words = [np.sort(of_pair.words) for of_pair in cells.values()]
    listed = kernels.ListedCells(
        columns=np.searchsorted(used, list(cells)) + 1,
        starts=np.array([0, *accumulate(map(len, words))]),
        words=np.concatenate(words),
        may_be_listed=np.zeros((len(cells), 1 << FILTER_BITS), np.uint8),
    )
    for may_be_listed, of_pair in zip(listed.may_be_listed, words, strict=True):
        may_be_listed[of_pair % len(may_be_listed)] = 1

    def count(side: int, share: Iterator[Lines]) -> SumsBySide:
        counts = np.zeros(records.groups)
        block = empty((len(places), kernels.BLOCK), np.int32)
        for lines in share:
            kernels.count_listed(lines.addresses(places), lines.length, leveling, listed, block, counts)
        return SumsBySide({side: counts})

    return records.of_sides(RELEASE).merged(SumsBySide, count).both(records.groups)[0]
