"""The options of `values` itself: what is compared, what counts as close, and what else is measured."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fastscore.core.errors import InputError, did_you_mean, quoted
from fastscore.core.settings import Section, option
from fastscore.core.validation import listed, names, number, repeated, whole_number

FUNCTIONS = ("count", "distinct", "sum", "mean", "median")
_CALL = re.compile(r"(?P<function>[A-Za-z][\w.]*)\((?P<column>.*)\)")
_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(\.[0-9]+)?)")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")
_COMMA_IN_A_NUMBER = re.compile(r"[0-9],[0-9][^,=]*(,|$)")
_STARTS_AS_A_NUMBER = re.compile(r"[+-]?\.?[0-9][0-9.,eE+-]*\s*%?")


class Value(NamedTuple):
    """A column of the release, and how the truth gives it."""

    name: str
    column: str  # That of the truth. It is empty for `count()`.
    function: str | None = None  # Of each cell's records: count, distinct, sum, mean or percentile.
    share: float = 0.0  # A percentile's, from 0 to 1.

    @property
    def is_zero_without_records(self) -> bool:
        """Whether a cell that has no true record has a true value all the same."""
        return self.function in ("count", "distinct", "sum")


class Tolerance(NamedTuple):
    """What counts as close: an amount, a percent of the true value's size, or a column of promised margins."""

    amount: float = 0.0
    is_percent: bool = False
    column: str | None = None

    def __str__(self) -> str:
        if self.column is not None:
            return f"the margin in {self.column}"
        return f"{self.amount:,.15g}%" if self.is_percent else f"±{self.amount:,.15g}"


@dataclass(frozen=True)
class ValuesDesign(Section):
    """What `values` is told, beside how to read."""

    value: tuple[str, ...] = option(
        (),
        list[str],
        "NAME[=TRUTH]",
        "A column of the release, and the truth's column or function, as in p50=median(earnings). Repeatable.",
    )
    tolerance: tuple[str, ...] = option(
        (), list[str], "[NAME=]X", "What counts as close: 10, 5%, or the release's column of margins. Repeatable."
    )
    breakdown: tuple[str, ...] = option(
        (), list[str], "COL", "Also give the errors by a prefix, a cut or a looked-up column. Repeatable."
    )
    top: int | None = option(None, int, "N", "Also compare the N largest categories in each map and time segment.")
    nest: tuple[int, ...] = option(
        (), str, "LENGTHS", "The lengths of the map codes that nest by prefix, as in 2,5,11."
    )

    def __post_init__(self) -> None:
        for text in map(str, () if isinstance(self.tolerance, Mapping) else repeated(self.tolerance)):
            if _COMMA_IN_A_NUMBER.search(text):
                raise InputError(f"--tolerance {quoted(text)} has a comma in a number. Write it as in 1000 or 0.5.")
        self._store(
            value=_as_texts(self.value),
            tolerance=_as_texts(self.tolerance),
            breakdown=tuple(dict.fromkeys(name for given in repeated(self.breakdown) for name in names(given))),
            top=None if self.top is None else whole_number("top", self.top, high=10**7),
            nest=tuple(sorted({whole_number("nest", length, high=1000) for length in listed(self.nest)})),
        )
        if len(self.nest) == 1:
            raise InputError("--nest needs the lengths of at least two levels of codes, as in 2,5,11.")
        if len({value.function is None for value in self.values}) > 1:
            raise InputError(
                "One --value has a function, so the truth's lines are records, and every other needs one too, as in "
                "average=mean(earnings)."
            )
        _ = self.tolerances  # Reading them checks them.

    @property
    def values(self) -> list[Value]:
        """The values that were named."""
        by_name: dict[str, Value] = {}
        for value in map(_parse_value, self.value):
            if by_name.setdefault(value.name, value) != value:
                raise InputError(f"--value has two meanings for {quoted(value.name)}. Keep one of them.")
        return list(by_name.values())

    @property
    def tolerances(self) -> dict[str, Tolerance]:
        """The tolerances by the names of their values. That of all other values has no name."""
        by_name: dict[str, Tolerance] = {}
        for text in self.tolerance:
            name, _, limit = map(str.strip, text.rpartition("="))
            tolerance = _parse_tolerance(limit)
            if by_name.setdefault(name, tolerance) != tolerance:
                subject = quoted(name) if name else "all values"
                raise InputError(f"--tolerance is given twice for {subject}. Give each value one, as in NAME=0.5.")
        return by_name

    def tolerance_of(self, name: str) -> Tolerance | None:
        """Return a value's tolerance, if it has one."""
        by_folded_name = {given.casefold(): tolerance for given, tolerance in self.tolerances.items()}
        return by_folded_name.get(name.casefold(), by_folded_name.get(""))


def _as_texts(given: object) -> tuple[str, ...]:
    """Return each of a flag's values as one text, whether they came in a list, in a mapping or with commas."""
    if isinstance(given, Mapping):
        return tuple(str(name) if meaning is None else f"{name}={meaning}" for name, meaning in given.items())
    return tuple(part.strip() for text in repeated(given) for part in _COMMA_OUTSIDE_BRACKETS.split(str(text)))


def _parse_value(text: str) -> Value:
    name, has_meaning, meaning = map(str.strip, text.partition("="))
    if not name or (has_meaning and not meaning):
        raise InputError(f"--value must be NAME, NAME=COLUMN or NAME=FUNCTION(COLUMN), not {quoted(text)}.")
    call = _CALL.fullmatch(meaning)
    if call is None:
        return Value(name, meaning or name)
    function, column = call["function"].lower(), call["column"].strip()
    percentile = _PERCENTILE.fullmatch("p50" if function == "median" else function)
    if function not in FUNCTIONS and not percentile:
        raise InputError(
            f"--value {quoted(text)} has the unknown function {quoted(call['function'])}. Use count(), distinct, sum, "
            f"mean, median, or a percentile such as p25.{did_you_mean(function, FUNCTIONS)}"
        )
    if function == "count":
        if column not in ("", "*"):
            raise InputError(f"--value {quoted(text)} counts records, and so takes no column: write count().")
        return Value(name, "", function)
    if not column:
        raise InputError(f"--value {quoted(text)} needs a column of the truth, as in {function}(earnings).")
    return (
        Value(name, column, "percentile", float(percentile[1]) / 100) if percentile else Value(name, column, function)
    )


def _parse_tolerance(text: str) -> Tolerance:
    if text and not _STARTS_AS_A_NUMBER.fullmatch(text):
        return Tolerance(column=text)
    return Tolerance(number("tolerance", text.removesuffix("%")), is_percent=text.endswith("%"))
