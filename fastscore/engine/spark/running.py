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
from fastscore.results.computed import Computed
from fastscore.results.parts import PartStore
from fastscore.runtime.workspace import Workspace

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def run_on_spark(spark: SparkSession, work: Work, store: PartStore, resources: Resources) -> Computed:
    """Do some work on a cluster, and move the parts that it has written into a store."""
    with staging(store) as staged, Jobs(spark) as jobs, Workspace(resources) as workspace:
        cluster = Cluster(jobs, resources)
        computed = work(Site(workspace, cluster, staged, partial(open_input, cluster)))
        promote(computed.parts, staged, store)
    return computed
