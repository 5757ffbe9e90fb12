"""The lines of the tables of `values`, which wait within a task until they are worth a part."""

import polars as pl

from fastscore.kernels.jit import Ids
from fastscore.results.parts import Part
from fastscore.runtime.frames import concat
from fastscore.tabulations.writing import GroupWriter

LEAST_PART_LINES = 200_000


def constant(name: str, text: str, rows: int) -> pl.Series:
    """Make a column that has one text on every line."""
    return pl.repeat(text, rows, dtype=pl.String, eager=True).alias(name)


def joined_text(keys: pl.DataFrame) -> pl.Series:
    """Return each line's keys as one text, with commas between them. A single key that is blank stays null."""
    if keys.width == 1:
        return keys.to_series().cast(pl.String)
    return keys.select(pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=",")).to_series()


class TaskWriter:
    """Writes the tables' lines for one task."""

    def __init__(self, writer: GroupWriter, parts: list[Part]) -> None:
        """The parts that it writes are added to `parts`."""
        self._writer = writer
        self._parts = parts
        self._waiting: dict[str, list[pl.DataFrame]] = {}

    def add(self, table: str, lines: pl.DataFrame, groups: Ids) -> None:
        """Add lines to a table, given the group of each."""
        frames = self._waiting.setdefault(table, [])
        frames.append(self._writer.labelled(lines, groups))
        if sum(frame.height for frame in frames) >= LEAST_PART_LINES:
            self._write(table)

    def finish(self) -> None:
        """Write the lines that are still waiting."""
        for table in list(self._waiting):
            self._write(table)

    def _write(self, table: str) -> None:
        self._parts.append(self._writer.write_labelled(table, concat(self._waiting.pop(table))))
