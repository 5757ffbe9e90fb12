"""Pairing a truth and a release by map, time and category, so that their keys and categories meet."""

from collections.abc import Collection, Sequence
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
from fastscore.tables.deriving.one_file import with_a_count_each
from fastscore.tables.formats.opening import Opener, open_source
from fastscore.tables.inputs import Inputs, open_sources
from fastscore.tables.source import SIDES, Source, Values, check_header, find_column, fold, gap_in, sentence, values_of

SOLE_CATEGORY = "category0"  # The engine's name for the category of a wide table, which has no column of it.


@dataclass
class Tables:
    """The tables of one job: a truth and a release, or a truth alone."""

    sides: list[Table]
    keys: list[Key]
    inputs: Inputs

    def columns(self, *roles: Role) -> list[str]:
        """Return the engine's names for the keys of some roles."""
        return [key.column for key in self.keys if key.role in roles]

    def stored_columns(self) -> dict[int, list[str]]:
        """Return the stored columns that have to be read, by side."""
        return {table.side: table.stored_columns() for table in self.sides}

    @property
    def all_wide(self) -> bool:
        """Whether every table is wide, so that the vector kernel can score them."""
        return all(table.is_wide for table in self.sides)

    def headers(self, table: Table) -> list[str]:
        """Return the canonical label of each of a wide table's counts. They are values of the other's category."""
        names = pl.Series([category_label(name) for name in table.layout.counts])
        if self.all_wide:
            labels = plain_text(names, keeps_zeros=any(map(_has_codes_with_zeros, self.sides)))
        else:
            other_table = self.sides[1 - table.side]
            category = other_table.keys[-1].column
            labels = category.typed_by_user(names.to_list(), f"the header of {table.source.label}")
        headers: list[str] = labels.fill_null("").to_list()
        check_header(headers, table.source.label)
        return headers

    def encode_headers(self, codebook: Codebook) -> list[Ids]:
        """Return each side's codes for its wide columns. Call it once a long side has been read: its spellings win."""
        return [self._encode_header(table, codebook) for table in self.sides]

    def _encode_header(self, table: Table, codebook: Codebook) -> Ids:
        if not table.is_wide:
            return np.empty(0, np.int32)
        known = codebook.labels.to_series().fill_null("").to_list() if codebook.labels.width else []
        labels = [label or None for label in match_headers(self.headers(table), known)]
        return codebook.encode(pl.DataFrame({SOLE_CATEGORY: labels}, schema={SOLE_CATEGORY: pl.String}), table.side)


def _has_codes_with_zeros(wide_table: Table) -> bool:
    """Tell whether a header has two names such as 1.1 and 1.10."""
    return differ_only_by_zeros(fractions_in(pl.Series(wide_table.layout.counts)))


def open_inputs(
    tables: Sequence[TableLike], columns: Columns, reading: Reading, workspace: Workspace, opener: Opener = open_source
) -> Inputs:
    """Open the truth, and the release if there is one, to be paired."""
    if not columns.map_keys:
        raise InputError("Name the columns that identify a map segment with --map.")
    header_names = []
    if not columns.lookup:  # A key that a lookup adds is in no header.
        header_names = [stored_name(name) for name in (*columns.map_keys, *columns.time_keys)]
    sources = open_sources(tables, columns, reading, workspace, opener, header_names)
    inputs = Inputs(with_a_count_each(sources, columns.count), columns, reading, resources=workspace.resources)
    for source in inputs.sources:
        if len(columns.category) == 1 and not inputs.derivations.resolve(columns.category[0], source):
            inputs.types.others.append(_header_of(source, columns))
    return inputs


def _header_of(source: Source, columns: Columns) -> Values:
    """Return a wide table's header as values of the category, so that it has a say in that column's type."""
    not_categories = [*columns.by, *columns.map_keys, *columns.time_keys, *columns.ignore]
    names = [name for name in source.sample.columns if not find_column(name, not_categories)]
    return Values(source.label, columns.category[0], pl.Series(names, dtype=pl.String))


def pair_inputs(inputs: Inputs, *, typed_categories: bool = False) -> Tables:
    """Detect each source's layout, and agree on the keys.

    Categories are text, as a wide table's are, unless `typed_categories` lets two long tables keep their type.
    """
    sources = inputs.selected(name for names in _names_by_role(inputs.columns).values() for name in names)
    layouts = _detect_layouts(inputs, sources)
    are_categories_typed = typed_categories and all(layout.category for layout in layouts)
    return paired(inputs, sources, layouts, text_roles=[] if are_categories_typed else ["category"])


def _names_by_role(columns: Columns) -> dict[Role, tuple[str, ...]]:
    return {"by": columns.by, "map": columns.map_keys, "time": columns.time_keys, "category": columns.category}


