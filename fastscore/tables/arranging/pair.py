"""Pairing a truth and a release by map, time and category, so that their keys and categories meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading
from fastscore.kernels.jit import Ids
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.codebook import Codebook, match_headers
from fastscore.tables.arranging.layout import Layout, category_label, detect_layout, missing_column, numeric_columns
from fastscore.tables.arranging.row_numbers import reset_indexes, skip_row_numbers
from fastscore.tables.arranging.table import Key, Role, Table, TableKey
from fastscore.tables.columns import numbers
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.column_type import ColumnTypes, key_dtype
from fastscore.tables.columns.profiles import differ_only_by_zeros, fractions_in
from fastscore.tables.columns.text import plain_text
from fastscore.tables.deriving.derived import stored_name
from fastscore.tables.formats.opening import Opener, open_source
from fastscore.tables.inputs import Inputs, open_sources
from fastscore.tables.source import SIDES, Source, Values, check_header, find_column, fold, sentence, values_of

SOLE_CATEGORY = "category0"  # The engine's name for the category of a wide table, which has no column of it.


@dataclass
class Tables:
    """The tables of one job: a truth and a release, or a truth alone."""

    sides: list[Table]
    keys: list[Key]
    inputs: Inputs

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
        """The canonical label of each of a wide table's counts. They are values of the other table's category."""
        names = pl.Series([category_label(name) for name in table.layout.counts])
        if self.all_wide:
            headers = (pl.Series(side.layout.counts) for side in self.sides)
            labels = plain_text(names, keeps_zeros=any(differ_only_by_zeros(fractions_in(each)) for each in headers))
        else:
            category = self.sides[1 - table.side].keys[-1].column
            labels = category.typed_by_user(names.to_list(), f"the header of {table.source.label}")
        found: list[str] = labels.fill_null("").to_list()
        check_header(found, table.source.label)
        return found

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


def open_inputs(
    tables: Sequence[TableLike], columns: Columns, reading: Reading, workspace: Workspace, opener: Opener = open_source
) -> Inputs:
    """Open the truth, and the release if there is one, to be paired."""
    if not columns.map_keys:
        raise InputError("Name the columns that identify a map segment with --map.")
    keys = () if columns.lookup else tuple(map(stored_name, (*columns.map_keys, *columns.time_keys)))
    inputs = Inputs(open_sources(tables, columns, reading, workspace, opener, keys), columns, reading)
    for source in inputs.sources:
        if len(columns.category) == 1 and not inputs.derivations.resolve(columns.category[0], source):
            inputs.types.others.append(_header_of(source, columns))
    return inputs


def _header_of(source: Source, columns: Columns) -> Values:
    """A wide table's header has a say in the type of the other table's category."""
    keys = [*columns.by, *columns.map_keys, *columns.time_keys, *columns.ignore]
    names = [name for name in source.sample.columns if not find_column(name, keys)]
    return Values(source.label, columns.category[0], pl.Series(names, dtype=pl.String))


def pair_inputs(inputs: Inputs, *, typed_categories: bool = False) -> Tables:
    """Detect each source's layout, and agree on the keys.

    Categories are text, as a wide table's are, unless `typed_categories` lets two long tables keep their type.
    """
    columns, reading = inputs.columns, inputs.reading
    roles: dict[Role, tuple[str, ...]] = {
        "by": columns.by,
        "map": columns.map_keys,
        "time": columns.time_keys,
        "category": columns.category,
    }
    sources = inputs.selected(name for names in roles.values() for name in names)
    layouts = [
        detect_layout(source, columns, SIDES[side], _all_withheld(sources, side, reading), reset_indexes(stored))
        for side, (source, stored) in enumerate(zip(sources, inputs.sources, strict=True))
    ]
    for source in sources:
        if not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to score.")
    skip_row_numbers(inputs.sources, layouts)
    _check_flags_were_used(sources, layouts, columns)
    _check_text_columns(sources, layouts)

    keys: list[Key] = []
    table_keys = [list[TableKey]() for _ in sources]
    for role, names in roles.items():
        for position, name in enumerate(names):
            in_layouts = {side: _own_name(layout, role, position, name) for side, layout in enumerate(layouts)}
            stored_names = {side: found for side, found in in_layouts.items() if found is not None}
            typed = [_key_column(inputs, sources, side, name, role) for side in stored_names]
            unit = columns.time_unit if role == "time" and typed[0].type.holds_times else None
            is_text = role == "category" and not (typed_categories and len(typed) == len(sources))
            keys.append(Key(role, name, f"{role}{position}", pl.String() if is_text else key_dtype(typed, unit), unit))
            for (side, found), column in zip(stored_names.items(), typed, strict=True):
                table_keys[side].append(TableKey(keys[-1], found, column))
    if columns.time_unit and not any(key.unit for key in keys):
        raise InputError(f"--time-unit needs dates, and {first_few(columns.time_keys)} holds none. Try --date-format.")
    tables = [Table(side, source, layouts[side], table_keys[side], reading) for side, source in enumerate(sources)]
    return Tables(tables, keys, inputs)


def _key_column(inputs: Inputs, selected: Sequence[Source], side: int, name: str, role: Role) -> Column:
    derived = inputs.derivations.resolve(name, inputs.sources[side])
    assert derived  # Its layout has it.
    if role == "time" and derived.prefix and inputs.columns.time_unit:  # Such as the day at the start of a code.
        return ColumnTypes(selected, inputs.reading, [name], inputs.columns.time_unit).column(selected[side], name)
    return derived.column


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
