"""Drawing some of each group's records, so that the same ones come whatever the order of the lines.

The records are put in the order of a seeded hash of their values, and taken at even steps. Equal records are neighbours
in that order, so each is drawn about as often as its count says.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.kernels.walks import walk_ranks
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import GROUP, WEIGHT, LineHolding, Lines
from fastscore.tabulations.marginals.spreads import ranks_to_find
from fastscore.tabulations.marginals.stretches import SortedAmounts
from fastscore.tabulations.marginals.unpacking import Unpacked, Unpacker

_KEYS = ["group", "hash"]


class _Hasher:
    """Hashes records by their values and labels, which unlike their codes are the same on every run."""

    def __init__(self, columns: Sequence[BinnedColumn], records: HeldRecords, seed: int) -> None:
        self.unpack = Unpacker(columns, records)
        self._seed = seed % 2**32
        self._of_levels = [row_hashes(column.labels.to_frame()).view(np.float64) for column in columns]

    def __call__(self, unpacked: Unpacked) -> Floats:
        values = [self.unpack.values(unpacked, *column) for column in enumerate(self._of_levels)]
        bits = pl.DataFrame([pl.Series(str(position), column.view(np.int64)) for position, column in enumerate(values)])
        return row_hashes(bits, self._seed).astype(np.float64)


def draw(
    most: int, seed: int, columns: Sequence[BinnedColumn], records: HeldRecords, workspace: Workspace
) -> Lines | None:
    """Draw at most so many records of one side in each group, and return them in order of group, if there are any."""
    hasher = _Hasher(columns, records, seed)
    drawn = _drawn_hashes(most, hasher, records, workspace)
    if drawn.is_empty():
        return None
    wanted = drawn["hash"].unique().implode()

    def pick(side: int, share: Iterator[Lines]) -> tuple[int, pl.DataFrame]:
        frames = []
        for unpacked in hasher.unpack.in_parts(share):
            hashes = pl.Series("hash", hasher(unpacked))
            lines = unpacked.lines.to_frame().with_columns(hashes, pl.Series("group", unpacked.groups))
            frames.append(lines.filter(hashes.is_in(wanted)).unique(_KEYS))
        return len(unpacked.lines.arrays), pl.concat(frames, how="vertical_relaxed").unique(_KEYS)

    places, frames = zip(*records.values(pick), strict=True)
    lines = drawn.join(pl.concat(frames, how="vertical_relaxed").unique(_KEYS), on=_KEYS, maintain_order="left")
    return Lines.from_frame(lines.drop(_KEYS), places[0])


def _drawn_hashes(most: int, hasher: _Hasher, records: HeldRecords, workspace: Workspace) -> pl.DataFrame:
    """Return the group and the hash of each record that is drawn."""
    holding = LineHolding(workspace, workspace.for_counts.spare())
    records.values(partial(_hold_hashes, hasher, holding, records.labels[0]))
    if not records.lines[0]:
        return pl.DataFrame()
    hashes = SortedAmounts(0, records._replace(holding=holding, is_by_record=False), workspace)
    totals = hashes.totals.reshape(-1, 1)  # By owner, of which only the first of each group has records.
    counts = totals.clip(1, most)
    steps = np.arange(counts.max())
    ranks = ranks_to_find(np.floor((steps + 0.5) * totals / counts))  # Those past a group's end are never passed.
    for stretch in hashes.stretches():
        walk_ranks(stretch, ranks)
    owners, places = np.nonzero(~np.isnan(ranks.values))
    return pl.DataFrame({"group": (owners // 2).astype(np.int32), "hash": ranks.values[owners, places]})


def _hold_hashes(hasher: _Hasher, holding: LineHolding, label: object, side: int, share: Iterator[Lines]) -> None:
    for unpacked in hasher.unpack.in_parts(share):
        groups = unpacked.groups.copy() if unpacked.lines.has(GROUP) else None
        weights = unpacked.weights if unpacked.lines.has(WEIGHT) else None
        holding.add(Lines.of([hasher(unpacked), groups, weights]), label)
