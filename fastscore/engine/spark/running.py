"""One job on Spark, from the user's tables to the pending result."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from fastscore.core.settings import Resources
from fastscore.engine.placement import Site, Work
from fastscore.engine.spark.cluster import Cluster
from fastscore.engine.spark.jobs import Jobs
from fastscore.engine.spark.opening import open_input
from fastscore.engine.spark.staging import promote, staging
from fastscore.results.judging import GateJudge
from fastscore.results.parts import Part, PartStore
from fastscore.results.summary import Heading
from fastscore.runtime.workspace import Workspace

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def run_on_spark(
    spark: SparkSession, work: Work, store: PartStore, resources: Resources, judge: GateJudge
) -> tuple[Heading, list[Part]]:
    """Fill a store of parts. Returns the summary, with the gates' verdicts, and the parts."""
    with staging(store) as staged, Jobs(spark) as jobs, Workspace(resources) as workspace:
        cluster = Cluster(jobs, resources)
        summary, parts = work(Site(workspace, cluster, staged, partial(open_input, cluster)))
        if any(gate.table for gate in judge.gates):  # They read rows, which must not come to the driver.
            summary["gates"] = cluster.apart(partial(judge, summary, partial(staged.scan, parts)))
        promote(parts, staged, store)
    return summary, parts
