"""Canonical text, in which values meet by meaning.

It is unpadded, has 1.0 as 1 and dates in ISO form, and is null for a blank. These steps need to know nothing of the
rest of the column, or are told it.
"""

import struct
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import polars as pl

from fastscore.kernels.texts import find_among, find_unusual
from fastscore.runtime.allocation import empty
from fastscore.runtime.buffers import Chunks, frame_addresses
from fastscore.runtime.frames import indices

NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_BARE_EXPONENT = r"^[0-9]+[eE][0-9]{1,2}$"
PADDED_FRACTION = r"^-?(0|[1-9][0-9]*)\.[0-9]+0$"
# With a sign or a point, as R's 1e+05 and Spark's 1.0E7 have: 2E3 may well be an identifier.
_SCIENTIFIC = r"^-?[0-9](\.[0-9]+[eE][+-]?|[eE][+-])[0-9]{1,3}$"
_ODD_SPACES = r"\u00a0\u2007\u202f"
_FULL_WIDTH = r"\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"  # Digits and letters.
# Text that `plain_text` may change: padded, empty, a number that is not whole, or with odd forms of characters.
_NEEDS_WORK = rf"^\s|\s$|^$|^-?[0-9]+[.,eE]|^-0$|[\u0300-\u036f{_ODD_SPACES}{_FULL_WIDTH}]"
# From each full-width character to its ASCII one.
_NARROW_FORMS = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)} | {"\u3000": " "}


def is_small_integer(dtype: pl.DataType) -> bool:
    """Tell whether Int64 holds every value of a type."""
    return dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128)


def is_moment(dtype: pl.DataType) -> bool:
    """Tell whether a type is that of dates or of timestamps."""
    return dtype == pl.Date or isinstance(dtype, pl.Datetime)


def is_textual(dtype: pl.DataType) -> bool:
    """Tell whether a type stores text."""
    return dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)


def is_opaque(dtype: pl.DataType) -> bool:
    """Tell whether a type holds lists or objects, which have no text."""
    return dtype.is_nested() or dtype == pl.Object


def as_text(values: pl.Series) -> pl.Series:
    """Cast values of any plain type to text. NaN becomes a blank."""
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    if values.dtype.is_float():
        values = values.fill_nan(None)
    return values.cast(pl.String)


def iso_text(clock: pl.Series) -> pl.Series:
    """Write timestamps in ISO form. Midnight is written as the date alone."""
    return clock.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")


def is_plain(text: pl.Series) -> bool:
    """Tell whether `plain_text` would surely leave some text as it is. This is far quicker than trying it."""
    if text.is_empty():
        return True
    positions = empty(len(text), np.int32)
    with frame_addresses(text.to_frame()) as addresses:
        unusual_count = find_unusual(addresses[0], positions)
    if not unusual_count:
        return True
    unusual = text.gather(indices(positions[:unusual_count]))
    return not unusual.str.contains(_NEEDS_WORK).any()


class ShortTexts:
    """Some texts of up to twelve bytes, to be looked for. That takes far less than Polars does to start a query."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        views = b"".join(struct.pack("<i12s", len(text.encode()), text.encode()) for text in texts)
        self._views = np.frombuffer(views, np.int64).reshape(-1, 2)

    def first_in(self, text: pl.Series) -> str | None:
        """Return the first value of a column that is one of them."""
        with Chunks(text) as chunks:
            for chunk in chunks:
                if (position := find_among(chunk[0], self._views)) >= 0:
                    return self._texts[position]
        return None


def narrowed(text: pl.Series) -> pl.Series:
    """Write each value that has full-width letters or digits in the ordinary characters."""
    is_wide = text.str.contains(f"[{_FULL_WIDTH}]").fill_null(False)
    return text.str.replace_many(_NARROW_FORMS).zip_with(is_wide, text) if is_wide.any() else text


def tidied(text: pl.Series) -> pl.Series:
    """Return text without padding, with one form for each letter and space, and with a null where it is empty."""
    value = pl.lit(narrowed(text)).str.strip_chars().str.normalize("NFC").str.replace_all(f"[{_ODD_SPACES}]", " ")
    return pl.select(pl.when(value != "").then(value)).to_series()


def never() -> bool:
    """Answer no. This stands in for a question about a column, where there is no column to ask."""
    return False


def shortest_numbers(
    text: pl.Series, keeps_zeros: Callable[[], bool] = never, reads_exponents: Callable[[], bool] = never
) -> pl.Series:
    """Write each number among tidied text in its shortest form without an exponent.

    `keeps_zeros` is asked only if a value such as 1.10 turns up, and `reads_exponents` only if one such as 2e3 does.
    """
    text = _without_exponents(text, reads_exponents)
    is_number = text.str.contains(NUMBER)
    is_padded = text.str.contains(PADDED_FRACTION)
    if is_padded.any() and keeps_zeros():
        is_number &= ~is_padded
    shortest = pl.lit(text).str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}").str.replace("^-0$", "0")
    return pl.select(pl.when(is_number).then(shortest).otherwise(pl.lit(text))).to_series()


def _without_exponents(text: pl.Series, reads_exponents: Callable[[], bool]) -> pl.Series:
    """Write out the digits of numbers such as 1e+05."""
    is_scientific = text.str.contains(_SCIENTIFIC)
    has_bare_exponent = text.str.contains(_BARE_EXPONENT)
    if has_bare_exponent.any() and reads_exponents():
        is_scientific |= has_bare_exponent
    positions = is_scientific.arg_true()
    if positions.is_empty():
        return text
    written_out = [f"{Decimal(number):f}" for number in text.gather(positions)]
    return text.clone().scatter(positions, written_out)


def plain_text(text: pl.Series, *, keeps_zeros: bool = False) -> pl.Series:
    """Return text without padding, and with each number in its shortest form."""
    if is_plain(text):
        return text
    return shortest_numbers(tidied(text), lambda: keeps_zeros)
