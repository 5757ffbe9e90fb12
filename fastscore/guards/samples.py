"""The first lines of a table, as the guards look at them. They decide warnings, and never a figure."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.text import is_opaque


def as_matrix(counts: pl.DataFrame) -> Floats:
    """Return counts as [line, column], kept small enough to be added up."""
    return counts.to_numpy().astype(np.float64, copy=False).clip(-1e18, 1e18)


def first_counts(table: Table) -> Floats:
    """Return the counts of the first lines, as [line, column]."""
    return as_matrix(table.sample_counts)


def distinct_lines(table: Table, names: Sequence[str]) -> int:
    """Count the different values that some columns have together in the first lines."""
    return factorize(pick(table.source.sample, list(names))).distinct.height


def level_sizes(table: Table, name: str) -> Ints:
    """Count the first lines that have each value of a column, in the order in which those values appear."""
    return np.bincount(factorize(pick(table.source.sample, [name])).ids)


def comparable(table: Table, names: Sequence[str]) -> list[str]:
    """Return those of some columns whose values can be compared."""
    return [name for name in names if not is_opaque(table.source.sample[name].dtype)]
