"""The lines that a lookup has no value for, which the levels and tables that need the value leave out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastscore.tables.deriving.lookups import Lookup
from fastscore.tabulations.tabulate.cascade import AreaBatch
from fastscore.tabulations.tabulate.hierarchy import Hierarchy
from fastscore.tabulations.tabulate.profiles import ProfileBook
from fastscore.tabulations.writing import as_count


@dataclass
class Unmatched:
    """Each side's total of the cells that have no value of one looked-up column."""

    truth: float
    release: float
    has_any_match: bool  # Whether any cell does have a value.

    def merge(self, other: Self) -> None:
        """Take in what other cells have shown."""
        self.truth += other.truth
        self.release += other.release
        self.has_any_match |= other.has_any_match


def unmatched_in(batch: AreaBatch, name: str, profiles: ProfileBook, hierarchy: Hierarchy) -> Unmatched:
    """Add up the cells of some of the finest areas that have no value of a looked-up column."""
    cells = batch.cells
    if name in profiles.columns:
        values, is_counted = profiles.values()[name]
        lacks_value = values.is_null().to_numpy()[cells.profile]
    else:
        is_counted = profiles.are_summed_for(())
        lacks_value = hierarchy.column(name, batch.columns).is_null().to_numpy().repeat(np.diff(cells.starts))
    is_counted_cell = is_counted[cells.profile]
    is_unmatched = is_counted_cell & lacks_value
    return Unmatched(
        truth=cells.truth[is_unmatched].sum(),
        release=cells.release[is_unmatched].sum(),
        has_any_match=bool((is_counted_cell & ~lacks_value).any()),
    )


def refuse_useless_lookups(unmatched: Mapping[str, Unmatched], lookups: Mapping[str, Lookup]) -> None:
    """Refuse a looked-up column that no line has a value of."""
    for name, lookup in lookups.items():
        if name not in unmatched or not unmatched[name].has_any_match:
            raise lookup.no_match(name)


def unmatched_totals(unmatched: Mapping[str, Unmatched]) -> dict[str, dict[str, float]]:
    """Return the totals by side and column, as a summary holds them."""
    return {
        "truth": {name: as_count(totals.truth) for name, totals in unmatched.items()},
        "release": {name: as_count(totals.release) for name, totals in unmatched.items()},
    }
