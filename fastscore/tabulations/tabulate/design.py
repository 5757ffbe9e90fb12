"""The levels and the tables that are asked for."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastscore.core.errors import InputError, flag, quoted
from fastscore.core.settings import Section, Setting, option
from fastscore.core.validation import choice, names, repeated

ALL, TOTAL = "all", "total"
Named = dict[str, tuple[str, ...]]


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
    def levels(self) -> Named:
        """Each one's columns."""
        return _named("level", self.level, ALL)

    @property
    def tables(self) -> Named:
        """Each one's columns."""
        return _named("table", self.table, TOTAL)

    def recorded(self) -> dict[str, Setting]:
        """In one form, however they were given."""
        given = {"level": self.levels, "table": self.tables}
        texts = {
            role: [f"{name}={','.join(own)}" for name, own in found.items() if own] for role, found in given.items()
        }
        return {**self.deciding(), **texts}


def _named(role: str, given: object, always: str) -> Named:
    if isinstance(given, Mapping):
        pairs = [(str(name), names(columns)) for name, columns in given.items()]
    else:
        texts = (",".join(names(own)).rpartition("=") for own in repeated(given))
        pairs = [(name.strip() or columns, names(columns)) for name, _, columns in texts]
    found: Named = {always: ()}
    for name, columns in pairs:
        if (name, columns) in ((always, ()), (always, (always,))):
            continue
        if not name or not columns or not all(columns) or len(set(columns)) < len(columns):
            raise InputError(
                f"{flag(role)} must be some different columns, or NAME=COLUMNS, and {quoted(name)} is not."
            )
        if found.setdefault(name, columns) != columns:
            raise InputError(f"{flag(role)} has two meanings for {quoted(name)}. Give each a name of its own.")
    return found
