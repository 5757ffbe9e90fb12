"""One number for each key of an axis, the same for both tables and every thread."""

import threading
from collections import Counter
from collections.abc import Sequence
from itertools import count

import numpy as np
import polars as pl

from fastscore.kernels.jit import Bytes, Ids
from fastscore.runtime.factorizing import factorize_indices, row_hashes
from fastscore.runtime.frames import take
from fastscore.runtime.sharing import Shared
from fastscore.tables.source import fold


class Codebook(Shared[tuple[pl.DataFrame, Bytes]]):
    """Numbers keys as threads meet them, and notes which side has which."""

    def __init__(self, labels: pl.DataFrame | None = None) -> None:
        self.labels = pl.DataFrame() if labels is None else labels  # A column for each part of the key, by code.
        self.sides: Bytes = np.zeros(self.labels.height, np.uint8)  # By code: 1 for the truth, and 2 for the release.
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self.labels.height

    def __bool__(self) -> bool:
        return True

    def learnt(self) -> tuple[pl.DataFrame, Bytes]:
        return self.labels, self.sides

    def learn(self, learnt: tuple[pl.DataFrame, Bytes]) -> None:
        labels, sides = learnt
        for side in range(2) if not (labels.equals(self.labels) and (sides == self.sides).all()) else ():
            if len(own := np.flatnonzero(sides >> side & 1)):
                self.encode(take(labels, own), side)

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
