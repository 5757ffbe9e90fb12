"""The type that a key is stored as, which follows from its values and not from the file format."""

from enum import Flag, auto

import polars as pl

from fastscore.tables.keys import NUMBER, as_text, iso_text, plain_text

_TIMESTAMP = "%Y-%m-%d %H:%M:%S%.f"
FIRST_LOOK = 64  # Most text shows in its first few values that it is nothing else.


class Fits(Flag):
    """The types that hold every value seen, beside text. Findings combine with `&`."""

    INTEGER = auto()
    FLOAT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    ANY = INTEGER | FLOAT | DATE | TIMESTAMP

    @property
    def dtype(self) -> pl.DataType:
        """The narrowest of them."""
        types = {
            Fits.INTEGER: pl.Int64(),
            Fits.FLOAT: pl.Float64(),
            Fits.DATE: pl.Date(),
            Fits.TIMESTAMP: pl.Datetime("us"),
        }
        return next((dtype for kind, dtype in types.items() if kind in self), pl.String())


def fits_of(keys: pl.Series, known: Fits = Fits.ANY) -> Fits:
    """Narrow `known` by some canonical keys. A type fits if each value comes back from it unchanged."""
    if keys.dtype != pl.String:
        return known & (Fits.DATE if keys.dtype == pl.Date else Fits.INTEGER)
    text = keys.drop_nulls()
    if len(text) > FIRST_LOOK:
        known = fits_of(text.head(FIRST_LOOK), known)
    if text.is_empty() or not known:
        return known
    if known & (Fits.INTEGER | Fits.FLOAT) and text.str.contains(NUMBER).all():
        is_short = text.str.len_bytes() <= 15
        fits = Fits.FLOAT if _survives(text.filter(~is_short), pl.Float64()) else Fits(0)
        return known & (fits if text.cast(pl.Int64, strict=False).has_nulls() else fits | Fits.INTEGER)
    if known & Fits.TIMESTAMP and _survives(text, pl.Datetime("us")):
        return known & (Fits.TIMESTAMP if (text.str.len_bytes() > 10).any() else Fits.TIMESTAMP | Fits.DATE)
    return Fits(0)


def _survives(text: pl.Series, dtype: pl.DataType) -> bool:
    return text.is_empty() or canonical_text(stored(text, dtype)).equals(text)


def stored(keys: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Canonical keys in a type that fits them."""
    if keys.dtype == dtype:
        return keys
    if dtype.is_temporal():
        full = (keys + " 00:00:00").zip_with(keys.str.len_bytes() == 10, keys)
        return full.str.to_datetime(_TIMESTAMP, time_unit="us", strict=False).cast(dtype).alias(keys.name)
    return keys.cast(dtype, strict=False)


def canonical_text(keys: pl.Series) -> pl.Series:
    """The inverse of `stored`."""
    return (iso_text(keys) if keys.dtype == pl.Datetime else plain_text(as_text(keys))).alias(keys.name)
