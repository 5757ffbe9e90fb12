"""The levels and the tables that are asked for."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastscore.core.errors import InputError, flag, quoted
from fastscore.core.settings import Section, Setting, option
from fastscore.core.validation import choice, names, repeated

ALL, TOTAL = "all", "total"  # The level and the table that have no columns, and that every run has.
ColumnsByName = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class TabulationDesign(Section):
    """What `tabulate` is told, beside how to read and to score."""

    level: tuple[str, ...] = option((), list[str], "[NAME=]COLS", "A geography, as in county=geoid:5. Repeatable.")
    table: tuple[str, ...] = option((), list[str], "[NAME=]COLS", "A tabulation, as in sex_age=sex,age. Repeatable.")
    domain: object = option(None, str, "FILE", "The public list of areas, so that empty ones count too.")
    size_by: str = option(
        "area", str, "WHAT", "Class errors by the true total of the area, or of the cell.", is_recorded_at_default=False
    )

    def __post_init__(self) -> None:
        choice("size_by", self.size_by, ("area", "cell"))

    @property
    def levels(self) -> ColumnsByName:
        """The columns of each level, starting with `all`."""
        return _columns_by_name("level", self.level, always=ALL)

    @property
    def tables(self) -> ColumnsByName:
        """The columns of each table, starting with `total`."""
        return _columns_by_name("table", self.table, always=TOTAL)

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records, which have one form however the options were given."""
        return {**self.deciding(), "level": _as_flag_values(self.levels), "table": _as_flag_values(self.tables)}


def _as_flag_values(columns_by_name: ColumnsByName) -> list[str]:
    return [f"{name}={','.join(columns)}" for name, columns in columns_by_name.items() if columns]


def _columns_by_name(keyword: str, given: object, always: str) -> ColumnsByName:
    """Check the levels or the tables that were given, and add the one that is `always` there."""
    columns_by_name: ColumnsByName = {always: ()}
    for name, columns in _parsed(given):
        if name == always and columns in ((), (always,)):
            continue
        if not name or not columns or not all(columns) or len(set(columns)) < len(columns):
            raise InputError(
                f"{flag(keyword)} must be some different columns, or NAME=COLUMNS, and {quoted(name)} is not."
            )
        if columns_by_name.setdefault(name, columns) != columns:
            raise InputError(f"{flag(keyword)} has two meanings for {quoted(name)}. Give each a name of its own.")
    return columns_by_name


def _parsed(given: object) -> list[tuple[str, tuple[str, ...]]]:
    """List the names and the columns in a mapping, or in some texts of the form [NAME=]COLS."""
    if isinstance(given, Mapping):
        return [(str(name), names(columns)) for name, columns in given.items()]
    parsed = []
    for value in repeated(given):
        name, _, columns = ",".join(names(value)).rpartition("=")
        parsed.append((name.strip() or columns, names(columns)))
    return parsed
