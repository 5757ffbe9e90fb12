"""People with several records: how many records each has, and how a column changes from one to their next."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from fastscore.core.status import Status
from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.counting import MarginalCounter
from fastscore.tabulations.marginals.design import Marginal
from fastscore.tabulations.marginals.exchanging import exchange_by, measure_partitions, send
from fastscore.tabulations.marginals.figures import MeasuredMarginals
from fastscore.tabulations.marginals.held import NOBODY, HeldRecords, Owner
from fastscore.tabulations.marginals.lines import LineHolding, Lines
from fastscore.tabulations.marginals.measuring import MarginalMeasurer
from fastscore.tabulations.marginals.ordering import places_in_time
from fastscore.tabulations.marginals.records import RecordLayout
from fastscore.tabulations.marginals.spreads import spread_of_codes
from fastscore.tabulations.marginals.unpacking import Unpacker

_PERSON = ["side", "group", "person"]


@dataclass(frozen=True)
class People:
    """What the two sides' people show, in each group of a batch."""

    counts: Floats  # [group, side]
    records_ks: Floats  # [group]
    has_unplaced: bool  # Whether any record has no person, or no place in the order.
    transitions: MeasuredMarginals | None  # Their columns are those that are followed, and then each again.
    pair_of_column: dict[int, Marginal]  # The marginal of the transitions of each column that is followed.

    def transition_tvds(self) -> Floats:
        """Return the distance [group, followed column], with NaN where the truth has no transition."""
        if self.transitions is None:
            return np.empty((len(self.counts), 0))
        distances = self.transitions.tvd(list(self.pair_of_column.values()))
        return np.where(self.transitions.measurer.totals[:, :1] > 0, distances, np.nan)

    def figures(self) -> dict[str, Floats]:
        """Return the figures [group] of the summary."""
        distances = self.transition_tvds()
        return {
            "truth": self.counts[:, 0],
            "release": self.counts[:, 1],
            "records_ks": self.records_ks,
            "transition_tvd": distances.mean(axis=1) if distances.size else np.full(len(distances), np.nan),
        }


@dataclass
class _PeopleSeen:
    """What some people have shown."""

    sizes: Counter[tuple[int, int, float]] = field(default_factory=Counter)  # People by side, group and their records.
    transitions: Counter[int] = field(default_factory=Counter)  # The lines that are held for each side.
    has_unplaced: bool = False

    def merge(self, other: Self) -> None:
        self.sizes.update(other.sizes)
        self.transitions.update(other.transitions)
        self.has_unplaced |= other.has_unplaced


def measure_people(layout: RecordLayout, records: HeldRecords, workspace: Workspace, status: Status) -> People:
    """Bring each person's records together, and compare the two sides' people."""
    assert layout.person_place is not None
    places = [place for place, column in enumerate(layout.scored) if layout.order and column is not layout.order]
    followed = [layout.scored[place] for place in places]
    unpack = Unpacker([*followed, layout.order] if layout.order else [], records)
    times = places_in_time(layout.order) if layout.order else None
    holding = LineHolding(workspace, workspace.for_counts.spare())
    by_person = exchange_by(_PERSON, workspace)
    send(records, partial(_records_in, unpack, layout.person_place, times), by_person)
    seen = measure_partitions(by_person, records.pool, _PeopleSeen, partial(_follow, holding))

    sizes = sorted({size for _, _, size in seen.sizes})
    position_of_size = {size: position for position, size in enumerate(sizes)}
    people = np.zeros((records.groups, len(sizes), 2))
    for (side, group, size), count in seen.sizes.items():
        people[group, position_of_size[size], side] = count
    pairs: dict[int, Marginal] = {place: (position, len(places) + position) for position, place in enumerate(places)}
    transitions = None
    if followed:
        lines = [seen.transitions[side] for side in range(2)]
        held = HeldRecords(holding, (Owner(0), Owner(1)), lines, records.pool, records.groups, has_weights=True)
        transitions = _measure_transitions(followed, list(pairs.values()), held, workspace, status)
    records_ks = spread_of_codes(np.array(sizes, float), people, people).ks
    return People(people.sum(axis=1), records_ks, seen.has_unplaced, transitions, pairs)


def _records_in(
    unpack: Unpacker, person_place: int, times: Floats | None, side: int, share: Iterator[Lines]
) -> Iterator[pl.DataFrame]:
    """Yield the person of some lines and, if there is an order, their time and the rank of each followed level."""
    for unpacked in unpack.in_parts(share):
        columns = {
            "side": np.full(unpacked.lines.length, side, np.int32),
            "group": unpacked.groups,
            "person": unpacked.lines.values(person_place).view(np.int64),
            "records": unpacked.weights,
        }
        if times is not None:
            *followed, _ = unpack.columns
            columns["time"] = unpack.values(unpacked, len(followed), times)
            for position, column in enumerate(followed):
                columns[str(position)] = column.rank_of_level.take(unpacked.levels[position])
        yield pl.DataFrame(columns).filter(pl.col("records") > 0)


def _follow(holding: LineHolding, lines: pl.DataFrame) -> _PeopleSeen:
    """Count the records of some people, and hold a line for each step from a record to that person's next."""
    placed = lines.filter(pl.col("person") != NOBODY)
    sizes = placed.group_by(_PERSON).agg(pl.sum("records")).group_by("side", "group", "records").len()
    seen = _PeopleSeen(Counter({(side, group, size): people for side, group, size, people in sizes.rows()}))
    if "time" in lines.columns:
        placed = placed.filter(pl.col("time").is_not_nan())
        for (side,), steps in _steps_of(placed).partition_by("side", as_dict=True, include_key=False).items():
            *levels, groups, counts = (column.to_numpy() for column in steps)
            holding.add(Lines.of([*levels, groups, counts]), Owner(side))
            seen.transitions[side] = steps.height
    seen.has_unplaced = placed.height < lines.height
    return seen


def _steps_of(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the side, the levels before and after, the group and the count of each step."""
    levels = [name for name in lines.columns if name.isdigit()]
    ordered = lines.sort(*_PERSON, "time")
    has_next = pl.all_horizontal(pl.col(_PERSON) == pl.col(_PERSON).shift(-1)).fill_null(False)
    if ordered.select((has_next & (pl.col("time") == pl.col("time").shift(-1))).any()).item():
        ordered = ordered.sort(*_PERSON, "time", *levels)  # The order of the file's lines must decide nothing.
    before = pl.col(levels)
    onward = ordered.select("side", before, before.shift(-1).name.suffix("+"), "group", records=pl.lit(1.0))
    repeats = ordered.select("side", before, before.name.suffix("+"), "group", pl.col("records") - 1)
    return pl.concat([onward.filter(ordered.select(has_next).to_series()), repeats.filter(pl.col("records") > 0)])


def _measure_transitions(
    followed: Sequence[BinnedColumn], pairs: list[Marginal], steps: HeldRecords, workspace: Workspace, status: Status
) -> MeasuredMarginals:
    """Measure steps as if they were records, with each followed column before and after."""
    columns = [
        BinnedColumn(column.name, place, labels=column.labels.gather(column.levels_by_label))
        for place, column in enumerate([*followed, *followed])
    ]
    counter = MarginalCounter(columns, steps, workspace)
    measurer = MarginalMeasurer(columns, counter.margins())
    return MeasuredMarginals(columns, measurer, counter.measure(pairs, measurer, status))
