"""One job on Spark, from the user's tables to a draft of the result."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fastscore.engine.spark.driver import SparkDriver
from fastscore.engine.spark.inputs import open_input
from fastscore.engine.spark.jobs import Cluster
from fastscore.engine.spark.messages import ANSWER, to_driver
from fastscore.engine.spark.session import session_for
from fastscore.engine.spark.staging import promote, staging
from fastscore.results.gates import Gate, judge_all
from fastscore.results.parts import Part, Shelf
from fastscore.settings import Settings
from fastscore.status import Status
from fastscore.tables.pair import opening_of
from fastscore.workspace import Workspace


def run_on_spark(
    tables: Sequence[Any], settings: Settings, gates: list[Gate], master: str | None, shelf: Shelf, status: Status
) -> tuple[dict[str, Any], list[Part]]:
    """Fill a shelf. Returns the summary, with the gates' verdicts, and the parts."""
    openings = [opening_of(side, settings.columns, settings.reading) for side in range(len(tables))]
    status.begin("Starting Spark")
    spark = session_for(tables, master)
    with staging(shelf) as staged, Cluster(spark) as cluster, Workspace(settings.resources) as workspace:
        inputs = [open_input(table, side, openings[side], cluster, workspace) for side, table in enumerate(tables)]
        summary, parts = SparkDriver(inputs, settings, cluster, status).run(staged)
        judge = partial(judge_all, gates, summary, partial(staged.scan, parts))
        if any(gate.table for gate in gates):  # They read rows, which must not come to the driver.
            (summary["gates"],) = cluster.answers(cluster.spread(1, lambda _: iter([to_driver(ANSWER, judge())]), 1))
        else:
            summary["gates"] = judge()
        promote(parts, staged, shelf)
    return summary, parts
