"""`score`: a truth and a release in, a result folder out."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from fastscore.core.config import with_config
from fastscore.core.errors import InputError, io_failure
from fastscore.core.keywords import Levels, Lookups, Names, Numbers, TableLike
from fastscore.core.notices import refuse_unexpected
from fastscore.core.settings import Settings
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import choice, location, switch
from fastscore.engine.local import score_sources
from fastscore.engine.spark.session import is_spark_frame
from fastscore.results.gates import check_gates_apply, judge_all, parse_gates
from fastscore.results.publish import PendingFolder
from fastscore.results.result import Result, documents
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.pair import open_sources

TASK_MEMORY = "1GB"  # On Spark, --memory is for each task.


def score(
    truth: TableLike,
    release: TableLike,
    *,
    map_keys: Names = None,
    time_keys: Names = None,
    category: Names = None,
    count: Names = None,
    by: Names = None,
    ignore: Names = None,
    sum_duplicates: bool | None = None,
    time_unit: str | None = None,
    where: Levels = None,
    exclude: Levels = None,
    lookup: Lookups = None,
    cut: Levels = None,
    truth_columns: Names = None,
    release_columns: Names = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    missing_values: Names | Numbers = None,
    metric: str | None = None,
    threshold: float | None = None,
    presence_penalty: float | None = None,
    bias_threshold: float | None = None,
    bias_penalty: float | None = None,
    bins: int | None = None,
    rank_penalty: float | None = None,
    rank_mode: str | None = None,
    trend_window: int | None = None,
    trend_weight: float | None = None,
    errors: bool | None = None,
    drop_above: float | None = None,
    size_classes: str | Sequence[float] | None = None,
    gate: str | Sequence[str] | None = None,
    config: Location | None = None,
    out: Location | None = None,
    overwrite: bool | None = None,
    keep: Names = None,
    strict: bool | None = None,
    allow: Names = None,
    engine: str | None = None,
    spark_master: str | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    tmp: Location | None = None,
    quiet: bool | None = None,
) -> Result:
    """Score a release against its truth, by map segment, time segment and category.

    Each table is a path, glob, folder or URL, a Polars, pandas or Spark frame, or an Arrow stream;
    wide, long or records. Every keyword is a flag of `fastscore score`, and None is its default:
    docs/usage.md lists them. Without `out`, the tables live in an owner-only temporary folder for
    as long as anything uses them. The library prints nothing, so `quiet` changes nothing here.
    A failed gate does not raise: see `Result.passed`.

    >>> score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month")
    <fastscore.Result score=0.7266 rows=1,260>
    """
    options = dict(locals())
    return run(options.pop("truth"), options.pop("release"), options, Status())


KEYWORDS = [*list(inspect.signature(score).parameters)[2:], "json"]  # What a config file may hold.


def _engine(tables: list[TableLike], given: object, master: object) -> tuple[str, str | None]:
    """Spark's frames are scored where they are, unless the user says otherwise."""
    default = "spark" if any(map(is_spark_frame, tables)) else "local"
    engine = choice("engine", default if given is None else given, ("local", "spark"))
    if master is not None and engine != "spark":
        raise InputError("--spark-master needs --engine spark.")
    return engine, None if master is None else str(master)


def run(truth: TableLike, release: TableLike, options: Mapping[str, object], status: Status) -> Result:
    """`score`, with a status that another thread can watch."""
    options = {name: value for name, value in with_config(options, KEYWORDS).items() if name not in ("quiet", "json")}
    gates = parse_gates(options.pop("gate", []))
    if any(gate.needs_errors for gate in gates):
        options["errors"] = True
    out, overwrite = location("out", options.pop("out", None)), switch("overwrite", options.pop("overwrite", False))
    engine, master = _engine([truth, release], options.pop("engine", None), master=options.pop("spark_master", None))
    if engine == "spark":
        if out is None:
            raise InputError("On Spark, executors write the result: give --out a folder that they all can reach.")
        options = {"memory": TASK_MEMORY, **options, "threads": 1}
    settings = Settings.from_options(options)
    check_gates_apply(gates, settings)
    resources, kept = settings.resources, settings.output.keep
    settings = replace(
        settings, output=replace(settings.output, keep=(*kept, *(gate.table for gate in gates if gate.table)))
    )
    try:
        with PendingFolder(out, overwrite=overwrite, tmp=resources.tmp) as pending:
            if engine == "spark":
                from fastscore.engine.spark.running import run_on_spark

                summary, parts = run_on_spark([truth, release], settings, gates, master, pending.part_store, status)
            else:
                with Workspace(resources) as workspace, Pool(resources.threads) as pool:
                    sources = open_sources([truth, release], settings.columns, settings.reading, workspace)
                    summary, parts, _ = score_sources(sources, settings, pending.part_store, workspace, pool, status)
                summary["gates"] = judge_all(gates, summary, partial(pending.part_store.scan, parts))
            if settings.output.strict:
                refuse_unexpected(summary["warnings"], settings.output.allow)
            parts = pending.part_store.keep_only(parts, kept)
            folder = pending.publish(documents(summary, parts))
    except OSError as error:
        raise io_failure(error) from error
    return Result(folder, summary, [part.path for part in parts], pending.lease if out is None else None)
