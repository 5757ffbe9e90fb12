"""The fields of a block of delimited text, as columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels import splitting
from fastscore.kernels.jit import Bytes, Ids
from fastscore.kernels.lanes import STOP_WINDOW
from fastscore.runtime.allocation import copied, empty
from fastscore.runtime.frames import text_column


class Fields(NamedTuple):
    """What `split_records` found."""

    text: Bytes
    bounds: Ids  # [record, column, 2]
    status: int
    position: int  # Where it stopped.
    fields: int  # Of the last record that it saw.
    most_fields: int

    def texts(self, columns: int) -> pl.Series:
        """The first few columns, end to end. An empty field is null."""
        views = empty((columns, len(self.bounds), 2), np.int64)
        letters = empty(len(self.text) + STOP_WINDOW, np.uint8)
        used, blanks = splitting.make_views(self.text, self.bounds, views, letters)
        return text_column("", views, copied(letters[:used]), views[..., 0].ravel() != 0 if blanks else None)

    def whole_numbers(self, columns: int) -> pl.Series | None:
        """The last few columns, end to end, if they hold nothing else."""
        numbers = empty((columns, len(self.bounds)), np.int32)
        return pl.Series(numbers.ravel()) if splitting.parse_whole_numbers(self.text, self.bounds, numbers) else None


def split_fields(
    lines: bytes, separator: str, wanted: Sequence[int] = (), width: int = 0, header: bytes = b"", most: int = 0
) -> Fields:
    """Split whole lines, or the first `most` records, and note where the `wanted` fields of each lie."""
    text = empty(len(lines) + 1 + STOP_WINDOW, np.uint8)[: len(lines) + (not lines.endswith(b"\n"))]
    text[: len(lines)], text[-1] = np.frombuffer(lines, np.uint8), splitting.NEWLINE
    places, report = np.full(max(wanted, default=-1) + 1, -1, np.int32), np.zeros(5, np.int64)
    places[list(wanted)] = np.arange(len(wanted))
    room = min(most or splitting.count_lines(text), len(text) // max(width, 1) + 1)
    bounds = empty((room, len(wanted), 2), np.int32)
    splitting.split_records(text, ord(separator), width, np.frombuffer(header, np.uint8), places, bounds, report)
    status, position, records, fields, most_fields = report.tolist()
    return Fields(text, bounds[:records], status, position, fields, most_fields)
