"""Matching the rows of two wide tables by key."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Ints
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick, sliced, take

PATIENCE = 4  # Windows in a row with little in common, after which the orders are taken to be unrelated.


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
        """The shared rows, in the truth's order."""
        truth = self.truth if len(self.in_truth) == self.truth.height else take(self.truth, self.in_truth)
        return truth, take(self.release, self.in_release)

    def unmatched(self) -> list[Aligned]:
        """Each side's other rows."""
        truth, release = (
            take(frame, np.flatnonzero(np.bincount(found, minlength=frame.height) == 0))
            if len(found) < frame.height
            else None
            for frame, found in ((self.truth, self.in_truth), (self.release, self.in_release))
        )
        return [batch for batch in (Aligned(truth, None), Aligned(None, release)) if batch.truth is not batch.release]


def overlap(truth: pl.DataFrame, release: pl.DataFrame, keys: list[str]) -> JoinedWindows:
    """Pair rows one to one. Of a repeated key, one row is paired."""
    ids, distinct = factorize(pl.concat([pick(truth, keys), pick(release, keys)], rechunk=True))
    positions = np.full((2, distinct.height), -1)
    positions[0, ids[: truth.height]] = np.arange(truth.height)
    positions[1, ids[truth.height :]] = np.arange(release.height)
    return JoinedWindows(truth, release, *positions[:, (positions >= 0).all(axis=0)])


def zip_by_key(
    truths: Iterator[pl.DataFrame], releases: Iterator[pl.DataFrame], keys: list[str]
) -> Iterator[Aligned | JoinedWindows]:
    """Walk two tables side by side.

    Where they line up, rows come out as slices. A gap or a local shuffle costs a join of two windows,
    and the walk goes on. One-sided batches are rows whose partner may still turn up elsewhere.
    """
    sides = (truths, releases)
    windows: list[pl.DataFrame] = [pl.DataFrame(), pl.DataFrame()]
    misses = 0
    while misses < PATIENCE:
        for side, frames in enumerate(sides):
            if not windows[side].height:
                windows[side] = next((frame for frame in frames if frame.height), pl.DataFrame())
        truth, release = windows
        rows = min(truth.height, release.height)
        if not rows:
            break
        used = [rows, rows]
        batch: Aligned | JoinedWindows = Aligned(sliced(truth, 0, rows), sliced(release, 0, rows))
        if not pick(truth, keys).head(rows).equals(pick(release, keys).head(rows)):
            _, _, in_truth, in_release = overlap(truth, release, keys)
            if 4 * len(in_truth) >= rows:
                used = [int(in_truth.max()) + 1, int(in_release.max()) + 1]
                batch = JoinedWindows(truth.head(used[0]), release.head(used[1]), in_truth, in_release)
            elif rows == truth.height:
                used, batch = [rows, 0], Aligned(truth, None)
            else:
                used, batch = [0, rows], Aligned(None, release)
        misses = misses + 1 if 0 in used else 0
        windows = [
            window.slice(count) if count < window.height else pl.DataFrame()
            for window, count in zip(windows, used, strict=True)
        ]
        del truth, release  # So that a scored piece is freed before the next is read.
        yield batch
        del batch
    for side, frames in enumerate(sides):
        for frame in _chain(windows, side, frames):
            yield Aligned(frame, None) if side == 0 else Aligned(None, frame)


def _chain(windows: list[pl.DataFrame], side: int, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    window, windows[side] = windows[side], pl.DataFrame()
    yield window
    del window
    yield from frames
