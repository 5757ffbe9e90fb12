"""The lines of `by_area`."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.kernels.jit import Ids
from fastscore.kernels.tabulating import AreaFigures
from fastscore.results.parts import Part
from fastscore.runtime.allocation import empty
from fastscore.runtime.frames import concat, frame_of, indices, take
from fastscore.tabulations.tabulate.design import ALL
from fastscore.tabulations.tabulate.measuring import MeasuredAreas
from fastscore.tabulations.tabulate.profiles import joined_labels
from fastscore.tabulations.writing import GroupWriter

MOST_LINES = 1_000_000  # A task writes a part once it has so many lines, and otherwise only when it ends.


class _LevelAreas(NamedTuple):
    """Some areas of one level."""

    level: str
    labels: pl.Series
    groups: Ids
    figures: AreaFigures


class AreaLines:
    """One task's lines, which wait until they are worth a part, whatever levels and groups they are of."""

    def __init__(self, tables: Sequence[str], writer: GroupWriter) -> None:
        self._tables = tables
        self._writer = writer
        self._waiting: list[_LevelAreas] = []
        self._parts: list[Part] = []

    def add(self, measured: MeasuredAreas) -> None:
        """Take in some areas, at each level that their node serves."""
        batch, chosen, figures = measured
        if not self._writer.keeps("by_area") or not len(chosen):
            return
        for level, names in batch.node.levels.items():
            labels = joined_labels([batch.columns[name] for name in names], ALL, len(batch.groups)).alias("area")
            if len(chosen) < len(labels):
                labels = take(labels.to_frame(), chosen).to_series()
            self._waiting.append(_LevelAreas(level, labels, batch.groups[chosen], figures))
            if sum(areas.figures.score.size for areas in self._waiting) >= MOST_LINES:
                self._write()

    def finish(self) -> list[Part]:
        """Write the lines that are still waiting, and return all the parts."""
        if self._waiting:
            self._write()
        return self._parts

    def _write(self) -> None:
        """Write a run of lines for each waiting level and each table."""
        runs = list(product(self._waiting, self._tables))
        lengths = [len(areas.labels) for areas, _ in runs]
        run_of_line = indices(np.arange(len(runs), dtype=np.int32).repeat(lengths))
        levels = pl.Series("level", [areas.level for areas, _ in runs])
        tables = pl.Series("table", [table for _, table in runs])
        columns = [concat([areas.labels.to_frame() for areas, _ in runs]).to_series()]
        by_column = zip(*(areas.figures for areas in self._waiting), strict=True)
        for name, by_level in zip(AreaFigures._fields, by_column, strict=True):
            values = np.concatenate(by_level, axis=None, out=empty(sum(lengths), by_level[0].dtype))
            columns.append(pl.Series(name, values))
        lines = frame_of([levels, tables])[run_of_line].hstack(columns)
        groups = np.concatenate([areas.groups for areas, _ in runs])
        self._parts.append(self._writer.write_labelled("by_area", self._writer.labelled(lines, groups)))
        self._waiting = []
