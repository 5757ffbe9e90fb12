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
    """The places of the wanted fields in some lines, and how the splitting ended."""

    text: Bytes
    bounds: Ids  # [record, wanted column, start or end]
    status: int  # `splitting.FINE`, or the fault that stopped the splitting.
    position: int  # The offset at which it stopped.
    last_width: int  # The number of fields in the last record that it saw.
    greatest_width: int  # The number of fields in the widest record.

    @property
    def records(self) -> int:
        """The number of records that were split."""
        return len(self.bounds)

    def texts(self, columns: int) -> pl.Series:
        """Return the first few wanted columns as text, end to end. An empty field is null."""
        views = empty((columns, self.records, 2), np.int64)
        letters = empty(len(self.text) + STOP_WINDOW, np.uint8)
        letters_used, blanks = splitting.make_views(self.text, self.bounds, views, letters)
        is_filled = None
        if blanks:
            is_filled = views[..., 0].ravel() != 0
        return text_column("", views, copied(letters[:letters_used]), is_filled)

    def whole_numbers(self, columns: int) -> pl.Series | None:
        """Return the last few wanted columns end to end, or None unless they hold only short whole numbers."""
        numbers = empty((columns, self.records), np.int32)
        if not splitting.parse_whole_numbers(self.text, self.bounds, numbers):
            return None
        return pl.Series(numbers.ravel())


def split_fields(
    lines: bytes,
    separator: str,
    wanted: Sequence[int] = (),
    *,
    width: int = 0,
    header: bytes = b"",
    most_records: int = 0,
) -> Fields:
    """Split whole lines into records, and note where the fields at the `wanted` positions lie in each.

    A record must have `width` fields, and a line that repeats the `header` is skipped. A `width` or `most_records` of 0
    sets no bound.
    """
    text = _padded(lines)
    column_of_field = np.full(max(wanted, default=-1) + 1, -1, np.int32)  # -1 for a field that is not wanted.
    column_of_field[list(wanted)] = np.arange(len(wanted))
    records_that_fit = len(text) // max(width, 1) + 1  # Every field takes at least the byte that ends it.
    room = min(most_records or splitting.count_lines(text), records_that_fit)
    bounds = empty((room, len(wanted), 2), np.int32)
    report = np.zeros(5, np.int64)
    header_bytes = np.frombuffer(header, np.uint8)
    splitting.split_records(text, ord(separator), width, header_bytes, column_of_field, bounds, report)
    status, position, records, last_width, greatest_width = report.tolist()
    return Fields(text, bounds[:records], status, position, last_width, greatest_width)


def _padded(lines: bytes) -> Bytes:
    """Copy lines as the kernels need them: ending in a newline, and with readable bytes after that."""
    length = len(lines) if lines.endswith(b"\n") else len(lines) + 1
    text = empty(len(lines) + 1 + STOP_WINDOW, np.uint8)[:length]
    text[: len(lines)] = np.frombuffer(lines, np.uint8)
    text[-1] = splitting.NEWLINE
    return text
