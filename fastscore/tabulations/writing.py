"""Writing the tables of a result of `tabulate`, `marginals` or `values`."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from fastscore.core.catalogue import Catalogue, Measure
from fastscore.core.settings import Output
from fastscore.engine.cells.groups import as_stored
from fastscore.kernels.jit import Ids
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import KeyValue, StoredKey, as_json
from fastscore.runtime.frames import take
from fastscore.tabulations.reading import Groups


def as_count(total: float) -> float:
    """Return a total as a summary shows it: without a fraction, unless it has one."""
    return int(total) if float(total).is_integer() else float(total)


def dtype_of(measure: Measure) -> pl.DataType:
    """Return the type in which a table holds a measure."""
    return pl.Int64() if measure.is_count else pl.Float64()


class GroupWriter:
    """Writes lines with the `by` keys of their group in front. Any task may use it."""

    def __init__(
        self, store: PartStore, groups: Groups, catalogue: Catalogue, output: Output, map_keys: Sequence[str] = ()
    ) -> None:
        self._store = store
        self._kept = output.kept_among(catalogue.tables)
        self._labels = as_stored(groups.labels, as_text=output.keys_as_text)
        self._taken = set(catalogue.column_names)
        self.by_keys = [self.claim("by", key.name) for key in groups.keys]
        self.map_keys = [self.claim("map", name) for name in map_keys]

    def claim(self, role: str, name: str) -> StoredKey:
        """Give a key a name that no other column of the tables has."""
        stored_name = name
        while stored_name in self._taken:
            stored_name = f"key_{stored_name}"
        self._taken.add(stored_name)
        return {"role": role, "name": name, "stored_name": stored_name}

    def group_labels(self) -> list[dict[str, KeyValue]]:
        """Return the `by` keys of each group, as a summary holds them. Without any `by`, there are none."""
        if not self.by_keys:
            return []
        return [
            {key["name"]: as_json(value) for key, value in zip(self.by_keys, line, strict=True)}
            for line in self._labels.rows()
        ]

    def keeps(self, table: str) -> bool:
        """Tell whether a table is to be written."""
        return table in self._kept

    def write(self, table: str, group: int, make_lines: Callable[[], pl.DataFrame]) -> list[Part]:
        """Add a group's lines to a table, and return the parts that hold them. They are made only if it is kept."""
        if not self.keeps(table):
            return []
        lines = make_lines()
        return [self.write_labelled(table, self.labelled(lines, np.full(lines.height, group, np.int32)))]

    def labelled(self, lines: pl.DataFrame, groups: Ids) -> pl.DataFrame:
        """Put the `by` keys in front of some lines, given the group of each."""
        if not self.by_keys:
            return lines
        labels = take(self._labels, groups)
        keys = [column.alias(key["stored_name"]) for column, key in zip(labels, self.by_keys, strict=True)]
        return pl.DataFrame([*keys, *lines])

    def write_labelled(self, table: str, lines: pl.DataFrame) -> Part:
        """Add lines that have their `by` keys to a table, and return the part that holds them."""
        return self._store.write(table, lines)
