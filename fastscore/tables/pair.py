"""Opening a truth and a release together, so that their keys and categories meet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading
from fastscore.core.validation import by_column
from fastscore.kernels.jit import Ids
from fastscore.runtime.workspace import Workspace
from fastscore.tables import numbers
from fastscore.tables.agreement import agree_on_spelling
from fastscore.tables.codebook import Codebook, match_headers
from fastscore.tables.derived import Derivations, stored_name
from fastscore.tables.formats import Opener, open_source
from fastscore.tables.keys import KeyConventions, Spelling, are_codes, canonical, fractions_in
from fastscore.tables.layout import (
    Layout,
    category_label,
    detect_layout,
    missing_column,
    numeric_columns,
    skip_row_numbers,
)
from fastscore.tables.prepared import prepare
from fastscore.tables.selection import Selection, selections_of
from fastscore.tables.source import OpenOptions, Source, check_header, find_column, fold, sentence, values_of
from fastscore.tables.table import SIDES, Key, Role, Table

SOLE_CATEGORY = "category0"  # The engine's name for the category of a wide table, which has no column of it.


@dataclass
class Tables:
    """The tables of one job: a truth and a release, or a truth alone."""

    sides: list[Table]
    keys: list[Key]

    def columns(self, *roles: Role) -> list[str]:
        """The engine's names for the keys of some roles."""
        return [key.column for key in self.keys if key.role in roles]

    def stored_columns(self) -> dict[int, list[str]]:
        """What reading each side takes."""
        return {table.side: table.stored_columns() for table in self.sides}

    @property
    def all_wide(self) -> bool:
        """Whether the vector kernel can score them."""
        return all(table.is_wide for table in self.sides)

    def headers(self, table: Table) -> list[str]:
        """The canonical label of each of a wide table's counts."""
        sole = Key("category", "", SOLE_CATEGORY, Spelling(pl.String()), zeros_matter(self.sides, {}))
        key = next((key for key in self.keys if key.role == "category"), sole)
        names = pl.Series([category_label(name) for name in table.layout.counts])
        conventions = KeyConventions(keeps_zeros=key.keeps_zeros)
        labels: list[str] = canonical(names, key.spelling, conventions).fill_null("").to_list()
        check_header(labels, table.source.label)
        return labels

    def encode_headers(self, codebook: Codebook) -> list[Ids]:
        """Each side's codes for its wide columns. Call it once a long side has been read: its spellings win."""
        codes = []
        for table in self.sides:
            if table.is_wide:
                known = codebook.labels.to_series().fill_null("").to_list() if codebook.labels.width else []
                labels = [label or None for label in match_headers(self.headers(table), known)]
                codes.append(
                    codebook.encode(pl.DataFrame({SOLE_CATEGORY: labels}, {SOLE_CATEGORY: pl.String}), table.side)
                )
            else:
                codes.append(np.empty(0, np.int32))
        return codes


def open_options_of(side: int, columns: Columns, reading: Reading) -> OpenOptions:
    """What is known about a side of a job."""
    if not columns.map_keys:
        raise InputError("Name the columns that identify a map segment with --map.")
    keys = () if columns.lookup else tuple(map(stored_name, (*columns.map_keys, *columns.time_keys)))
    return OpenOptions(SIDES[side], reading, keys, stored_selections(columns, reading))


def stored_selections(columns: Columns, reading: Reading) -> tuple[Selection, ...]:
    """Those that are about values as they are stored, and so may skip files."""
    cuts = list(by_column(columns.cut))
    return tuple(own for own in selections_of(columns, reading) if not find_column(own.column, cuts))


def open_sources(
    inputs: Sequence[TableLike], columns: Columns, reading: Reading, workspace: Workspace, opener: Opener = open_source
) -> list[Source]:
    """Open the truth, and the release if there is one."""
    return [opener(table, open_options_of(side, columns, reading), workspace) for side, table in enumerate(inputs)]


