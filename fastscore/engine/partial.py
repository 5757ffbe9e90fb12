"""What a scored batch yields: its rows, and sums that merge with any other batch's."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.allocation import zeros
from fastscore.engine.error_measures import ErrorSums
from fastscore.engine.plan import GROUP, SUMS, Plan
from fastscore.frames import Numbered, number_rows, pick
from fastscore.kernels import tally
from fastscore.kernels.jit import Floats, Ints, read_only
from fastscore.kernels.metric import Rows


class Coverage(NamedTuple):
    """The counts in a summary's `coverage`, but for blind rows, which tallies hold."""

    truth_only_rows: int = 0
    release_only_rows: int = 0
    empty_rows: int = 0
    clipped_cells: int = 0
    missing_cells: int = 0


@dataclass(frozen=True)
class Totals:
    """One group's overall sums."""

    segment: Floats = field(default_factory=lambda: np.zeros(tally.SEGMENT_FIELDS))
    coverage: Ints = field(default_factory=lambda: np.array(Coverage()))
    errors: ErrorSums | None = None

    def __add__(self, other: "Totals") -> "Totals":
        errors = self.errors + other.errors if self.errors and other.errors else self.errors or other.errors
        return Totals(self.segment + other.segment, self.coverage + other.coverage, errors)


class Partial(NamedTuple):
    """A scored batch of one group."""

    group: int
    maps: Numbered
    times: Numbered
    rows: Rows
    totals: Totals
    tallies: dict[str, pl.DataFrame]  # By the exchange that merges them.


def as_tally(keys: pl.DataFrame, sums: Floats, group: int | None = None) -> pl.DataFrame:
    """Keys beside their lines of sums, as a frame that can be partitioned and spilled."""
    groups = [] if group is None else [pl.Series(GROUP, np.full(len(sums), group, np.int32))]
    return pl.DataFrame([*groups, *keys.get_columns(), pl.Series(SUMS, sums)])


def merged(frame: pl.DataFrame, *, has_moments: bool) -> tuple[pl.DataFrame, Floats]:
    """Each distinct key of some tallies, and its merged sums."""
    ids, keys = number_rows(pick(frame, frame.columns[:-1]))
    tallies = read_only(frame.get_column(SUMS).to_numpy())
    sums = zeros((keys.height, tallies.shape[1]))
    tally.merge_tallies(ids, tallies, has_moments, sums)
    return keys, sums


def series_of(keys: pl.DataFrame, points: Floats, fields: int) -> tuple[pl.DataFrame, Floats]:
    """Each distinct key, and the tally of its points."""
    ids, distinct = number_rows(keys)
    sums = zeros((distinct.height, fields))
    tally.tally_points(ids, read_only(points), sums)
    return distinct, sums


def summarise(
    plan: Plan,
    group: int,
    keys: pl.DataFrame,
    times: Numbered,
    rows: Rows,
    coverage: Coverage,
    errors: ErrorSums | None,
) -> Partial:
    """Add up scored rows by map segment and by time."""
    maps = number_rows(pick(keys, plan.columns("map")))
    by_map, by_time = (zeros((found.distinct.height, tally.SEGMENT_FIELDS)) for found in (maps, times))
    tally.tally_rows(maps.ids, rows, True, by_map)
    tally.tally_rows(times.ids, rows, False, by_time)
    tallies = {"maps": as_tally(maps.distinct, by_map, group), "times": as_tally(times.distinct, by_time, group)}
    if plan.measures.trend_window:
        tallies["points"] = as_tally(keys, np.column_stack([rows.truth_total, rows.release_total]), group)
    empty_rows = int(np.count_nonzero((rows.truth_total == 0) & (rows.release_total == 0)))
    totals = Totals(by_time.sum(axis=0), np.array(coverage._replace(empty_rows=empty_rows)), errors)
    return Partial(group, maps, times, rows, totals, tallies)
