"""Numbers written as text: decimal commas, thousands separators and marks for missing values.

Most functions here take *tidy* text, which is what `tidy` returns.
"""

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
_INFINITY = "^[+-]?(?i:inf|infinity)$"
_SPACES = " \u00a0\u202f\u2009'’"  # These group digits beside either decimal mark.
_GROUP_SEPARATOR = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}  # By the decimal mark.


def _number_pattern(decimal: str) -> str:
    """Build the pattern of a number with a decimal mark, and perhaps with groups of three digits."""
    whole_parts = ["[0-9]+", f"[1-9][0-9]{{0,2}}({_GROUP_SEPARATOR[decimal]}[0-9]{{3}})+"]
    if decimal == ".":
        whole_parts.append("[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}")  # Lakhs, as in 12,34,567.
    whole = "|".join(whole_parts)
    return f"^[+-]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?$"


_NUMBER_WITH = {".": _number_pattern("."), ",": _number_pattern(",")}  # By the decimal mark.
_ANY_NUMBER = "|".join([*_NUMBER_WITH.values(), _INFINITY])


def tidy(values: pl.Series) -> pl.Series:
    """Return values as text without padding or a typographic minus, and with a null where one is missing."""
    text = narrowed(values.cast(pl.String)).str.strip_chars().str.replace("−", "-", literal=True)
    return pl.select(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text)).to_series()


def looks_numeric(values: pl.Series) -> pl.Series:
    """Tell for each tidy text whether it is a number with either decimal mark."""
    return values.str.contains(_ANY_NUMBER)


def is_withheld(values: pl.Series) -> pl.Series:
    """Tell for each tidy text whether it is a mark that publishers put in place of a count."""
    return values.str.contains(_WITHHELD).fill_null(False)


def is_marked(values: pl.Series) -> pl.Series:
    """Tell for each tidy text whether it is a number with a point or a comma in it."""
    return (values.str.contains("[.,]") & looks_numeric(values)).fill_null(False)


def could_group_by_comma(values: pl.Series) -> pl.Series:
    """Tell for each tidy text whether it is a number whose commas could part groups of digits, as in 1,200."""
    return values.str.contains(",", literal=True) & values.str.contains(_NUMBER_WITH["."])


def is_whole(values: pl.Series) -> bool:
    """Tell whether a column has no fraction, as far as a cast can show."""
    floats = values.cast(pl.String).cast(pl.Float64, strict=False).fill_nan(None)
    return bool((floats % 1 == 0).all())


def among(marks: Sequence[str]) -> list[float]:
    """Return the numbers among some marks for a missing value."""
    return pl.Series(marks, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list()


def plainly(text: pl.Series, decimal: Callable[[], str | None]) -> pl.Series | None:
    """Return text as floats if a cast is all that it needs, and otherwise None.

    The `decimal` mark is asked for only if a value has a point.
    """
    parsed = text.cast(pl.Float64, strict=False)
    if parsed.null_count() > text.null_count():
        return None
    # The first values usually show a point, if there is any, which saves a search of them all.
    has_point = text.head(64).str.contains(".", literal=True).any() or text.str.contains(".", literal=True).any()
    if has_point and decimal() != ".":
        return None
    return parsed


def without_grouping(values: pl.Series, decimal: str) -> pl.Series:
    """Write tidy text as numbers with a decimal point and no groups, and as null where it is none with that mark."""
    plain = values.str.replace_all(_GROUP_SEPARATOR[decimal], "").str.replace(",", ".")
    is_number = values.str.contains(f"{_NUMBER_WITH[decimal]}|{_INFINITY}")
    return pl.select(pl.when(is_number).then(plain)).to_series()


def unambiguous_without_grouping(values: pl.Series) -> pl.Series:
    """Do as `without_grouping` does, with the one decimal mark that each value fits. One that fits both is null."""
    with_point = without_grouping(values, ".")
    with_comma = without_grouping(values, ",")
    fits_both = with_point.is_not_null() & with_comma.is_not_null()
    return with_point.fill_null(with_comma).set(fits_both, None)


def shown_decimal(values: pl.Series) -> str | None:
    """Return the decimal mark of the first value that can be read in one way only, if there is one."""
    if not is_textual(values.dtype):
        return None
    text = values.cast(pl.String)
    marked = tidy(text.filter(text.str.contains("[.,．，]")))
    fits_point = marked.str.contains(_NUMBER_WITH["."])
    fits_comma = marked.str.contains(_NUMBER_WITH[","])
    shows_point = fits_point.filter(fits_point != fits_comma)
    if shows_point.is_empty():
        return None
    return "." if shows_point[0] else ","
