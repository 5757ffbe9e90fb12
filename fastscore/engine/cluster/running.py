"""One job on a cluster, from the user's tables to the pending result."""

from functools import partial

from fastscore.core.settings import Resources
from fastscore.engine.cluster.executors import Executors
from fastscore.engine.cluster.opening import open_input
from fastscore.engine.cluster.pool import Cluster
from fastscore.engine.cluster.staging import promote, staging
from fastscore.engine.placement import Site, Work
from fastscore.results.computed import Computed
from fastscore.results.parts import PartStore
from fastscore.runtime.workspace import Workspace


def run_on_cluster(executors: Executors, work: Work, store: PartStore, resources: Resources) -> Computed:
    """Do some work on a cluster, and move the parts that it has written into a store."""
    with staging(store) as staged, executors, Workspace(resources) as workspace:
        cluster = Cluster(executors, resources)
        computed = work(Site(workspace, cluster, staged, partial(open_input, cluster)))
        promote(computed.parts, staged, store)
    return computed
