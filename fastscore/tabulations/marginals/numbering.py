"""Numbering the columns of a piece that have few values, all in one call, and remembering the code of each value."""

import threading
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import polars as pl

from fastscore.kernels import columns, numbering
from fastscore.kernels.jit import Ids
from fastscore.kernels.numbering import Numbering
from fastscore.kernels.texts import INLINE_BYTES
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import Chunks
from fastscore.runtime.frames import indices
from fastscore.tables.columns.text import is_textual

MOST_REMEMBERED = 4096  # Values of one column.
# Values are compared bit by bit, so only their width matters.
_TYPE_CODES: dict[type, int] = {
    pl.Boolean: columns.BIT,
    **dict.fromkeys([pl.Int8, pl.UInt8], columns.INT8),
    **dict.fromkeys([pl.Int16, pl.UInt16], numbering.INT16),
    **dict.fromkeys([pl.Int32, pl.UInt32, pl.Float32, pl.Date], columns.INT32),
    **dict.fromkeys([pl.Int64, pl.UInt64, pl.Float64, pl.Datetime, pl.Duration, pl.Time], columns.INT64),
    pl.String: columns.TEXT,
}


def number_columns(raw: pl.DataFrame, names: Sequence[str]) -> Numbering:
    """Number the values of some columns of a frame. One with too many, or of an odd type, gets a count of 0."""
    numbered = Numbering(
        ids=empty((len(names), raw.height), np.uint8),
        counts=np.empty(len(names), np.int64),
        firsts=np.empty((len(names), numbering.MOST_VALUES), np.int32),
        words=np.empty((len(names), numbering.MOST_VALUES, 2), np.int64),
    )
    space = numbering.NumberingSpace(
        slots=np.empty((3, 1 << numbering.SLOT_BITS), np.int64),
        id_of_small=np.empty(numbering.SMALL + 2, np.uint16),
        block=np.empty((2, numbering.BLOCK), np.int64),
        places=np.empty(numbering.BLOCK, np.uint16),
    )
    for position, dtype in enumerate(raw.dtypes):
        if type(dtype) in (pl.Categorical, pl.Enum):
            categories = raw.to_series(position)
            raw = raw.clone().replace_column(position, categories.alias("").to_physical().alias(categories.name))
    positions = np.array([raw.get_column_index(name) for name in names])
    with Chunks(raw, _TYPE_CODES) as chunks:
        numbering.number_columns(chunks, positions, space, numbered)
    return numbered


class KnownValues:
    """The codes that the stored values of one side's column have been given, so that each is converted once."""

    DISPOSABLE = ("_codes",)

    def __init__(self) -> None:
        self._codes: dict[object, dict[Hashable, int]] = {}  # By the type of the column, which a later file may change.
        self._lock = threading.Lock()

    def codes_of(self, stored: pl.Series, numbered: Numbering, column: int, encode: Callable[[Ids], Ids]) -> list[int]:
        """Return the code of each id of a numbered column. `encode` gives the codes of the values in some lines."""
        count = numbered.counts[column]
        firsts = numbered.firsts[column, :count]
        words = numbered.words[column, :count]
        dtype = stored.dtype
        # A view starts with its text's length, and holds the whole of a short one.
        is_short_text = dtype == pl.String and words.view(np.int32)[:, 0].max() <= INLINE_BYTES
        if is_textual(dtype) and not is_short_text:  # Long views and categories mean something only in this piece.
            values = stored.to_frame()[indices(firsts)].to_series().to_list()
        else:
            values = list(map(tuple, words.tolist()))
        with self._lock:
            known = self._codes.setdefault(pl.String if is_textual(dtype) else dtype, {})
            if len(known) > MOST_REMEMBERED:
                known.clear()
            if new_ids := [number for number, value in enumerate(values) if value not in known]:
                new_codes = encode(firsts[new_ids]).tolist()
                known.update(zip([values[number] for number in new_ids], new_codes, strict=True))
            return [known[value] for value in values]
