"""The evidence that scoring has gathered, and the refusals that only it can tell of."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, plural
from fastscore.core.notices import SHARED_BY_GROUPS, Notice
from fastscore.core.settings import Columns, Reading, keywords
from fastscore.engine import diagnose
from fastscore.engine.progress import EXAMPLES, SEGMENTS, Progress
from fastscore.guards.evidence import Evidence, Extreme, Largest, Overlap
from fastscore.guards.records import forgotten_count
from fastscore.guards.reviewing import review
from fastscore.kernels import tally
from fastscore.tables.arranging.pair import Tables

KEYWORDS = keywords(Columns, Reading)  # All that a guard could advise.


def check_totals_make_sense(tables: Tables, progress: Progress) -> None:
    """Refuse a score that a mistake has made meaningless."""
    sums = progress.sums[SEGMENTS].sum(axis=0)
    lone_rows = sum(np.sum(progress.sums.get(name, 0)) for name in ("truth_only_rows", "release_only_rows"))
    if lone_rows == sums[tally.N]:
        raise diagnose.no_common_key(tables)
    truth, release = tables.sides
    for table, total, filled_cells in (
        (truth, sums[tally.TRUTH_TOTAL], sums[tally.TP] + sums[tally.FN]),
        (release, sums[tally.RELEASE_TOTAL], sums[tally.TP] + sums[tally.FP]),
    ):
        has_one_line_a_cell = table.layout.kind == "records" and total == filled_cells
        if has_one_line_a_cell and (error := forgotten_count(table)):
            raise error


def table_warnings(tables: Tables, progress: Progress) -> list[Notice]:
    """Return the guards' warnings, and those about categories that one side lacks."""
    sums = progress.sums[SEGMENTS].sum(axis=0)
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
    return [*review(evidence), *_lone_category_warnings(tables, progress)]


def _lone_category_warnings(tables: Tables, progress: Progress) -> Iterator[Notice]:
    for table in tables.sides:
        count = progress.lone_category_counts[table.side]
        if count:
            labels = progress.lone_categories[table.side].cast(pl.String).fill_null("").rows()
            shown = first_few([", ".join(parts) for parts in labels], EXAMPLES, count)
            text = f"{plural(count, 'category', 'categories')} in the {table.name} only: {shown}."
            if table.name == "release" and table.columns("by"):
                text += f" {SHARED_BY_GROUPS}"
            yield Notice(f"{table.name}-only-categories", text)


def _overlaps(tables: Tables, progress: Progress) -> Iterator[tuple[str, Overlap]]:
    """Yield the lone rows and the lone categories, where both sides have some."""
    names = {key.column: key.name for key in tables.keys}

    def with_given_names(keys: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({names.get(key.name, "category"): key for key in keys})

    for subject, by_side in (("rows", progress.lone_rows), ("categories", progress.lone_categories)):
        if len(by_side) == 2:
            yield subject, Overlap.of_lone_values(with_given_names(by_side[0]), with_given_names(by_side[1]))


def _largest(tables: Tables, progress: Progress) -> Iterator[Largest]:
    """Yield the truth's largest map segment, time segment and category, in the first group."""
    truth = tables.sides[0]
    by_group = progress.sums[SEGMENTS]
    for role, largest in progress.largest.items():
        role_keys = [table_key for table_key in truth.keys if table_key.key.role == role]
        if role_keys:
            finest = role_keys[-1]
            yield Largest(
                side=0,
                column=finest.stored_name,
                value=largest.labels[finest.key.column],
                total=largest.total,
                whole=by_group[0, tally.TRUTH_TOTAL],
                values=largest.lines // len(by_group),
            )
