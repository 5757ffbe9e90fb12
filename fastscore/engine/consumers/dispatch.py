"""What is done with cells. One reading of the tables feeds every consumer."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from fastscore.engine.cells.pairing import Cells
from fastscore.engine.consumers import categories, rows
from fastscore.engine.consumers.error_measures import measure_paired_cells
from fastscore.engine.plan import Plan
from fastscore.engine.sink import Sink

# It finishes at once if the cells come by the axis that it needs. Otherwise it sends on partial sums.
Consumer = Callable[[Cells, Sink], None]


def consumers_by_row(plan: Plan) -> list[Consumer]:
    """Return the consumers of batches that have all the cells of their rows."""
    return [rows.score_rows, categories.send_points, *_consumers_of_any_batch(plan)]


def consumers_by_category(plan: Plan, extent: categories.Extent) -> list[Consumer]:
    """Return the consumers of batches that have all the cells of their categories."""
    write_categories = partial(categories.write_whole_categories, extent)
    return [rows.send_row_parts, write_categories, *_consumers_of_any_batch(plan)]


def _consumers_of_any_batch(plan: Plan) -> list[Consumer]:
    return [measure_paired_cells] if plan.measures.errors else []


def consume(batches: Iterable[Cells], consumers: Sequence[Consumer], sink: Sink) -> None:
    """Give each batch to each consumer."""
    for cells in batches:
        for consumer in consumers:
            consumer(cells, sink)
