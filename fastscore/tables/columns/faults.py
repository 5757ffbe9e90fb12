"""Values that cannot be used, and the way from such a value back to its line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.tables.columns.text import is_opaque
from fastscore.tables.source import Locate


class BadValueError(InputError):
    """A fault in a column. Until `placing` has given it a line, `row` is its position among the values in hand."""

    def __init__(self, place: str, column: str, cause: str, row: int | None = None) -> None:
        super().__init__(place, column, cause, row)
        self.place = place
        self.column = column
        self.cause = cause
        self.row = row

    @property
    def _message(self) -> str:
        return f"In {self.place}, column {quoted(self.column)}: {self.cause}."


class MixedTypesError(BadValueError):
    """A later file's keys do not fit the type that the first file's have."""


@contextmanager
def placing(locate: Locate) -> Iterator[None]:
    """Give a bad value among the rows of a piece its file and its line."""
    try:
        yield
    except BadValueError as fault:
        if fault.row is None:
            raise
        raise type(fault)(locate(fault.row), fault.column, fault.cause) from None


def convert_distinct(frame: pl.DataFrame, convert: Callable[[pl.DataFrame], pl.DataFrame]) -> Factorized:
    """Number a frame's lines, and convert each distinct one once. Two numbers may end with equal labels."""
    if any(map(is_opaque, frame.dtypes)):  # Such values cannot be numbered, and `convert` says which column has them.
        return Factorized(np.arange(frame.height, dtype=np.int32), convert(frame))
    ids, distinct = factorize(frame)
    try:
        return Factorized(ids, convert(distinct))
    except BadValueError as fault:
        if fault.row is not None:  # It counts distinct lines, so point it at the first line with that value.
            fault.row = int((ids == fault.row).argmax())
        raise
