"""The order of a column's levels: the one in which people would list them, and the one in time that `--order` means."""

import calendar
import math
import re

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats
from fastscore.tables.columns import amounts
from fastscore.tables.columns.cuts import range_of
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.scales import scale_of

_DIGITS = re.compile(r"([0-9]{1,18})")
_CALENDAR = (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
_PLACE_IN_CALENDAR = {name.lower(): place for names in _CALENDAR for place, name in enumerate(names) if name}
_NUMBERS, _CALENDAR_NAMES, _TEXTS, _BLANKS = range(4)  # The order of the kinds of label.


def natural_key(label: str) -> tuple[object, ...]:
    """Sort numbers and ranges by size, months and days as a calendar does, and `wave 2` before `wave 10`."""
    if not label:
        return (_BLANKS,)
    if ends := _as_number(label) or range_of(label):
        return _NUMBERS, ends, label
    if label.lower() in _PLACE_IN_CALENDAR:
        return _CALENDAR_NAMES, _PLACE_IN_CALENDAR[label.lower()], label
    parts = _DIGITS.split(label.casefold())
    return _TEXTS, [int(part) if place % 2 else part for place, part in enumerate(parts)], label


def _as_number(label: str) -> tuple[float, float] | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return None if math.isnan(number) else (number, number)


def places_in_time(column: BinnedColumn) -> Floats:
    """Return a number that rises with time for each level of the `--order` column, or NaN if it has no place.

    Lines with an amount go by that, so a numeric column's levels matter only for its blanks and marks.
    """
    if column.is_numeric:
        return np.full(column.size, np.nan)
    labels = column.labels.alias("").replace("", None)
    texts = labels.drop_nulls().to_list()
    if not _are_numbered(texts) and not all(map(range_of, texts)):
        if scale := scale_of(labels.drop_nulls()):
            return amounts.read(labels, scale).numbers
        raise InputError(
            f"--order names {quoted(column.name)}, whose values are no numbers, dates or numbered names such as "
            "wave 2. Number them in a --lookup, and name that column."
        )
    place_of_text = {text: place for place, text in enumerate(sorted(texts, key=natural_key))}
    return labels.replace_strict(place_of_text, default=None, return_dtype=pl.Float64).to_numpy()


def _are_numbered(texts: list[str]) -> bool:
    """Tell whether some texts differ only in one number, or in several of which the first is a year: 2019-Q1."""
    parts = [_DIGITS.split(text) for text in texts]
    if len({tuple(of_text[::2]) for of_text in parts}) != 1:
        return False
    numbers = [of_text[1::2] for of_text in parts]
    return all(len(of_text) == 1 or (of_text and len(of_text[0]) == 4) for of_text in numbers)
