"""Every option of scoring, declared once.

A field made by `option` is a keyword of `score`, a flag, a key of config and jobs files and, if it decides a figure,
a line of the summary's `settings` and a part of what tells one history from another.
"""

import codecs
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar, cast

from fastscore.core import machine, stores
from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.notices import CODES
from fastscore.core.validation import (
    assignments,
    choice,
    listed,
    names,
    number,
    reject_unknown,
    repeated,
    size_in_bytes,
    switch,
    whole_number,
)

Value = TypeVar("Value")
Setting = str | float | list[str] | list[float] | None  # As JSON holds one.

METRICS = ("confusion-matrix", "pie-chart")
RANK_MODES = ("flat", "scaled")
ZERO_TRUTHS = ("symmetric", "skip", "one")
TIME_UNITS = ("year", "quarter", "month", "week", "day", "hour")
MAX_BINS = 1_000_000
MAX_PENALTY = 1_000_000


class Option(NamedTuple):
    """What is known about an option, beside its name."""

    default: object
    kind: Any  # What the command line reads its value as.
    word: str | None  # What stands for its value in the help.
    help: str
    decides_figures: bool
    is_recorded_at_default: bool  # If not, results from before it existed have the same settings as later ones.


def option(
    default: Value,
    kind: Any,
    word: str | None,
    text: str,
    *,
    decides_figures: bool = True,
    is_recorded_at_default: bool = True,
) -> Value:
    """Declare a field of a section as an option."""
    declared = Option(default, kind, word, text, decides_figures, is_recorded_at_default)
    return field(default=default, metadata={Option: declared})


def as_recorded(value: object) -> Setting:
    """Return a setting as JSON holds it."""
    if isinstance(value, tuple):
        return cast(Setting, [*map(as_recorded, value)])
    if isinstance(value, str) and stores.is_url(value):
        return stores.without_secrets(value)
    return value if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"


@dataclass(frozen=True)
class Section:
    """A group of settings that checks and normalises itself."""

    def _store(self, **values: object) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> Self:
        """Build a section from those of `options` that are fields here. None stands for the default."""
        return cls(**{name: options[name] for name in keywords(cls) if options.get(name) is not None})

    @classmethod
    def options(cls) -> dict[str, Option]:
        """Return the declarations, by keyword."""
        return {declared.name: declared.metadata[Option] for declared in fields(cls)}

    def deciding(self) -> dict[str, Setting]:
        """Return the values that decide a figure, as JSON holds them."""
        return {
            name: as_recorded(getattr(self, name))
            for name, declared in self.options().items()
            if declared.decides_figures and (declared.is_recorded_at_default or getattr(self, name) != declared.default)
        }


@dataclass(frozen=True)
class Columns(Section):
    """What the tables' columns mean."""

    map_keys: tuple[str, ...] = option((), str, "COLS", "The columns that identify a map segment, comma-separated.")
    time_keys: tuple[str, ...] = option((), str, "COLS", "The columns that identify a time segment.")
    category: tuple[str, ...] = option((), str, "COLS", "The category columns of a long or record table.")
    count: tuple[str, ...] = option(
        (), str, "COL[,COL]", "A long table's column of counts, or the truth's and the release's; by default count."
    )
    by: tuple[str, ...] = option((), str, "COLS", "Columns that split the release into several, such as epsilon.")
    ignore: tuple[str, ...] = option((), str, "COLS", "Columns that are not categories.")
    sum_duplicates: bool = option(False, bool, None, "Add up repeated keys, which also rolls finer rows up.")
    time_unit: str | None = option(
        None, str, "UNIT", "Cut a date or timestamp key to a year, quarter, month, week, day or hour."
    )
    where: tuple[str, ...] = option((), list[str], "COL=VALUE", "Keep only these lines. Repeatable.")
    exclude: tuple[str, ...] = option((), list[str], "COL=VALUE", "Leave these lines out, such as totals. Repeatable.")
    lookup: tuple[object, ...] = option(
        (), list[str], "FILE", "A crosswalk or a recode, whose columns can then be used. Repeatable."
    )
    cut: tuple[str, ...] = option((), list[str], "COL=EDGES", "Cut numbers into levels, as in age=18,65. Repeatable.")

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
        lookups = repeated(self.lookup)
        self._store(
            sum_duplicates=switch("sum_duplicates", self.sum_duplicates),
            where=assignments("where", self.where),
            exclude=assignments("exclude", self.exclude),
            lookup=tuple(os.fspath(table) if isinstance(table, os.PathLike) else table for table in lookups),
            cut=assignments("cut", self.cut, joins_lists=True),
        )
        if self.count and not self.category:
            raise InputError("--count is for long tables: name the column of categories with --category.")
        if self.time_unit is not None:
            choice("time_unit", self.time_unit, TIME_UNITS)
            if not self.time_keys:
                raise InputError("--time-unit needs a date or timestamp column: name it with --time.")


