"""The type that a key is stored as, which follows from its values and not from the file format."""

from enum import Flag, auto

import polars as pl

from fastscore.tables.columns.text import NUMBER, as_text, iso_text, plain_text

_TIMESTAMP = "%Y-%m-%d %H:%M:%S%.f"
FIRST_LOOK = 64  # Most text shows in its first few values that it is nothing else.


class KeyTypes(Flag):
    """The types that hold every value seen, beside text. Findings combine with `&`."""

    INTEGER = auto()
    FLOAT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    ANY = INTEGER | FLOAT | DATE | TIMESTAMP

    @property
    def dtype(self) -> pl.DataType:
        """The narrowest of these types."""
        types = {
            KeyTypes.INTEGER: pl.Int64(),
            KeyTypes.FLOAT: pl.Float64(),
            KeyTypes.DATE: pl.Date(),
            KeyTypes.TIMESTAMP: pl.Datetime("us"),
        }
        return next((dtype for key_type, dtype in types.items() if key_type in self), pl.String())


def possible_types(keys: pl.Series, known: KeyTypes = KeyTypes.ANY) -> KeyTypes:
    """Narrow `known` by some canonical keys. A type fits if each value comes back from it unchanged."""
    if keys.dtype != pl.String:
        return known & (KeyTypes.DATE if keys.dtype == pl.Date else KeyTypes.INTEGER)
    text = keys.drop_nulls()
    if len(text) > FIRST_LOOK:
        known = possible_types(text.head(FIRST_LOOK), known)
    if text.is_empty() or not known:
        return known
    if known & (KeyTypes.INTEGER | KeyTypes.FLOAT) and text.str.contains(NUMBER).all():
        is_short = (text.str.len_bytes() <= 15) & ~text.str.contains(r"\..*0$")  # The code 1.10 is no float.
        fitting = KeyTypes.FLOAT if _survives(text.filter(~is_short), pl.Float64()) else KeyTypes(0)
        if not text.cast(pl.Int64, strict=False).has_nulls():
            fitting |= KeyTypes.INTEGER
        return known & fitting
    if known & KeyTypes.TIMESTAMP and _survives(text, pl.Datetime("us")):
        has_times_of_day = (text.str.len_bytes() > 10).any()
        return known & (KeyTypes.TIMESTAMP if has_times_of_day else KeyTypes.TIMESTAMP | KeyTypes.DATE)
    return KeyTypes(0)


def _survives(text: pl.Series, dtype: pl.DataType) -> bool:
    return text.is_empty() or canonical_text(stored(text, dtype)).equals(text)


def stored(keys: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Convert canonical keys to a type that fits them."""
    if keys.dtype == dtype:
        return keys
    if dtype.is_temporal():
        full = (keys + " 00:00:00").zip_with(keys.str.len_bytes() == 10, keys)
        return full.str.to_datetime(_TIMESTAMP, time_unit="us", strict=False).cast(dtype).alias(keys.name)
    return keys.cast(dtype, strict=False)


def canonical_text(keys: pl.Series) -> pl.Series:
    """Convert stored keys back to their canonical text."""
    if keys.dtype == pl.String:
        return keys
    return (iso_text(keys) if keys.dtype == pl.Datetime else plain_text(as_text(keys))).alias(keys.name)
