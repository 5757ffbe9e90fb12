"""Choosing one spelling for a key, from the start of each table that has it."""

import polars as pl

from fastscore.tables import dates
from fastscore.tables.keys import Spelling, as_text, is_moment, is_small_integer, plain_text

# Ways to write the same meanings, in the same order.
_BOOLEANS = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0")]
_FULL_MONTHS = tuple(dates.MONTH_NAMES.split())
_MONTHS = [
    _FULL_MONTHS,
    *(tuple(name[:3] + end for name in _FULL_MONTHS) for end in ("", ".")),
    tuple(name[: 4 if name == "september" else 3] for name in _FULL_MONTHS),
    *(tuple(str(number).zfill(digits) for number in range(1, 13)) for digits in (1, 2)),
]


def _distinct_text(sample: pl.Series) -> pl.Series:
    is_plain = sample.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum, pl.Boolean) or sample.dtype.is_numeric()
    return plain_text(as_text(sample.unique())).drop_nulls() if is_plain else pl.Series(dtype=pl.String)


def _synonyms(texts: list[pl.Series]) -> dict[str, str]:
    """If the tables write booleans or months in different ways: from every way, in lower case, to the truth's."""
    for ways in (_BOOLEANS, _MONTHS) if all(0 < len(text) <= 12 for text in texts) else ():
        cased = [tuple(map(case, way)) for way in ways for case in (str.lower, str.title, str.upper)]
        fitting = [[way for way in cased if set(text) <= set(way)] for text in texts]
        has_words = any(not value.isdigit() for text in texts for value in text)
        if all(fitting) and has_words and not set(fitting[0]) & set(fitting[-1]):
            return {word: own for way in ways for word, own in zip(way, fitting[0][0], strict=True)}
    return {}


def _may_have_exponents(text: pl.Series) -> bool:
    """Whether all the values are whole numbers, and stay apart if 2e3 is read as one."""
    return (
        text.str.contains(r"^[0-9]+([eE][0-9]+)?$").all()
        and plain_text(text, exponents=True).n_unique() == text.n_unique()
    )


def _are_spelt_apart(texts: list[pl.Series]) -> bool:
    """Whether the tables' values have no pattern of digits and words in common, as 2023Q1 and Q1 2023 have not."""
    shapes = [
        set(text.str.replace_all("[0-9]", "9").str.replace_all("[a-z]", "a").str.replace_all("[A-Z]", "A"))
        for text in texts
    ]
    return len(shapes) > 1 and not shapes[0] & shapes[1]


def _survey(sample: pl.Series, *, expected: bool, date_format: str | None) -> tuple[bool, bool]:
    """Whether a column's first values are mostly dates, and whether they know their zone."""
    if is_moment(sample.dtype):
        return True, bool(getattr(sample.dtype, "time_zone", None))
    if sample.dtype not in (pl.String, pl.Categorical, pl.Enum) and not (
        sample.dtype.is_integer() and (expected or date_format)
    ):
        return False, False
    text = plain_text(as_text(sample.unique())).drop_nulls()
    readings = (
        dates.parse(text, expected=expected, pattern=date_format, day_first=order)
        for order in (lambda: True, lambda: False)
    )
    for clock, offset in readings:
        if 2 * clock.null_count() < len(text):
            return True, offset.null_count() < len(offset)
    return False, False


def agree_on_spelling(
    samples: list[pl.Series], *, is_time: bool, unit: str | None, date_format: str | None
) -> Spelling:
    """Choose a key's spelling from the start of each table that has it."""
    if not is_time and date_format and not date_format.replace("%", "").strip("YymdHMSj"):
        date_format = None  # A pattern of bare digits would turn identifiers into dates.
    are_integers = all(sample.dtype.is_integer() for sample in samples)
    texts = [] if are_integers else [_distinct_text(sample) for sample in samples]
    is_expected = bool(unit) or "%V" in (date_format or "")
    surveys = [_survey(sample, expected=is_expected, date_format=date_format) for sample in samples]
    if is_time and not is_expected and _are_spelt_apart(texts):
        periods = [_survey(sample, expected=True, date_format=date_format) for sample in samples]
        surveys = periods if all(is_dates for is_dates, _ in periods) else surveys
    synonyms = _synonyms(texts) if texts else {}
    if not synonyms and any(sample.dtype == pl.Boolean for sample in samples):
        synonyms = {word: word for word in ("true", "false")}
    has_dates = any(is_dates for is_dates, _ in surveys)
    unit = unit if has_dates else None
    by_day = unit not in (None, "hour")
    dtype: pl.DataType = pl.String()
    if not has_dates and all(is_small_integer(sample.dtype) for sample in samples):
        dtype = pl.Int32() if all(sample.dtype == pl.Int32 for sample in samples) else pl.Int64()
    elif all(sample.dtype == pl.Date or (by_day and is_moment(sample.dtype)) for sample in samples):
        dtype = pl.Date()
    return Spelling(
        dtype,
        reads_dates=is_time or has_dates,
        expects_dates=has_dates,
        unit=unit,
        in_utc=not by_day and all(zoned for _, zoned in surveys),
        synonyms=tuple(synonyms.items()),
        exponents=bool(texts)
        and all(map(_may_have_exponents, texts))
        and any(text.str.contains("^[0-9]+$").any() for text in texts),
        date_format=date_format,
    )
