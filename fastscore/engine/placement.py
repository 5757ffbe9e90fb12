"""Where a command runs: on this machine's threads, or on a cluster."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Resources
from fastscore.core.status import Status
from fastscore.core.validation import choice
from fastscore.engine.cluster.executors import Executors
from fastscore.engine.spark.session import is_spark_frame, session_for
from fastscore.results.computed import Computed
from fastscore.results.parts import PartStore
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.opening import Opener, open_source

TASK_MEMORY = "1GB"  # On a cluster, --memory is for each task.


class Site(NamedTuple):
    """All that a command's work needs of the place where it runs."""

    workspace: Workspace
    pool: Pool
    store: PartStore
    opener: Opener


Work = Callable[[Site], Computed]


class Placement:
    """The choice of an engine. By default, Spark's frames are scored where they are."""

    def __init__(self, tables: Sequence[TableLike], options: Mapping[str, object]) -> None:
        engine = options.get("engine", "spark" if any(map(is_spark_frame, tables)) else "local")
        if not isinstance(engine, Executors):  # Only tests pass those, to have a cluster without Spark.
            engine = choice("engine", engine, ("local", "spark"))
        self._engine = engine
        self._tables = tables
        self._master = str(options["spark_master"]) if "spark_master" in options else None
        if self._master is not None and engine != "spark":
            raise InputError("--spark-master needs --engine spark.")
        if engine != "local":
            if "out" not in options:
                raise InputError("On Spark, executors write the result: give --out a folder that they all can reach.")
            if options.keys() & {"truth_query", "release_query"}:
                raise InputError("A database is read by the local engine. On Spark, pass a frame from spark.read.jdbc.")
            options = {"memory": TASK_MEMORY, **options, "threads": 1}
        self.resources = Resources.pick(options)

    def run(self, work: Work, store: PartStore, status: Status) -> Computed:
        """Do some work, whose parts end up in the store."""
        if self._engine == "local":
            with Workspace(self.resources) as workspace, Pool(self.resources.threads) as pool:
                return work(Site(workspace, pool, store, open_source))
        executors = self._engine if isinstance(self._engine, Executors) else self._start_spark(status)
        from fastscore.engine.cluster.running import run_on_cluster  # It imports PySpark.

        return run_on_cluster(executors, work, store, self.resources)

    def _start_spark(self, status: Status) -> Executors:
        status.begin("Starting Spark")
        spark = session_for(self._tables, self._master)  # First, since it says what to install if PySpark is missing.
        from fastscore.engine.spark.jobs import Jobs

        status.begin("Reading")
        return Jobs(spark)
