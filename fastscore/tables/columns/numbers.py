"""Numbers written as text: decimal commas, thousands separators and marks for missing values."""

from collections.abc import Callable, Sequence

import polars as pl

from fastscore.tables.columns.text import is_textual, narrowed

MISSING = ["", "na", "n/a", "nan", "null"]
AMBIGUOUS = "is ambiguous: its mark may be a decimal one, or group thousands. Set --decimal"
OTHER_MARK = "has another decimal mark than the rest. Mend it, or set --decimal"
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
    text = narrowed(values.cast(pl.String)).str.strip_chars().str.replace("−", "-", literal=True)
    return pl.select(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text)).to_series()


def looks_numeric(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value is a number with either decimal mark."""
    return values.str.contains(f"{_pattern('.')}|{_pattern(',')}|^[+-]?(?i:inf|infinity)$")


def is_withheld(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value is a mark that publishers put in place of a count."""
    return values.str.contains(_WITHHELD).fill_null(False)


def is_whole(values: pl.Series) -> bool:
    """Whether a column has no fraction, as far as a cast can tell."""
    return bool((values.cast(pl.String).cast(pl.Float64, strict=False).fill_nan(None) % 1 == 0).all())


def could_group_by_comma(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value's commas stand before exactly three digits."""
    return values.str.contains(",", literal=True) & values.str.contains(_pattern("."))


def among(marks: Sequence[str]) -> list[float]:
    """The numbers among some marks for a missing value."""
    return pl.Series(marks, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list()


def plainly(text: pl.Series, decimal: Callable[[], str | None]) -> pl.Series | None:
    """Text as floats, if a cast is all that it needs. The `decimal` mark is asked for only if a value has a point."""
    parsed = text.cast(pl.Float64, strict=False)
    if parsed.null_count() > text.null_count():
        return None
    has_point = text.head(64).str.contains(".", literal=True).any() or text.str.contains(".", literal=True).any()
    return None if has_point and decimal() != "." else parsed


def is_marked(values: pl.Series) -> pl.Series:
    """For tidy text: whether each value is a number with a point or a comma in it."""
    return (values.str.contains("[.,]") & looks_numeric(values)).fill_null(False)


def without_grouping(values: pl.Series, decimal: str) -> pl.Series:
    """Tidy text as numbers with a decimal point and no groups, and null where it is no number with that mark."""
    plain = values.str.replace_all(f"[{',' if decimal == '.' else '.'}{_SPACES}]", "").str.replace(",", ".")
    is_number = values.str.contains(_pattern(decimal) + "|^[+-]?(?i:inf|infinity)$")
    return pl.select(pl.when(is_number).then(plain)).to_series()


def by_own_mark(values: pl.Series) -> pl.Series:
    """As `without_grouping`, for the values that can be read in one way only."""
    with_point, with_comma = (without_grouping(values, decimal) for decimal in ".,")
    return with_point.fill_null(with_comma).set(with_point.is_not_null() & with_comma.is_not_null(), None)


def shown_decimal(values: pl.Series) -> str | None:
    """The decimal mark of the first value that can be read in one way only."""
    if not is_textual(values.dtype):
        return None
    text = values.cast(pl.String)
    marked = tidy(text.filter(text.str.contains("[.,．，]")))
    with_point, with_comma = marked.str.contains(_pattern(".")), marked.str.contains(_pattern(","))
    telling = with_point.filter(with_point != with_comma)
    return None if telling.is_empty() else "." if telling[0] else ","
