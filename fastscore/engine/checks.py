"""What can be told about two tables only once they have been scored."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, plural
from fastscore.core.notices import Notice
from fastscore.engine import diagnose
from fastscore.engine.sink import EXAMPLES, Progress
from fastscore.kernels import tally
from fastscore.tables.near_misses import near_miss
from fastscore.tables.pair import Tables
from fastscore.tables.records import forgotten_count
from fastscore.tables.screening import sentinels
from fastscore.tables.source import SAMPLE_ROWS
from fastscore.tables.totals import total_line

LEAST_TOTAL = 5000  # Below it, the whole could be a multiple by chance.
MOST_TIMES = 17  # Each level of subtotals adds one, and each further dimension with a total doubles it.


def check_totals_make_sense(tables: Tables, progress: Progress) -> None:
    """Refuse a score that a mistake has made meaningless."""
    sums = progress.sums["segments"].sum(axis=0)
    if sum(np.sum(progress.sums.get(f"{table.name}_only_rows", 0)) for table in tables.sides) == sums[tally.N]:
        raise diagnose.no_common_key(tables)
    for table, total, alone in zip(
        tables.sides, (tally.TRUTH_TOTAL, tally.RELEASE_TOTAL), (tally.FN, tally.FP), strict=True
    ):
        one_line_a_cell = table.layout.kind == "records" and sums[total] == sums[tally.TP] + sums[alone]
        if one_line_a_cell and (error := forgotten_count(table)):
            raise error


def table_warnings(tables: Tables, progress: Progress) -> list[Notice]:
    """Those of reading, and what the whole tables have shown."""
    for notice in _grand_totals(tables, progress):
        tables.sides[0].warn(notice)
    for notice in sentinels(tables.sides[1].source.label, -progress.largest.get("negative", (0.0,))[0]):
        tables.sides[1].warn(notice)
    warnings = list(dict.fromkeys(warning for table in tables.sides for warning in table.warnings))
    for table, count in zip(tables.sides, progress.sums["categories"][1:].tolist(), strict=True):
        if count:
            labels = progress.lone_categories[table.side].cast(pl.String).fill_null("").rows()
            shown = first_few([", ".join(parts) for parts in labels], EXAMPLES, count)
            text = f"{plural(count, 'category', 'categories')} in the {table.name} only: {shown}."
            warnings.append(Notice(f"{table.name}-only-categories", text))
    names = {key.column: key.name for key in tables.keys}
    for lone in (progress.lone_rows, progress.lone_categories):
        near = near_miss(lone[0], lone[1], of_dates=False) if len(lone) == 2 else None
        warnings += [near.as_warning(names.get(near.column, "category"))] if near else []
    return warnings


def _grand_totals(tables: Tables, progress: Progress) -> Iterator[Notice]:
    """Beyond the first lines, a total shows in that the table adds up to exactly some times as much."""
    truth, whole = tables.sides[0], progress.sums["segments"][0, tally.TRUTH_TOTAL]
    for role in ("map", "time", "category") if truth.source.sample.height >= SAMPLE_ROWS else ():
        total, key = progress.largest.get(role, (0.0, {}))
        lines = progress.sums.get(f"{role}_lines", [0])[0] / len(progress.sums["segments"])
        if total >= LEAST_TOTAL and 2 <= (times := round(whole / total)) < min(lines, MOST_TIMES):
            own = [(name, key[part.column]) for part, name in truth.keys if part.role == role]
            if own and math.isclose(times * total, whole, rel_tol=1e-13) and truth.layout.kind != "records":
                yield total_line(truth.source.label, *own[-1])
