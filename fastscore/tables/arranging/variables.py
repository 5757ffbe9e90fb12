"""Tables of records or counts, read by the variables that a command names."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, quoted
from fastscore.runtime.factorizing import Factorized
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import Layout, quotable_names
from fastscore.tables.arranging.table import Key, Table, TableKey
from fastscore.tables.columns.column import Column
from fastscore.tables.columns.column_type import key_dtype
from fastscore.tables.columns.faults import convert_distinct, placing
from fastscore.tables.deriving.derived import Derived, needs_of
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import Locate, Source, find_column, gap_in, lacks_column, sentence, values_of


def unknown_column(name: str, role: str, source: Source, others: Sequence[str] = ()) -> InputError:
    """Make the error for a column that a flag names and a source lacks. `others` are the columns that lookups add."""
    if gap := gap_in(source, name):
        return lacks_column(gap)
    known = [*quotable_names(source.sample.columns), *others]
    message = f"{sentence(source.label)} has no column {quoted(name)} ({role})."
    message += f" It has {first_few(known, limit=12) or 'none by name'}.{did_you_mean(name, known)}"
    if len(known) < 2:
        side = "release" if source.label.startswith("the release") else "truth"
        message += f" If it has no header, name its columns with --{side}-columns."
    return InputError(message)


class Variables:
    """Each side as a table, and how it gives each variable. Only the `by` columns are keys of those tables.

    A side whose entry in `count_columns` is None lists records.
    """

    def __init__(
        self, inputs: Inputs, by_side: Sequence[Mapping[str, Derived]], count_columns: Sequence[str | None]
    ) -> None:
        self.inputs = inputs
        self.by_side = by_side
        self.by_keys: list[Key] = []
        keys_by_side: list[list[TableKey]] = [[] for _ in inputs.sources]
        for position, name in enumerate(inputs.columns.by):
            columns = self._stored_columns_by_side(name)
            dtype = key_dtype(list(columns.values()), unit=None)
            key = Key(role="by", name=name, column=f"by{position}", dtype=dtype)
            self.by_keys.append(key)
            for side, column in columns.items():
                keys_by_side[side].append(TableKey(key, column.name, column))
        self.tables: list[Table] = []
        for side, source in enumerate(inputs.selected()):
            layout = self._layout(side, keys_by_side[side], count_columns[side])
            self.tables.append(Table(side, source, layout, keys_by_side[side], inputs.reading))

    def _stored_columns_by_side(self, name: str) -> dict[int, Column]:
        """Return the column of a name for each side that stores it."""
        columns = {}
        for side, source in enumerate(self.inputs.sources):
            if stored_name := find_column(name, source.sample.columns):
                columns[side] = self.inputs.types.column(source, stored_name)
        return columns

    def _layout(self, side: int, keys: Sequence[TableKey], count: str | None) -> Layout:
        """Make a side's layout, in which the columns that its variables need are the category."""
        layout = Layout(
            kind="long" if count else "records",
            by={table_key.key.name: table_key.stored_name for table_key in keys},
            map=[],
            time=[],
            category=needs_of(self.by_side[side].values()),
            counts=[count] if count else [],
        )
        taken = {*layout.keys, *layout.counts}
        ignored = self.inputs.columns.ignore
        present = self.inputs.sources[side].sample.columns
        layout.unused = [name for name in present if name not in taken and not find_column(name, ignored)]
        return layout

    def encode(
        self,
        table: Table,
        raw: pl.DataFrame,
        locate: Locate,
        names: Sequence[str],
        *,
        by: bool = False,
        as_levels: bool = False,
    ) -> Factorized:
        """Number lines by some variables, as text in columns 0, 1…, after the `by` keys if those are wanted.

        Each is worked out once for each distinct line, so two numbers may have equal labels.
        """
        variables = [self.by_side[table.side][name] for name in names]
        table_keys = table.keys if by else []
        needs = [table_key.stored_name for table_key in table_keys] + needs_of(variables)
        if not needs:
            return Factorized(np.zeros(raw.height, np.int32), pl.DataFrame(height=1))

        def convert(lines: pl.DataFrame) -> pl.DataFrame:
            converted = {}
            for key, stored_name, column in table_keys:
                converted[key.column] = column.keys(values_of(lines, stored_name), key.dtype)
            for position, (name, derived) in enumerate(zip(names, variables, strict=True)):
                values = derived.values(lines)
                text = derived.column.levels(values) if as_levels else derived.column.text(values)
                table.note_totals(derived.column.name if derived.is_stored else name, text)
                converted[str(position)] = text
            return pl.DataFrame(converted)

        with placing(locate):
            return convert_distinct(pick(raw, list(dict.fromkeys(needs))), convert)
