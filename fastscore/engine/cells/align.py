"""Matching the rows of two wide tables by key."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Ints
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick, sliced, take

PATIENCE = 4  # Windows in a row with little in common, after which the orders are taken to be unrelated.
LEAST_SHARED = 0.25  # Two windows have little in common if they share less of the shorter one's rows than this.


class Aligned(NamedTuple):
    """Rows with the same keys in the same order, or rows that one side lacks."""

    truth: pl.DataFrame | None
    release: pl.DataFrame | None


class JoinedWindows(NamedTuple):
    """Two frames, and the positions in each of the rows that they share."""

    truth: pl.DataFrame
    release: pl.DataFrame
    in_truth: Ints
    in_release: Ints

    def matched(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return each side's shared rows, in the truth's order."""
        truth = self.truth if len(self.in_truth) == self.truth.height else take(self.truth, self.in_truth)
        return truth, take(self.release, self.in_release)

    def unmatched(self) -> list[Aligned]:
        """Return a one-sided batch for each side that has other rows too."""
        batches = []
        if len(self.in_truth) < self.truth.height:
            batches.append(Aligned(_without(self.truth, self.in_truth), None))
        if len(self.in_release) < self.release.height:
            batches.append(Aligned(None, _without(self.release, self.in_release)))
        return batches


def _without(frame: pl.DataFrame, positions: Ints) -> pl.DataFrame:
    is_kept = np.ones(frame.height, np.bool_)
    is_kept[positions] = False
    return take(frame, np.flatnonzero(is_kept))


def zip_by_key(
    truths: Iterator[pl.DataFrame], releases: Iterator[pl.DataFrame], keys: list[str]
) -> Iterator[Aligned | JoinedWindows]:
    """Walk two tables side by side.

    Where they line up, rows come out as slices. A gap or a local shuffle costs a join of two windows,
    and the walk goes on. One-sided batches are rows whose partner may still turn up elsewhere.
    """
    truth, release = _Cursor(truths), _Cursor(releases)
    misses = 0
    while misses < PATIENCE:
        truth.refill()
        release.refill()
        if not truth.window.height or not release.window.height:
            break
        batch = _next_batch(truth.window, release.window, keys)
        truth.move_past(batch.truth)
        release.move_past(batch.release)
        misses = misses + 1 if batch.truth is None or batch.release is None else 0
        yield batch
        del batch  # So that a scored piece is freed before the next is read.
    for frame in truth.rest():
        yield Aligned(frame, None)
    for frame in release.rest():
        yield Aligned(None, frame)


class _Cursor:
    """A place in a table that comes in pieces. Its window has the rows of one piece that have not been passed."""

    def __init__(self, pieces: Iterator[pl.DataFrame]) -> None:
        self._pieces = pieces
        self.window = pl.DataFrame()

    def refill(self) -> None:
        """Go on to the next piece that has rows, if the window is used up. At the table's end, it stays empty."""
        if not self.window.height:
            self.window = next((piece for piece in self._pieces if piece.height), pl.DataFrame())

    def move_past(self, rows: pl.DataFrame | None) -> None:
        """Leave the window's first rows behind."""
        if rows is not None:
            # Even an empty slice would keep the piece in memory.
            self.window = self.window.slice(rows.height) if rows.height < self.window.height else pl.DataFrame()

    def rest(self) -> Iterator[pl.DataFrame]:
        """Yield the window, and then the other pieces."""
        yield self.window
        self.window = pl.DataFrame()
        yield from self._pieces


def _next_batch(truth: pl.DataFrame, release: pl.DataFrame, keys: list[str]) -> Aligned | JoinedWindows:
    """Make a batch of the first rows of two windows. If they have little in common, it is all of the shorter one."""
    rows = min(truth.height, release.height)
    if pick(truth, keys).head(rows).equals(pick(release, keys).head(rows)):
        return Aligned(sliced(truth, 0, rows), sliced(release, 0, rows))
    in_truth, in_release = _shared_rows(truth, release, keys)
    if len(in_truth) >= LEAST_SHARED * rows:
        truth_end, release_end = int(in_truth.max()) + 1, int(in_release.max()) + 1
        return JoinedWindows(truth.head(truth_end), release.head(release_end), in_truth, in_release)
    if rows == truth.height:
        return Aligned(truth, None)
    return Aligned(None, release)


def _shared_rows(truth: pl.DataFrame, release: pl.DataFrame, keys: list[str]) -> tuple[Ints, Ints]:
    """Pair rows one to one, and return their positions on each side. Of a repeated key, one row is paired."""
    ids, distinct = factorize(pl.concat([pick(truth, keys), pick(release, keys)], rechunk=True))
    in_truth, in_release = np.full((2, distinct.height), -1)
    in_truth[ids[: truth.height]] = np.arange(truth.height)
    in_release[ids[truth.height :]] = np.arange(release.height)
    is_shared = (in_truth >= 0) & (in_release >= 0)
    return in_truth[is_shared], in_release[is_shared]