@dataclass(frozen=True)
class Reading(Section):
    """What detection cannot settle about a file or a database."""

    truth_columns: tuple[str, ...] = option((), str, "NAMES", "Column names for a truth without a header.")
    release_columns: tuple[str, ...] = option((), str, "NAMES", "Column names for a release without a header.")
    # A query is a part of where a table is, as its path is.
    truth_query: str | None = option(
        None, str, "SQL", "For a truth in a database: a table's name, or a SELECT.", decides_figures=False
    )
    release_query: str | None = option(None, str, "SQL", "The same for the release.", decides_figures=False)
    separator: str | None = option(None, str, "CHAR", "The field separator, or tab.")
    decimal: str | None = option(None, str, "CHAR", "The decimal mark: a point or a comma.")
    encoding: str | None = option(None, str, "NAME", "The text encoding, such as cp1250.")
    date_format: str | None = option(None, str, "PATTERN", "How dates are written, such as %d/%m/%Y.")
    missing_values: tuple[str, ...] = option(
        (), str, "MARKS", "More marks or numbers that stand for a blank count or amount."
    )
    suffixes: tuple[str, ...] = option(
        (), str, "A,B", "For a file that holds both sides: what the truth's columns end in, and the release's."
    )

    def __post_init__(self) -> None:
        self._store(missing_values=names(self.missing_values), suffixes=names(self.suffixes))
        if self.suffixes and not (
            len(self.suffixes) == len({suffix.lower() for suffix in self.suffixes if suffix}) == 2
        ):
            raise InputError("--suffixes must be two different endings, the truth's first, as in _sf,_dp.")
        self._store(truth_columns=names(self.truth_columns), release_columns=names(self.release_columns))
        for name in ("truth_query", "release_query"):
            query = getattr(self, name)
            if query is not None and not (isinstance(query, str) and query.strip()):
                raise InputError(f"{flag(name)} must be a table's name or a SELECT.")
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
class Metric(Section):
    """How one row is scored."""

    metric: str = option("confusion-matrix", str, "NAME", "confusion-matrix or pie-chart.")
    threshold: float = option(0.05, float, "SHARE", "The least share of a row that is kept.")
    presence_penalty: float = option(0.2, float, "X", "For each category kept in the release alone.")
    bias_threshold: float = option(500.0, float, "N", "How far a row's totals may differ.")
    bias_penalty: float = option(0.25, float, "X", "For totals that differ by more.")
    bins: int = option(10, int, "N", "The number of rank bins.")
    rank_penalty: float = option(0.1, float, "X", "For each category that changes bin.")
    rank_mode: str = option("flat", str, "MODE", "flat, or scaled by how far it moves.")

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

    trend_window: int | None = option(None, int, "N", "Cut the time axis into series of N segments.")
    trend_weight: float = option(0.5, float, "W", "The trend's part in the combined score.")
    errors: bool = option(False, bool, None, "Add the error measures: MAE, RMSE, MAPE and more.")
    drop_above: float = option(0.0, float, "N", "The drop rate is of true counts above this.")
    drop_top: int | None = option(None, int, "N", "Add the drop rate of the N largest true counts.")
    zero_truth: str = option("symmetric", str, "RULE", "A percent error where the truth is 0: symmetric, skip or one.")
    size_classes: tuple[float, ...] = option(
        (0, 10, 100, 1000, 10_000, 100_000), str, "EDGES", "The edges of the classes of row total."
    )

    def __post_init__(self) -> None:
        edges = tuple(number("size_classes", edge) for edge in listed(self.size_classes))
        if not edges or any(low >= high for low, high in pairwise(edges)):
            raise InputError("--size-classes must be rising numbers, such as 0,10,100.")
        self._store(
            trend_window=None if self.trend_window is None else whole_number("trend_window", self.trend_window, 1, 1e9),
            trend_weight=number("trend_weight", self.trend_weight, high=1),
            errors=switch("errors", self.errors) or self.drop_top is not None,
            drop_top=None if self.drop_top is None else whole_number("drop_top", self.drop_top, high=10**7),
            zero_truth=choice("zero_truth", self.zero_truth, ZERO_TRUTHS),
            drop_above=number("drop_above", self.drop_above),
            size_classes=edges if edges[0] == 0 else (0.0, *edges),
        )


