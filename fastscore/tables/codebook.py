"""One number for each key of an axis, the same for both tables and every thread."""

import threading
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from fastscore.kernels.jit import Bytes, Ids
from fastscore.runtime.factorizing import factorize_indices
from fastscore.runtime.frames import take
from fastscore.tables.source import fold


class Codebook:
    """Numbers keys as threads meet them, and notes which side has which."""

    def __init__(self, labels: pl.DataFrame | None = None) -> None:
        self.labels = pl.DataFrame() if labels is None else labels  # A column for each part of the key, by code.
        self.sides: Bytes = np.zeros(self.labels.height, np.uint8)  # By code: 1 for the truth, and 2 for the release.
        self._lock = threading.Lock()

    def encode(self, keys: pl.DataFrame, side: int) -> Ids:
        """The code of each of some canonical keys. It costs as much as the book is long, so give each key once."""
        with self._lock:
            known = self.labels.height
            both = pl.concat([self.labels, keys], rechunk=True) if known else keys
            ids, firsts = factorize_indices(both)
            if len(firsts) > known:
                self.labels, self.sides = take(both, firsts), np.pad(self.sides, (0, len(firsts) - known))
            self.sides[ids[known:]] |= 1 << side
        return ids[known:]


def match_headers(headers: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The label that each header means: itself or, failing that, the only unclaimed one that differs in case."""
    known, own = set(labels), set(headers)
    if own <= known:
        return list(headers)
    unclaimed = [label for label in labels if label not in own]
    by_fold, repeats = {fold(label): label for label in unclaimed}, Counter(map(fold, unclaimed))
    rivals = Counter(fold(header) for header in headers if header not in known)
    return [
        by_fold[fold(header)] if header not in known and repeats[fold(header)] == rivals[fold(header)] == 1 else header
        for header in headers
    ]
