"""Tables of records or counts, read by the variables that a command names."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, did_you_mean, first_few, quoted
from fastscore.runtime.factorizing import Factorized
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import Layout, quotable_names
from fastscore.tables.arranging.table import Key, Table, TableKey
from fastscore.tables.columns.column_type import key_dtype
from fastscore.tables.columns.faults import convert_distinct, placing
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import Locate, Source, find_column, sentence, values_of


def unknown_column(name: str, role: str, source: Source, others: Sequence[str] = ()) -> InputError:
    """The error for a column that a flag names and a source lacks. `others` are the columns that lookups add."""
    known = [*quotable_names(source.sample.columns), *others]
    message = f"{sentence(source.label)} has no column {quoted(name)} ({role})."
    message += f" It has {first_few(known, 12) or 'none by name'}.{did_you_mean(name, known)}"
    if len(known) < 2:
        message += f" If it has no header, name its columns with --{source.label.split()[1]}-columns."
    return InputError(message)


class Variables:
    """Each side as a table, and how it gives each variable. Only the `by` columns are keys of those tables."""

    def __init__(
        self, inputs: Inputs, by_side: Sequence[Mapping[str, Derived]], count_columns: Sequence[str | None]
    ) -> None:
        """A side without a column of counts lists records."""
        self.inputs, self.by_side = inputs, by_side
        self.by_keys: list[Key] = []
        table_keys = [list[TableKey]() for _ in inputs.sources]
        for position, name in enumerate(inputs.columns.by):
            stored = ((side, find_column(name, source.sample.columns)) for side, source in enumerate(inputs.sources))
            columns = {side: inputs.types.column(inputs.sources[side], found) for side, found in stored if found}
            self.by_keys.append(Key("by", name, f"by{position}", key_dtype(list(columns.values()), None)))
            for side, column in columns.items():
                table_keys[side].append(TableKey(self.by_keys[-1], column.name, column))
        self.tables = [
            Table(
                side,
                source,
                self._layout(side, table_keys[side], count_columns[side]),
                table_keys[side],
                inputs.reading,
            )
            for side, source in enumerate(inputs.selected())
        ]

    def _layout(self, side: int, keys: Sequence[TableKey], count: str | None) -> Layout:
        needs = list(dict.fromkeys(need for derived in self.by_side[side].values() for need in derived.needs))
        by = {key.name: stored_name for key, stored_name, _ in keys}
        layout = Layout("long" if count else "records", by, [], [], needs, [count] if count else [])
        taken, ignored = {*layout.keys, *layout.counts}, self.inputs.columns.ignore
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
        keys = table.keys if by else []
        needs = [*(key.stored_name for key in keys), *(need for derived in variables for need in derived.needs)]
        if not needs:
            return Factorized(np.zeros(raw.height, np.int32), pl.DataFrame(height=1))

        def convert(lines: pl.DataFrame) -> pl.DataFrame:
            columns = {key.column: column.keys(values_of(lines, name), key.dtype) for key, name, column in keys}
            for place, (name, derived) in enumerate(zip(names, variables, strict=True)):
                values = derived.values(lines)
                columns[str(place)] = derived.column.levels(values) if as_levels else derived.column.text(values)
                table.note_totals(derived.column.name if derived.is_stored else name, columns[str(place)])
            return pl.DataFrame(columns)

        with placing(locate):
            return convert_distinct(pick(raw, list(dict.fromkeys(needs))), convert)