@dataclass(frozen=True)
class Output(Section):
    """What a run leaves behind."""

    keep: tuple[str, ...] = option(
        ("all",), str, "TABLES", "The tables to write, such as rows,by_map; all, or none.", decides_figures=False
    )
    keys_as_text: bool = option(
        False, bool, None, "Store every key as text, whatever its values.", decides_figures=False
    )
    strict: bool = option(False, bool, None, "Refuse a run that has warnings.", decides_figures=False)
    allow: tuple[str, ...] = option(
        (), list[str], "CODE", "A warning that --strict accepts. Repeatable.", decides_figures=False
    )

    def __post_init__(self) -> None:
        allowed = tuple(code for codes in repeated(self.allow) for code in names(codes))
        for code in set(allowed) - set(CODES):
            raise InputError(f"--allow names {quoted(code)}, which is no warning's code.{did_you_mean(code, CODES, 0)}")
        self._store(
            keep=names(self.keep),
            keys_as_text=switch("keys_as_text", self.keys_as_text),
            strict=switch("strict", self.strict),
            allow=allowed,
        )

    def kept_among(self, tables: Collection[str]) -> tuple[str, ...]:
        """Return those of a command's tables that `keep` asks for, and refuse any other name."""
        if self.keep == ("all",):
            return tuple(tables)
        if self.keep == ("none",):
            return ()
        for name in self.keep:
            if name not in tables:
                advice = did_you_mean(name, tables) or f" Give all, none, or some of {', '.join(tables)}."
                raise InputError(f"--keep names {quoted(name)}, which is no table of this result.{advice}")
        return self.keep


LEAST_MEMORY_PER_THREAD = 128_000_000


@dataclass(frozen=True)
class Resources(Section):
    """How much of the machine a run may use."""

    memory: int = option(
        cast(int, None),
        str,
        "SIZE",
        "Spill to disk beyond this, such as 2GB; by default a quarter of the machine.",
        decides_figures=False,
    )
    threads: int = option(
        cast(int, None), int, "N", "By default one for each core, and fewer if memory is tight.", decides_figures=False
    )
    tmp: str | None = option(None, str, "DIR", "Where to spill.", decides_figures=False)

    def __post_init__(self) -> None:
        memory, threads = cast(object, self.memory), cast(object, self.threads)
        memory = size_in_bytes(machine.memory() // 4 if memory is None else memory)
        threads = whole_number("threads", machine.cores() if threads is None else threads, high=4096)
        # More threads would each get pieces so small that handling them costs more than their contents do.
        self._store(memory=memory, threads=min(threads, max(memory // LEAST_MEMORY_PER_THREAD, 2)))
        if self.tmp is not None:
            self._store(tmp=os.path.abspath(os.path.expanduser(str(self.tmp))))
            if not os.path.isdir(self.tmp):
                raise InputError(f"--tmp {self.tmp} is not a folder.")

    @property
    def task_bytes(self) -> int:
        """The most data in one task. Each thread has a few tasks in flight."""
        return max(min(self.memory // (8 * self.threads), 400_000_000), 50_000)

    @property
    def piece_bytes(self) -> int:
        """The most decoded data in a piece that is kept for a while. Larger ones would only touch more fresh pages."""
        return min(self.task_bytes, 192_000_000)


SECTIONS = (Columns, Metric, Measures, Reading, Output, Resources)
OPTIONS = {name: declared for section in SECTIONS for name, declared in section.options().items()}


@dataclass(frozen=True)
class Settings:
    """Everything that a scoring job is told."""

    columns: Columns
    metric: Metric
    measures: Measures
    reading: Reading
    output: Output
    resources: Resources

    @classmethod
    def from_options(cls, options: Mapping[str, object]) -> "Settings":
        """Sort flat keywords into their sections."""
        reject_unknown(options, list(OPTIONS))
        sections: list[Any] = [section.pick(options) for section in SECTIONS]
        settings = cls(*sections)
        if settings.measures.trend_window and not settings.columns.time_keys:
            raise InputError("--trend-window needs a time axis: name its columns with --time.")
        return settings

    def recorded(self) -> dict[str, Setting]:
        """Return the summary's `settings`. Those for reading are left out, since a file's format decides no figure."""
        return self.columns.deciding() | self.metric.deciding() | self.measures.deciding()


def with_defaults(recorded: Mapping[str, Setting]) -> dict[str, Setting]:
    """Complete a summary's `settings` with the default of each option that was added after it was written."""
    return Settings.from_options({}).recorded() | dict(recorded)


def keywords(*sections: type[Section]) -> list[str]:
    """List the names of some sections' fields."""
    return [declared.name for section in sections for declared in fields(section)]