def pair_sources(
    sources: list[Source], columns: Columns, reading: Reading, *, typed_categories: bool = False
) -> Tables:
    """Detect each source's layout, and agree on the keys.

    Categories are text, as a wide table's are, unless `typed_categories` lets two long tables keep their type.
    """
    if columns.where or columns.exclude or columns.lookup or columns.cut or ":" in "".join(_key_names(columns)):
        ways = Derivations(columns, reading, [source.sample.columns for source in sources])
        sources = prepare(sources, columns, reading, ways, _key_names(columns))
    layouts = [
        detect_layout(source, columns, SIDES[side], _all_withheld(sources, side, reading))
        for side, source in enumerate(sources)
    ]
    skip_row_numbers(sources, layouts)
    tables: list[Table] = []
    for source in sources:
        if not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to score.")
    _check_flags_were_used(sources, layouts, columns)
    _check_text_columns(sources, layouts)

    keys: list[Key] = []
    own_keys: list[list[tuple[Key, str]]] = [[] for _ in sources]
    roles: dict[Role, tuple[str, ...]] = {
        "by": columns.by,
        "map": columns.map_keys,
        "time": columns.time_keys,
        "category": columns.category,
    }
    for role, names in roles.items():
        for position, name in enumerate(names):
            own = {side: _own_name(layout, role, position, name) for side, layout in enumerate(layouts)}
            found = {side: column for side, column in own.items() if column is not None}
            spelling = agree_on_spelling(
                [values_of(sources[side].sample, column) for side, column in found.items()],
                is_time=role == "time",
                unit=columns.time_unit if role == "time" else None,
                date_format=reading.date_format,
            )
            is_text = role == "category" and not (typed_categories and len(found) == len(sources))
            spelling = replace(spelling, dtype=pl.String()) if is_text else spelling
            key = Key(role, name, f"{role}{position}", spelling, zeros_matter(tables, found, role))
            keys.append(key)
            for side, column in found.items():
                own_keys[side].append((key, column))
    if columns.time_unit and not any(key.spelling.unit for key in keys):
        raise InputError(f"--time-unit needs dates, and {first_few(columns.time_keys)} holds none. Try --date-format.")
    tables += [Table(side, source, layouts[side], own_keys[side], reading) for side, source in enumerate(sources)]
    return Tables(tables, keys)


def _key_names(columns: Columns) -> tuple[str, ...]:
    return (*columns.by, *columns.map_keys, *columns.time_keys, *columns.category)


def zeros_matter(tables: list[Table], own: dict[int, str], role: Role = "category") -> Callable[[], bool]:
    """If either table tells 1.10 from 1.1, both must. The tables are searched once, if such a value turns up."""

    def fractions(table: Table) -> set[str]:
        if table.side not in own:
            return fractions_in(pl.Series(table.layout.counts, dtype=pl.String)) if role == "category" else set()
        return set[str]().union(*table.source.survey(fractions_in, [own[table.side]]))

    return cache(lambda: any(are_codes(fractions(table)) for table in tables))


def _all_withheld(sources: list[Source], side: int, reading: Reading) -> list[str]:
    """The columns that start with nothing but marks, and that are not text in the other table."""
    sample, other = sources[side].sample, sources[side - 1].sample

    def is_marks(values: pl.Series, side: int) -> bool:
        text = numbers.tidy(values.unique()).drop_nulls()
        return bool((text.is_in(list(reading.missing_values)) | (numbers.is_withheld(text) & bool(side))).all())

    first = (
        dict(zip(sample.columns, sample.row(0), strict=True))
        if sample.height and (side or reading.missing_values)
        else {}
    )
    worded = [name for name, value in first.items() if isinstance(value, str) and not value[:1].isdigit()]
    marked = [name for name in worded if is_marks(values_of(sample, name), side)]
    shares = numeric_columns(other, [name for name in marked if name in other.columns])
    return [name for name in marked if shares.get(name) or reading.missing_values]


def _own_name(layout: Layout, role: Role, position: int, name: str) -> str | None:
    if role == "by":
        return layout.by.get(name)
    columns: list[str] = getattr(layout, role)
    return columns[position] if columns else None


def _check_flags_were_used(sources: list[Source], layouts: list[Layout], columns: Columns) -> None:
    """A misspelt column must not change what is scored in silence."""
    side = len(sources) - 1
    kinds = {layout.kind for layout in layouts}
    if columns.category and kinds == {"wide"}:
        raise missing_column(columns.category[0], "category", sources[side], SIDES[side])
    for role in ("count", "ignore", "by"):
        for name in getattr(columns, role):
            if all(find_column(name, source.sample.columns) is None for source in sources):
                raise missing_column(name, role, sources[side], SIDES[side])
    for side, layout in enumerate(layouts):
        if layout.kind == "wide" and len(columns.category) > 1:
            raise missing_column(columns.category[0], "category", sources[side], SIDES[side])


def _check_text_columns(sources: list[Source], layouts: list[Layout]) -> None:
    """Text where the other table has counts is a column of bad counts, not one of notes."""
    for source, layout, other in zip(sources, layouts, reversed(layouts), strict=True):
        counted = set(map(fold, other.counts)) if other.kind == "wide" else set()
        for name in layout.text:
            if fold(name) in counted:
                raise InputError(
                    f"In {source.label}, column {quoted(name)} holds text where the other table has counts. "
                    "Mend it, or leave it out with --ignore."
                )
