"""The ranking of a result's groups: their order, their figures, and the answer in words."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from fastscore.core.errors import first_few
from fastscore.report.ranking.columns import Cell, Column, deciding_columns, further_columns, signed_columns
from fastscore.report.ranking.ranker import Units, ranker_of
from fastscore.report.ranking.standings import Standing, standings_of
from fastscore.results.chance import Interval, paired_interval
from fastscore.results.groups import OneGroup
from fastscore.results.result import Result


class Ranking:
    """The groups of a result, from the best to the worst. If there are too many, those in the middle are left out."""

    def __init__(self, result: Result, most: int) -> None:
        self._result = result
        self._ranker = ranker_of(result)
        self._lacking = [table for table in self._ranker.kind.ranked_tables if table not in result.tables]
        self._all = standings_of(self._ranker)
        self.standings = self.ends(most)

    def ends(self, most: int) -> list[Standing]:
        """Return at most so many standings. If that is not all, a quarter of them are the worst."""
        if len(self._all) <= most:
            return self._all
        worst = max(most // 4, 1)
        return self._all[: most - worst] + self._all[-worst:]

    def result_of(self, standing: Standing) -> Result:
        """Return a group as a result of its own."""
        return OneGroup(self._result, standing.group)

    @cached_property
    def deciding(self) -> list[Column]:
        """The columns that decide the order."""
        return deciding_columns(self._ranker, self.standings)

    @cached_property
    def further(self) -> list[Column]:
        """The other figures of the summary."""
        return further_columns(self._ranker, self.standings)

    @cached_property
    def signed(self) -> list[Column]:
        """The signed errors."""
        return [] if self._lacking else signed_columns(self._ranker, self.standings)

    @property
    def columns(self) -> list[Column]:
        """All of those. Only the last can have notes."""
        return [*self.deciding, *self.further, *self.signed]

    @property
    def title(self) -> str:
        """The answer, in one sentence."""
        best, count = self._all[0], len(self._all)
        if count == 1:
            return f"{best.name} is the only release"
        if all(standing.passed is False for standing in self._all):
            return f"None of the {count:,} releases passes every gate"
        if best.objection or (self._result.gates and not best.passed):
            return f"None of the {count:,} releases can be recommended"
        if level := sum(standing.place == 1 for standing in self._all[1:]):
            others = self._all[1].name if level == 1 else f"{level:,} others"
            return f"{best.name} and {others} are level in first place, of {count:,} releases"
        return f"{best.name} ranks first of {count:,} releases"

    @cached_property
    def sentences(self) -> list[str]:
        """What is said under the table: how it is ranked, whether the lead could be chance, and what is left out."""
        sentences = [self._order(), *self._ranker.cautions()]
        if len(self._all) > 1:
            sentences.insert(0, self._chance(*self._all[:2]))
        if self._lacking:
            sentences.append(f"Keep {' and '.join(self._lacking)} to see signed errors, and what could be chance.")
        if left_out := len(self._all) - len(self.standings):
            sentences.append(f"The {left_out:,} in the middle are left out. The summary has them all.")
        return [sentence for sentence in sentences if sentence]

    def _order(self) -> str:
        figures = self._ranker.order_in_words()
        sentence = f"They are ranked by {figures}."
        if self._result.gates:
            passing = f"{sum(bool(standing.passed) for standing in self._all):,} of {len(self._all):,}"
            sentence = f"Every gate was passed by {passing}. They are ranked by that, then by {figures}."
        if marked := [standing.name for standing in self._all if standing.objection]:
            sentence += f" The figures of {first_few(marked, 3)} are no praise, as the verdict says, and so come last."
        return sentence

    def _chance(self, first: Standing, second: Standing) -> str:
        if self._lacking:
            return ""
        units, others = (self._ranker.units(self.result_of(standing)) for standing in (first, second))
        interval = _lead(units, others) if units and others else None
        if not (units and interval):
            return "The result has too few units to pair, so it cannot tell whether a lead could be chance."
        low, high = (_signed(interval.change + side * interval.reach) for side in (-1, 1))
        better = first if (interval.change > 0) != units.is_error else second
        favour = "" if interval.could_be_chance else f", and favours {better.name}"
        return (
            f"In {units.figure}, the difference between the first two {interval.in_words}{favour}. Over "
            f"{interval.units:,} {units.nouns}, the 95% interval of the first less the second is {low} to {high}."
        )


def _lead(first: Units, second: Units) -> Interval | None:
    keys = first.lines.drop("rows", "score").collect_schema().names()
    a, b = (
        units.lines.rename({"rows": f"{side}_rows", "score": f"{side}_score"})
        for side, units in (("a", second), ("b", first))
    )
    pairs: pl.LazyFrame = a.join(b, on=keys, how="full", coalesce=True, nulls_equal=True)
    interval = paired_interval(pairs, keys)
    return interval and interval._replace(reach=interval.reach * first.shared_by)


def _signed(number: float) -> str:
    return ("+" if number > 0 else "") + Cell(round(number, 12)).text


def in_bands(columns: Sequence[Column], most: int) -> list[Sequence[Column]]:
    """Share some columns evenly among as few tables as hold at most so many each."""
    tables = -(-len(columns) // most)
    return [columns[len(columns) * table // tables : len(columns) * (table + 1) // tables] for table in range(tables)]
