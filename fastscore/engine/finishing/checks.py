"""The evidence that scoring has gathered, and the refusals that only it can tell of."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, plural
from fastscore.core.notices import Notice
from fastscore.core.settings import Columns, Reading, keywords
from fastscore.engine import diagnose
from fastscore.engine.sink import EXAMPLES, Progress
from fastscore.guards.evidence import Evidence, Extreme, Largest, Overlap
from fastscore.guards.records import forgotten_count
from fastscore.guards.reviewing import review
from fastscore.kernels import tally
from fastscore.tables.arranging.pair import Tables

KEYWORDS = keywords(Columns, Reading)  # All that a guard could advise.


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
    """Those of the guards, and of categories that one side lacks."""
    sums = progress.sums["segments"].sum(axis=0)
    evidence = Evidence(
        tables.inputs,
        tables.sides,
        KEYWORDS,
        sums_lines=tables.inputs.columns.sum_duplicates,
        overlaps=list(_overlaps(tables, progress)),
        largest=list(_largest(tables, progress)),
        extremes=[Extreme(side, count) for side, count in progress.extremes],
        totals=(sums[tally.TRUTH_TOTAL], sums[tally.RELEASE_TOTAL]),
    )
    return [*review(evidence), *_lone_categories(tables, progress)]


def _lone_categories(tables: Tables, progress: Progress) -> Iterator[Notice]:
    for table, count in zip(tables.sides, progress.sums["categories"][1:].tolist(), strict=True):
        if count:
            labels = progress.lone_categories[table.side].cast(pl.String).fill_null("").rows()
            shown = first_few([", ".join(parts) for parts in labels], EXAMPLES, count)
            text = f"{plural(count, 'category', 'categories')} in the {table.name} only: {shown}."
            yield Notice(f"{table.name}-only-categories", text)


def _overlaps(tables: Tables, progress: Progress) -> Iterator[tuple[str, Overlap]]:
    names = {key.column: key.name for key in tables.keys}
    for subject, lone in {"rows": progress.lone_rows, "categories": progress.lone_categories}.items():
        if len(lone) == 2:
            named = (pl.DataFrame({names.get(key.name, "category"): key for key in lone[side]}) for side in range(2))
            yield subject, Overlap.of_lone_values(*named)


def _largest(tables: Tables, progress: Progress) -> Iterator[Largest]:
    """The truth's largest map segment, time segment and category, in the first group."""
    truth, segments = tables.sides[0], progress.sums["segments"]
    for role, (total, labels) in progress.largest.items():
        if parts := [table_key for table_key in truth.keys if table_key.key.role == role]:
            key, stored_name, _ = parts[-1]
            values = int(progress.sums[f"{role}_lines"][0]) // len(segments)
            yield Largest(0, stored_name, labels[key.column], total, segments[0, tally.TRUTH_TOTAL], values)
