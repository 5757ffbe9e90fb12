"""Keys of text that have few values, which travel as codes."""

import polars as pl

from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Ids
from fastscore.runtime.factorizing import Factorized, factorize
from fastscore.runtime.frames import column_of, take
from fastscore.tables.arranging.codebook import Codebook
from fastscore.tables.arranging.table import Table
from fastscore.tables.source import Locate

FEW_LABELS = 2048


def codes_in(codebook: Codebook, keys: Factorized, side: int) -> Ids:
    """Return each line's code. The codes are written over `keys.ids`, to save an array."""
    look_up(codebook.encode(keys.distinct, side), keys.ids, keys.ids)
    return keys.ids


class LabelBooks(dict[str, Codebook]):
    """A book for each of some key columns, by the engine's name for it. Any other key stays as it is."""

    def key_of_lines(self, table: Table, raw: pl.DataFrame, locate: Locate, name: str) -> pl.Series:
        """Return one key for every line."""
        if name in self:
            return self._as_codes(table.encode(raw, locate, [name]), table.side)
        return table.key_column(raw, locate, name)

    def numbered_keys(self, table: Table, raw: pl.DataFrame, locate: Locate, names: list[str]) -> Factorized:
        """Number the lines by some keys."""
        ids, distinct = table.encode(raw, locate, names)
        columns = [
            self._as_codes(factorize(key.to_frame()), table.side) if key.name in self else key for key in distinct
        ]
        return Factorized(ids, pl.DataFrame(columns))

    def _as_codes(self, labels: Factorized, side: int) -> pl.Series:
        (name,) = labels.distinct.columns
        return column_of(name, codes_in(self[name], labels, side))

    def with_labels(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Return some keys with their text in place of its codes."""
        return pl.DataFrame(
            [take(self[key.name].labels, key.to_numpy()).to_series() if key.name in self else key for key in keys]
        )
