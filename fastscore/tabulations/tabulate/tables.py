"""From the merged sums to `by_table`, `by_cell` and `by_size`, and to the summary's figures."""

from functools import partial

import numpy as np
import polars as pl

from fastscore.runtime.pool import Pool
from fastscore.tabulations.reading import Writer
from fastscore.tabulations.tabulate.catalogue import TABULATED
from fastscore.tabulations.tabulate.measuring import POOLED, Measurer
from fastscore.tabulations.tabulate.sums import Sums, as_columns

Figures = dict[str, dict[str, dict[str, float | None]]]  # By level, table and measure.


def write_figures(
    measurer: Measurer, levels: list[str], groups: int, writer: Writer, pool: Pool
) -> tuple[Figures, list[Figures]]:
    """Write the three tables. Returns the figures of all the groups together, and of each."""
    measurer.finish(levels, groups, pool)
    skips_zeros = measurer.measures.zero_truth == "skip"

    def figures_of(group: int) -> Figures:
        return {
            level: {
                table: measurer.sums[group, level, table].figures(skips_zeros=skips_zeros) for table in measurer.tables
            }
            for level in levels
        }

    by_group = list(map(figures_of, range(groups)))
    for group, figures in enumerate(by_group):
        sums = {(level, table): measurer.sums[group, level, table] for level in levels for table in measurer.tables}
        writer.write("by_table", group, partial(_by_table, figures))
        writer.write("by_cell", group, partial(_by_cell, measurer, sums, by_class=False))
        writer.write("by_size", group, partial(_by_cell, measurer, sums, by_class=True))
    return figures_of(POOLED) if groups > 1 else by_group[0], by_group


def _by_table(figures: Figures) -> pl.DataFrame:
    lines = [
        {"level": level, "table": table, **own} for level, tables in figures.items() for table, own in tables.items()
    ]
    types = {name: pl.Int64 if measure.is_count else pl.Float64 for name, measure in TABULATED.items()}
    return pl.DataFrame(lines, schema_overrides=types)


def _by_cell(measurer: Measurer, sums: dict[tuple[str, str], Sums], *, by_class: bool) -> pl.DataFrame:
    frames = []
    for (level, table), own in sums.items():
        figures = own.errors(by_class=by_class, by_cell=True, skips_zeros=measurer.measures.zero_truth == "skip")
        labels = measurer.tables[table].labels
        size_class, cell = np.divmod(np.arange(figures["n"].size), len(labels))
        sizes = (
            {"size_from": pl.Series(measurer.measures.size_classes, dtype=pl.Float64).gather(size_class)}
            if by_class
            else {}
        )
        lines = pl.DataFrame({"cell": labels.gather(cell)} | sizes | as_columns(figures))
        frames.append(
            lines.select(pl.lit(level).alias("level"), pl.lit(table).alias("table"), pl.all())
            .filter(pl.col("n") > 0)
            .sort("cell", *sizes)
        )
    return pl.concat(frames, rechunk=True)
