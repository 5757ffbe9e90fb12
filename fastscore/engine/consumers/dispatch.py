"""What is done with cells. One reading of the tables feeds every consumer."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from fastscore.engine.cells.listing import Axis
from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers import categories, rows
from fastscore.engine.consumers.error_measures import measure_paired_cells
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Sink

Step = Callable[[Cells, Sink], None]


class Consumer(NamedTuple):
    """It finishes at once if the cells come by the axis that it needs. Otherwise it sends on partial sums."""

    needs: Axis | None
    partial: Step
    whole: Step | None = None


def consumers_of(plan: Plan, extent: categories.Extent | None = None) -> list[Consumer]:
    """Those of `score`. The extent is known beforehand only if the cells come by category."""
    whole_categories = partial(categories.write_whole_categories, extent) if extent else None
    return [
        Consumer("row", rows.send_row_parts, rows.score_rows),
        Consumer("category", categories.send_points, whole_categories),
        *[Consumer(None, measure_paired_cells)] * plan.measures.errors,
    ]


def consume(batches: Iterable[Cells], consumers: Sequence[Consumer], sink: Sink) -> None:
    """Give each batch to each consumer."""
    for cells in batches:
        for needs, in_part, whole in consumers:
            (whole if whole and needs == cells.major else in_part)(cells, sink)
