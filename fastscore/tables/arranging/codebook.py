"""One number for each key of an axis, the same for both tables and every thread."""

import threading
from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Self

import numpy as np
import polars as pl

from fastscore.kernels.jit import Bytes, Ids
from fastscore.runtime.factorizing import factorize_indices, row_hashes
from fastscore.runtime.frames import take
from fastscore.runtime.sharing import Ledger
from fastscore.tables.source import TABLE_NAMES, fold


class Codebook(Ledger):
    """A ledger that numbers keys as threads meet them, and notes which side has which."""

    def __init__(self, labels: pl.DataFrame | None = None, sides: Bytes | None = None) -> None:
        # By code: a column for each part of the key; and a bit for each side that has it, with the truth's lowest.
        self.labels = pl.DataFrame() if labels is None else labels
        self.sides: Bytes = np.zeros(self.labels.height, np.uint8) if sides is None else sides
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.labels, self.sides)  # Without the lock.

    def __len__(self) -> int:
        return self.labels.height

    def __bool__(self) -> bool:
        return True

    def for_task(self) -> Self:
        """Return a copy, so that every task has the codes that are known so far."""
        return type(self)(self.labels, self.sides.copy())

    def merge(self, other: Self) -> None:
        """Number the keys that another book has met. Their codes here need not be the ones that they have there."""
        if other.labels.equals(self.labels) and (other.sides == self.sides).all():
            return
        for side in range(len(TABLE_NAMES)):
            codes = np.flatnonzero(other.sides & (1 << side))
            if len(codes):
                self.encode(take(other.labels, codes), side)

    def encode(self, keys: pl.DataFrame, side: int) -> Ids:
        """Return the codes of some canonical keys. It costs as much as the book is long, so give each key once."""
        with self._lock:
            known = self.labels.height
            both = pl.concat([self.labels, keys], rechunk=True) if known else keys
            ids, firsts = factorize_indices(both)
            if len(firsts) > known:
                self.labels = take(both, firsts)
                self.sides = np.pad(self.sides, (0, len(firsts) - known))
            self.sides[ids[known:]] |= 1 << side
        return ids[known:]


class KeyIndex:
    """An index of distinct keys. Finding known ones costs by how many are looked up, and not by how many it holds."""

    def __init__(self, keys: pl.DataFrame) -> None:
        self._names = keys.columns
        if not self._names:
            return
        for seed in count():  # Under a seed that tells them all apart, a hash is as good as a key.
            hashes = row_hashes(keys, seed)
            self._seed = seed
            self._places = hashes.argsort().astype(np.int32)
            self._hashes = hashes[self._places]
            if (self._hashes[1:] != self._hashes[:-1]).all():
                break

    def __call__(self, rows: pl.DataFrame) -> Ids:
        """Return the place of each row's key."""
        if not self._names:
            return np.zeros(rows.height, np.int32)
        hashes = row_hashes(rows.select(self._names), self._seed)
        return self._places[self._hashes.searchsorted(hashes)]


def match_headers(headers: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Return the label that each header means: itself or, failing that, the only unclaimed one that differs in case."""
    known = set(labels)
    claimed = set(headers)
    if claimed <= known:
        return list(headers)
    unclaimed = [label for label in labels if label not in claimed]
    label_by_fold = {fold(label): label for label in unclaimed}
    candidates = Counter(map(fold, unclaimed))
    rivals = Counter(fold(header) for header in headers if header not in known)

    def label_of(header: str) -> str:
        if header in known:
            return header
        folded = fold(header)
        return label_by_fold[folded] if candidates[folded] == rivals[folded] == 1 else header

    return [label_of(header) for header in headers]
