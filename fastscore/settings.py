"""Frozen, validated settings. Every field is a keyword of `score` and a flag of the same name."""

import codecs
import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import pairwise
from typing import Any, Self

from fastscore import machine
from fastscore.errors import InputError, did_you_mean, flag, quoted

Names = str | Sequence[str] | None

METRICS = ("confusion-matrix", "pie-chart")
RANK_MODES = ("flat", "scaled")
TIME_UNITS = ("year", "month", "week", "day", "hour")
MAX_BINS = 1_000_000
MAX_PENALTY = 1_000_000
MIN_MEMORY = 1_000_000


def number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """A finite number in a closed range. A Float32 keeps the decimal that it shows."""
    try:
        result = math.nan if isinstance(value, bool) else float(str(value))
    except ValueError:
        result = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (math.isfinite(result) and low <= result <= high):
        limits = f"from {low:,.15g} to {high:,.15g}" if high < math.inf else f"of at least {low:,.15g}"
        raise InputError(f"{flag(name)} must be a number {limits}, not {quoted(value)}.")
    return result


def whole_number(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """An integer in a closed range."""
    result = number(name, value, low, high)
    if not result.is_integer():
        raise InputError(f"{flag(name)} must be a whole number, not {quoted(value)}.")
    return int(value) if isinstance(value, numbers.Integral) else int(result)


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{flag(name)} must be one of {', '.join(choices)}, not {quoted(value)}.")
    return value


def switch(name: str, value: object) -> bool:
    """True or false, and not a word that merely looks like one."""
    if value not in (True, False):
        raise InputError(f"{flag(name)} must be true or false, not {quoted(value)}.")
    return bool(value)


def listed(value: object) -> tuple[Any, ...]:
    """A comma-separated text, a list or one value, as a tuple."""
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",")) if value.strip() else ()
    if isinstance(value, Iterable):
        return tuple(value)
    return () if value is None else (value,)


def names(value: object) -> tuple[str, ...]:
    """Column names. A name that holds a comma has to come in a list."""
    return tuple(str(name).strip() for name in listed(value))


def size_in_bytes(value: object) -> int:
    """'2GB', '512 MiB' or a number of bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(value).strip().lower())
    if not match:
        raise InputError(f"--memory must be a size such as 500MB or 2GB, not {quoted(value)}.")
    amount, prefix, binary = match.groups()
    size = int(float(amount) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
    if size < MIN_MEMORY:
        raise InputError(f"--memory must be at least 1MB, not {quoted(value)}.")
    return size


@dataclass(frozen=True)
class Section:
    """A group of settings that checks and normalises itself."""

    def _store(self, **values: object) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @classmethod
    def pick(cls, options: Mapping[str, Any]) -> Self:
        """Build from those of `options` that are fields here. None stands for the default."""
        return cls(**{f.name: options[f.name] for f in fields(cls) if options.get(f.name) is not None})


@dataclass(frozen=True)
class Metric(Section):
    """How one row is scored."""

    metric: str = "confusion-matrix"
    threshold: float = 0.05
    presence_penalty: float = 0.2
    bias_threshold: float = 500.0
    bias_penalty: float = 0.25
    bins: int = 10
    rank_penalty: float = 0.1
    rank_mode: str = "flat"

    def __post_init__(self) -> None:
        self._store(
            metric=choice("metric", self.metric, METRICS),
            threshold=number("threshold", self.threshold, high=1),
            presence_penalty=number("presence_penalty", self.presence_penalty, high=MAX_PENALTY),
            bias_threshold=number("bias_threshold", self.bias_threshold),
            bias_penalty=number("bias_penalty", self.bias_penalty, high=MAX_PENALTY),
            bins=whole_number("bins", self.bins, high=MAX_BINS),
            rank_penalty=number("rank_penalty", self.rank_penalty, high=MAX_PENALTY),
            rank_mode=choice("rank_mode", self.rank_mode, RANK_MODES),
        )


@dataclass(frozen=True)
class Measures(Section):
    """What is measured over the whole release."""

    trend_window: int | None = None
    trend_weight: float = 0.5
    errors: bool = False
    drop_above: float = 0.0
    size_classes: tuple[float, ...] = (0, 10, 100, 1000, 10_000, 100_000)

    def __post_init__(self) -> None:
        edges = tuple(number("size_classes", edge) for edge in listed(self.size_classes))
        if not edges or any(low >= high for low, high in pairwise(edges)):
            raise InputError("--size-classes must be rising numbers, such as 0,10,100.")
        self._store(
            trend_window=None if self.trend_window is None else whole_number("trend_window", self.trend_window, 1, 1e9),
            trend_weight=number("trend_weight", self.trend_weight, high=1),
            errors=switch("errors", self.errors),
            drop_above=number("drop_above", self.drop_above),
            size_classes=edges if edges[0] == 0 else (0.0, *edges),
        )


@dataclass(frozen=True)
class Columns(Section):
    """What the tables' columns mean."""

    map_keys: tuple[str, ...] = ()
    time_keys: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    count: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    sum_duplicates: bool = False
    time_unit: str | None = None

    def __post_init__(self) -> None:
        used: dict[str, str] = {}
        for role in ("map_keys", "time_keys", "category", "count", "by", "ignore"):
            self._store(**{role: names(getattr(self, role))})
            for name in getattr(self, role):
                if not name:
                    raise InputError(f"{flag(role)} has an empty column name.")
                if name in used:
                    raise InputError(f"Column {quoted(name)} is named twice: in {flag(used[name])} and {flag(role)}.")
                used[name] = role
        self._store(sum_duplicates=switch("sum_duplicates", self.sum_duplicates))
        if self.count and not self.category:
            raise InputError("--count is for long tables: name the column of categories with --category.")
        if self.time_unit is not None:
            choice("time_unit", self.time_unit, TIME_UNITS)
            if not self.time_keys:
                raise InputError("--time-unit needs a date or timestamp column: name it with --time.")


