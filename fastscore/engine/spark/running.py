"""One job on Spark, from the user's tables to the pending result."""

from collections.abc import Sequence
from functools import partial

from fastscore.core.keywords import TableLike
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.engine.spark.driver import SparkDriver
from fastscore.engine.spark.inputs import open_input
from fastscore.engine.spark.jobs import Cluster
from fastscore.engine.spark.messages import ANSWER, to_driver
from fastscore.engine.spark.session import session_for
from fastscore.engine.spark.staging import promote, staging
from fastscore.results.judging import Judge
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import Summary
from fastscore.runtime.workspace import Workspace
from fastscore.tables.pair import open_options_of


def run_on_spark(
    tables: Sequence[TableLike],
    settings: Settings,
    judge: Judge,
    master: str | None,
    part_store: PartStore,
    status: Status,
) -> tuple[Summary, list[Part]]:
    """Fill a store of parts. Returns the summary, with the gates' verdicts, and the parts."""
    every_options = [open_options_of(side, settings.columns, settings.reading) for side in range(len(tables))]
    status.begin("Starting Spark")
    spark = session_for(tables, master)
    with staging(part_store) as staged, Cluster(spark) as cluster, Workspace(settings.resources) as workspace:
        inputs = [open_input(table, side, every_options[side], cluster, workspace) for side, table in enumerate(tables)]
        summary, parts = SparkDriver(inputs, settings, cluster, status).run(staged)
        verdicts = partial(judge, summary, partial(staged.scan, parts))
        if any(gate.table for gate in judge.gates):  # They read rows, which must not come to the driver.
            (summary["gates"],) = cluster.answers(cluster.spread(1, lambda _: iter([to_driver(ANSWER, verdicts())]), 1))
        promote(parts, staged, part_store)
    return summary, parts