def paired(inputs: Inputs, sources: list[Source], layouts: list[Layout], text_roles: Collection[Role]) -> Tables:
    """Agree on the keys of the selected sources. Those of the `text_roles` are text, however they are stored."""
    columns = inputs.columns
    keys: list[Key] = []
    keys_by_side: list[list[TableKey]] = [[] for _ in sources]
    for role, names in _names_by_role(columns).items():
        for position, name in enumerate(names):
            stored_names = _stored_names_by_side(layouts, role, position, name)
            key_columns = {side: _key_column(inputs, sources, side, name, role) for side in stored_names}
            first_column = next(iter(key_columns.values()))
            # Asking whether it holds times can cost a pass over files that --where has ruled out.
            unit = columns.time_unit if columns.time_unit and role == "time" and first_column.type.holds_times else None
            dtype = pl.String() if role in text_roles else key_dtype(list(key_columns.values()), unit)
            key = Key(role=role, name=name, column=f"{role}{position}", dtype=dtype, unit=unit)
            keys.append(key)
            for side, column in key_columns.items():
                keys_by_side[side].append(TableKey(key, stored_names[side], column))
    if columns.time_unit and not any(key.unit for key in keys):
        raise InputError(f"--time-unit needs dates, and {first_few(columns.time_keys)} holds none. Try --date-format.")
    sides = [
        Table(side, source, layouts[side], keys_by_side[side], inputs.reading) for side, source in enumerate(sources)
    ]
    return Tables(sides, keys, inputs)


def _detect_layouts(inputs: Inputs, selected: list[Source]) -> list[Layout]:
    """Detect the layout of each selected source, and refuse layouts that do not fit the flags or each other."""
    layouts = []
    for side, source in enumerate(selected):
        withheld = _columns_of_marks(selected, side, inputs.reading)
        indexes = reset_indexes(inputs.sources[side])
        layouts.append(detect_layout(source, inputs.columns, SIDES[side], withheld, indexes))
    for source in selected:
        if not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to score.")
    skip_row_numbers(inputs.sources, layouts)
    _check_flags_were_used(selected, layouts, inputs.columns)
    _check_text_columns(selected, layouts)
    return layouts


def _columns_of_marks(sources: list[Source], side: int, reading: Reading) -> list[str]:
    """Return the columns of a side that start with nothing but marks for missing counts, and so are counts.

    Unless the user has named such marks, the other table has to have numbers in the column.
    """
    sample = sources[side].sample
    other_sample = sources[side - 1].sample  # That of the truth itself, if it is alone.
    is_release = side == 1
    if not sample.height or not (is_release or reading.missing_values):
        return []

    def has_only_marks(name: str) -> bool:
        text = numbers.tidy(values_of(sample, name).unique()).drop_nulls()
        is_mark = text.is_in(list(reading.missing_values))
        if is_release:
            is_mark |= numbers.is_withheld(text)
        return bool(is_mark.all())

    first_line = sample.row(0, named=True)  # A quick look leaves few of many columns.
    suspects = [name for name, value in first_line.items() if isinstance(value, str) and not value[:1].isdigit()]
    marked = [name for name in suspects if has_only_marks(name)]
    if reading.missing_values:
        return marked
    other_shares = numeric_columns(other_sample, [name for name in marked if name in other_sample.columns])
    return [name for name in marked if other_shares.get(name)]


def _stored_names_by_side(layouts: Sequence[Layout], role: Role, position: int, name: str) -> dict[int, str]:
    """Return the name under which each side has a key. Leave out a side that lacks it."""
    stored_names = {}
    for side, layout in enumerate(layouts):
        if role == "by":
            if name in layout.by:
                stored_names[side] = layout.by[name]
        elif columns_of_role := getattr(layout, role):
            stored_names[side] = columns_of_role[position]
    return stored_names


def _key_column(inputs: Inputs, selected: Sequence[Source], side: int, name: str, role: Role) -> Column:
    """Return the column that converts one side's values of a key."""
    derived = inputs.derivations.resolve(name, inputs.sources[side])
    assert derived  # The side's layout has it.
    time_unit = inputs.columns.time_unit
    if role == "time" and derived.prefix and time_unit:
        # A prefix that is cut to a unit, such as the day at the start of a code, has to be read as dates after all.
        types = ColumnTypes(selected, inputs.reading, time_keys=[name], time_unit=time_unit)
        return types.column(selected[side], name)
    return derived.column


def _check_flags_were_used(sources: list[Source], layouts: list[Layout], columns: Columns) -> None:
    """Refuse a flag that names no column, since a misspelt one must not change what is scored in silence."""
    last_side = len(sources) - 1
    if columns.category and all(layout.kind == "wide" for layout in layouts):
        raise missing_column(columns.category[0], "category", sources[last_side], SIDES[last_side])
    for role in ("count", "ignore", "by"):
        for name in getattr(columns, role):
            if all(find_column(name, source.sample.columns) is None and not gap_in(source, name) for source in sources):
                raise missing_column(name, role, sources[last_side], SIDES[last_side])
    for side, layout in enumerate(layouts):
        if layout.kind == "wide" and len(columns.category) > 1:  # A header can stand for one category only.
            raise missing_column(columns.category[0], "category", sources[side], SIDES[side])


def _check_text_columns(sources: list[Source], layouts: list[Layout]) -> None:
    """Refuse text where the other table has counts. That is a column of bad counts, and not one of notes."""
    for source, layout, other_layout in zip(sources, layouts, reversed(layouts), strict=True):
        if other_layout.kind != "wide":
            continue
        other_counts = set(map(fold, other_layout.counts))
        for name in layout.text:
            if fold(name) in other_counts:
                raise InputError(
                    f"In {source.label}, column {quoted(name)} holds text where the other table has counts. "
                    "Mend it, or leave it out with --ignore."
                )
