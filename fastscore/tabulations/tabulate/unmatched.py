"""The lines that a lookup has no value for, which the levels and tables that need the value leave out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from fastscore.tables.deriving.lookups import Lookup
from fastscore.tabulations.tabulate.cascade import AreaBatch
from fastscore.tabulations.tabulate.hierarchy import Hierarchy
from fastscore.tabulations.tabulate.profiles import IN_DOMAIN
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


def unmatched_in(batch: AreaBatch, name: str, profiles: Mapping[str, pl.Series], hierarchy: Hierarchy) -> Unmatched:
    """Add up the cells of some of the finest areas that have no value of a looked-up column."""
    counts = batch.cells.counts
    if name in profiles:
        is_unmatched = profiles[name].is_null().to_numpy()[counts.category]
    else:
        is_unmatched = hierarchy.column(name, batch.columns).is_null().to_numpy()[counts.row]
    is_real = counts.category != IN_DOMAIN
    return Unmatched(
        truth=counts.truth[is_unmatched].sum(),
        release=counts.release[is_unmatched].sum(),
        has_any_match=bool((is_real & ~is_unmatched).any()),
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
