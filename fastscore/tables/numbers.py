"""Counts written as text: decimal commas, thousands separators and marks for missing values."""

import re
import threading
from collections.abc import Callable, Iterable

import polars as pl

MISSING = ["", "na", "n/a", "nan", "null"]
_WITHHELD = (
    r"(?i)^([<≤]=? ?[0-9]+|\*+|: ?[a-z]?|\.{1,3}|…|[-–—]+|[cdnsxz]|[(\[][a-z]{1,2}[)\]]|n\.[ap]\.?|np|#n/a"
    r"|suppressed|withheld|redacted|confidential|masked|censored|not (available|applicable|published))$"
)
_SPACES = " \u00a0\u202f\u2009'’"


def _pattern(decimal: str) -> str:
    """A number with that decimal mark, and perhaps groups of three digits."""
    group = "[," + _SPACES + "]" if decimal == "." else "[." + _SPACES + "]"
    lakhs = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+{lakhs})"
    return f"^[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?$"


def tidy(values: pl.Series) -> pl.Series:
    """Without padding or a typographic minus, and null where a value is missing."""
    text = values.cast(pl.String).str.strip_chars().str.replace("−", "-", literal=True)
    return pl.select(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text)).to_series()


def looks_numeric(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value is a number with either decimal mark."""
    return values.str.contains(f"{_pattern('.')}|{_pattern(',')}|^[+-]?(?i:inf|infinity)$")


def is_withheld(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value is a mark that publishers put in place of a count."""
    return values.str.contains(_WITHHELD).fill_null(False)


def is_sentinel(number: float) -> bool:
    """Whether a number is one digit over and over, as -666666666 and 999999 are, and too odd to be a count."""
    return re.fullmatch(r"-999|-(\d)\1{3,}|9{6,}", f"{number:.15g}") is not None


def could_group_by_comma(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value's commas stand before exactly three digits."""
    return values.str.contains(",", literal=True) & values.str.contains(_pattern("."))


def parse(values: pl.Series, decimal: str) -> pl.Series:
    """Tidy text as floats, and null where it is not a number."""
    plain = values.str.replace_all(f"[{',' if decimal == '.' else '.'}{_SPACES}]", "").str.replace(",", ".")
    is_number = values.str.contains(_pattern(decimal) + "|^[+-]?(?i:inf|infinity)$")
    return pl.select(pl.when(is_number).then(plain.cast(pl.Float64, strict=False))).to_series()


def shown_decimal(values: pl.Series) -> str | None:
    """The decimal mark of the first value that can be read in one way only."""
    marked = tidy(values.filter(values.str.contains("[.,]")))
    with_point, with_comma = marked.str.contains(_pattern(".")), marked.str.contains(_pattern(","))
    telling = with_point.filter(with_point != with_comma)
    return None if telling.is_empty() else "." if telling[0] else ","


class DecimalMark:
    """One table's decimal mark. If its start does not show it, the rest is searched, once, when it matters."""

    def __init__(self, known: str | None, search: Callable[[], Iterable[str | None]]) -> None:
        self.known, self._search = known, search
        self._lock, self._searched = threading.Lock(), False

    def settle(self) -> str | None:
        """The mark, or None if every value can be read both ways."""
        with self._lock:
            if self.known is None and not self._searched:
                self.known = next(filter(None, self._search()), None)
                self._searched = True
            return self.known
