"""What can be told about two tables only once they have been scored."""

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, plural
from fastscore.engine import diagnose
from fastscore.engine.sink import EXAMPLES, Progress
from fastscore.kernels import tally
from fastscore.tables.pair import Tables


def check_totals_make_sense(tables: Tables, progress: Progress) -> None:
    """Refuse a score that a mistake has made meaningless."""
    sums = progress.sums["segments"].sum(axis=0)
    if sum(np.sum(progress.sums.get(f"{table.name}_only_rows", 0)) for table in tables.sides) == sums[tally.N]:
        raise diagnose.no_common_key(tables)
    for table, total, alone in zip(
        tables.sides, (tally.TRUTH_TOTAL, tally.RELEASE_TOTAL), (tally.FN, tally.FP), strict=True
    ):
        one_line_a_cell = table.layout.kind == "records" and sums[total] == sums[tally.TP] + sums[alone]
        if one_line_a_cell and (error := diagnose.forgotten_count(table)):
            raise error


def table_warnings(tables: Tables, progress: Progress) -> list[str]:
    """Those of reading, and the categories that only one side has."""
    warnings = [warning for table in tables.sides for warning in table.layout.warnings]
    for table, count in zip(tables.sides, progress.sums["categories"][1:].tolist(), strict=True):
        if count:
            labels = progress.lone_categories[table.side].cast(pl.String).fill_null("").rows()
            shown = first_few([", ".join(parts) for parts in labels], EXAMPLES, count)
            warnings.append(f"{plural(count, 'category', 'categories')} in the {table.name} only: {shown}.")
    return warnings
