"""The union of both tables' categories."""

import threading
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from fastscore.errors import InputError
from fastscore.kernels.jit import Flags, Ids
from fastscore.tables.source import fold

# A label is canonical text, or "" for a blank. A composite one has this between its parts.
BETWEEN_PARTS = "\x1f"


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


def join_parts(parts: pl.DataFrame) -> pl.Series:
    """One label from a column for each part."""
    if parts.width == 1:
        return parts.to_series().fill_null("")
    if any(part.str.contains(BETWEEN_PARTS, literal=True).any() for part in parts):
        raise InputError("A part of a composite category holds the control character 0x1F. Remove it.")
    return parts.select(pl.concat_str(pl.all().fill_null(""), separator=BETWEEN_PARTS)).to_series()


def split_parts(labels: pl.Series, parts: int) -> list[pl.Series]:
    """The inverse of `join_parts`."""
    columns = [labels] if parts == 1 else labels.str.splitn(BETWEEN_PARTS, parts).struct.unnest().get_columns()
    return [column.set(column == "", None) for column in columns]


class Codebook:
    """Numbers labels as threads meet them, and notes which side has which."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._dtype = pl.Categorical(self._categories)
        self._alive = pl.Series(dtype=self._dtype)  # Polars forgets the codes once nothing uses them.
        self._lock = threading.Lock()
        self._seen = np.zeros((2, 1024), np.bool_)

    def encode(self, labels: pl.Series, side: int) -> Ids:
        """The code of each label."""
        codes = labels.cast(self._dtype).to_physical().to_numpy().view(np.int32)
        needed = int(codes.max(initial=0)) + 1
        with self._lock:
            if needed > self._seen.shape[1]:
                self._seen = np.pad(self._seen, [(0, 0), (0, needed)])
            self._seen[side, codes] = True
        return codes

    def labels(self) -> pl.Series:
        """The labels so far, by code."""
        return self._categories.to_series().head(int(self._seen.any(axis=0).sum()))

    def on_side(self, side: int) -> Flags:
        """For each code, whether a side has it."""
        return self._seen[side, : int(self._seen.any(axis=0).sum())]
