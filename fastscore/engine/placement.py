"""Where a command runs: on this machine's threads, or on Spark."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Resources
from fastscore.core.status import Status
from fastscore.core.validation import choice
from fastscore.engine.spark.session import is_spark_frame
from fastscore.results.delivery import Delivery
from fastscore.results.parts import Part, PartStore
from fastscore.results.result import Result
from fastscore.results.summary import Heading
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.opening import Opener, open_source

Kind = TypeVar("Kind", bound=Result)
TASK_MEMORY = "1GB"  # On Spark, --memory is for each task.


class Site(NamedTuple):
    """All that a command's work needs of the place where it runs."""

    workspace: Workspace
    pool: Pool
    store: PartStore
    opener: Opener


Work = Callable[[Site], tuple[Heading, list[Part]]]


class Placement:
    """It takes its own keywords out of the options. Spark's frames are scored where they are, by default."""

    def __init__(self, tables: Sequence[TableLike], options: dict[str, object], delivery: Delivery) -> None:
        engine = options.pop("engine", "spark" if any(map(is_spark_frame, tables)) else "local")
        self._is_spark, self._tables = choice("engine", engine, ("local", "spark")) == "spark", tables
        self._master, self._delivery = options.pop("spark_master", None), delivery
        if self._master is not None and not self._is_spark:
            raise InputError("--spark-master needs --engine spark.")
        if self._is_spark:
            if delivery.out is None:
                raise InputError("On Spark, executors write the result: give --out a folder that they all can reach.")
            options |= {"memory": options.get("memory", TASK_MEMORY), "threads": 1}
        self._resources = Resources.pick(options)

    def run(self, kind: type[Kind], work: Work, status: Status) -> Kind:
        """Do the work, and deliver its result."""

        def fill(store: PartStore) -> tuple[Heading, list[Part]]:
            if self._is_spark:
                from fastscore.engine.spark.running import run_on_spark
                from fastscore.engine.spark.session import session_for

                status.begin("Starting Spark")
                spark = session_for(self._tables, None if self._master is None else str(self._master))
                status.begin("Reading")
                return run_on_spark(spark, work, store, self._resources, self._delivery.judge)
            with Workspace(self._resources) as workspace, Pool(self._resources.threads) as pool:
                return work(Site(workspace, pool, store, open_source))

        return self._delivery.run(kind, fill, self._resources.tmp, status)