@dataclass(frozen=True)
class Reading(Section):
    """What detection cannot settle about a text file."""

    truth_columns: tuple[str, ...] = ()
    release_columns: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        self._store(truth_columns=names(self.truth_columns), release_columns=names(self.release_columns))
        if self.separator is not None:
            separator = "\t" if self.separator in ("tab", r"\t") else str(self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise InputError(f"--separator must be one ASCII character, or tab, not {quoted(self.separator)}.")
            self._store(separator=separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {quoted(self.decimal)}.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise InputError(f"--encoding {quoted(self.encoding)} is unknown; try utf-8 or cp1252.") from None
            self._store(encoding=codecs.lookup(self.encoding).name)
        if self.date_format is not None and "%" not in str(self.date_format):
            raise InputError(f"--date-format must be a pattern such as %d/%m/%Y, not {quoted(self.date_format)}.")


@dataclass(frozen=True)
class Resources(Section):
    """How much of the machine a run may use. None of it changes the result."""

    memory: int = field(default_factory=lambda: machine.memory() // 4)
    threads: int = field(default_factory=machine.cores)
    tmp: str | None = None

    def __post_init__(self) -> None:
        self._store(memory=size_in_bytes(self.memory), threads=whole_number("threads", self.threads, high=4096))
        if self.tmp is not None:
            self._store(tmp=os.path.abspath(os.path.expanduser(str(self.tmp))))
            if not os.path.isdir(self.tmp):
                raise InputError(f"--tmp {self.tmp} is not a folder.")

    @property
    def piece_bytes(self) -> int:
        """The most decoded data in one task. Each thread has a few such pieces in flight."""
        return max(min(self.memory // (8 * self.threads), 192_000_000), 50_000)


@dataclass(frozen=True)
class Settings:
    """Everything that a scoring job is told."""

    columns: Columns
    metric: Metric
    measures: Measures
    reading: Reading
    resources: Resources

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Settings":
        """Sort flat keywords into their sections."""
        reject_unknown(options, keywords(Columns, Metric, Measures, Reading, Resources))
        settings = cls(
            Columns.pick(options),
            Metric.pick(options),
            Measures.pick(options),
            Reading.pick(options),
            Resources.pick(options),
        )
        if settings.measures.trend_window and not settings.columns.time_keys:
            raise InputError("--trend-window needs a time axis: name its columns with --time.")
        return settings

    def recorded(self) -> dict[str, Any]:
        """The settings that decide the figures, as the summary holds them."""
        flat = asdict(self.columns) | asdict(self.metric) | asdict(self.measures)
        return {name: list(value) if isinstance(value, tuple) else value for name, value in flat.items()}


def keywords(*sections: type[Section]) -> list[str]:
    """The names of some sections' fields."""
    return [f.name for section in sections for f in fields(section)]


def reject_unknown(options: Iterable[str], known: Sequence[str]) -> None:
    """A misspelt setting must not fall back to its default."""
    for name in options:
        if name not in known:
            raise InputError(f"There is no setting {quoted(name)}.{did_you_mean(name, known)}")
