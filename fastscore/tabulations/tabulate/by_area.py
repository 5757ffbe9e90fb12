"""The lines of `by_area`."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from fastscore.results.parts import Part
from fastscore.runtime.frames import take
from fastscore.tabulations.tabulate.design import ALL
from fastscore.tabulations.tabulate.measuring import MeasuredAreas
from fastscore.tabulations.tabulate.profiles import joined_labels
from fastscore.tabulations.writing import GroupWriter

MOST_LINES = 1_000_000  # A task writes a part once it has so many lines, and otherwise only when it ends.


class AreaLines:
    """One task's lines, which wait until they are worth a part, whatever levels and groups they are of."""

    def __init__(self, tables: Sequence[str], writer: GroupWriter) -> None:
        self._tables = tables
        self._writer = writer
        self._waiting = pl.DataFrame()
        self._parts: list[Part] = []

    def add(self, measured: MeasuredAreas) -> None:
        """Take in the lines of some areas, at each level that their node serves."""
        if not self._writer.keeps("by_area"):
            return
        for level in measured.batch.node.levels:
            lines = self._lines_of(measured, level)
            self._waiting = self._waiting.vstack(lines) if self._waiting.width else lines
            if self._waiting.height >= MOST_LINES:
                self._write()

    def finish(self) -> list[Part]:
        """Write the lines that are still waiting, and return all the parts."""
        if self._waiting.height:
            self._write()
        return self._parts

    def _write(self) -> None:
        self._parts.append(self._writer.write_labelled("by_area", self._waiting))
        self._waiting = pl.DataFrame()

    def _lines_of(self, measured: MeasuredAreas, level: str) -> pl.DataFrame:
        batch, chosen, figures = measured
        areas = joined_labels([batch.columns[name] for name in batch.node.levels[level]], ALL, len(batch.groups))
        keys = areas.alias("area").to_frame()
        if len(chosen) < keys.height:
            keys = take(keys, chosen)
        columns = [
            _repeated("level", [level], len(chosen) * len(self._tables)),
            _repeated("table", self._tables, len(chosen)),
            _end_to_end(keys.to_series().clone() for _ in self._tables),
            *(pl.Series(name, by_table.ravel()) for name, by_table in figures._asdict().items()),
        ]
        return self._writer.labelled(pl.DataFrame(columns), np.tile(batch.groups[chosen], len(self._tables)))


def _repeated(name: str, labels: Sequence[str], times: int) -> pl.Series:
    """Return a column that has each of some labels so many times in turn."""
    return _end_to_end(pl.Series(name, [label]).new_from_index(0, times) for label in labels)


def _end_to_end(columns: Iterable[pl.Series]) -> pl.Series:
    """Join columns without a copy. The first is changed in place."""
    whole, *rest = columns
    for column in rest:
        whole.append(column)
    return whole
