"""Opening a table for Spark. Only its start reaches the driver."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.engine.spark.cluster import Cluster
from fastscore.engine.spark.session import is_spark_frame, time_zone_of
from fastscore.engine.spark.sources import FileWarnings, SpreadSource
from fastscore.engine.spark.splits import Files, FrameParts, as_polars
from fastscore.engine.spark.task import Task
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.arrow import BufferedSource
from fastscore.tables.formats.opening import list_files, open_files, refusing_given_names
from fastscore.tables.formats.parquet import ParquetSource
from fastscore.tables.source import SAMPLE_ROWS, OpenOptions, Source, check_header, sentence

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

HEAD_CELLS = 500_000  # Of a frame: enough to choose its encoding by.
FOOTERS_AT_ONCE = 16


def _open_frame(cluster: Cluster, table: DataFrame, options: OpenOptions) -> FrameParts:
    label, names = f"the {options.side}", table.columns
    check_header(names, label)
    frame, zone = table.toDF(*(f"c{at}" for at in range(len(names)))), time_zone_of(table, label)
    most = max(HEAD_CELLS // len(names), SAMPLE_ROWS)

    def first_lines(task: Task) -> pl.DataFrame:
        return pl.concat([as_polars(batch, names, zone) for batch in task.batches] or [pl.DataFrame(schema=names)])

    (head,) = cluster.on_each(frame.coalesce(1).limit(most), first_lines) or [pl.DataFrame(schema=names)]
    opened = BufferedSource([(head.slice, head.height)], label)
    opened.format, opened.is_partial = "Spark frame", head.height == most
    return FrameParts(refusing_given_names(opened, options), frame, zone)


def _open_files(location: str | os.PathLike[str], options: OpenOptions, workspace: Workspace) -> Files:
    options = replace(options, warnings=FileWarnings())
    files, label = list_files(location, options, workspace)
    if any(file.is_copy for file in files):
        raise InputError(f"{sentence(label)} is a pipe or a download, which executors cannot share. Save it first.")
    opened = open_files(files, label, options, 0)
    opened.warnings = options.warnings
    if not isinstance(opened, ParquetSource):
        return Files(opened, files, options, None)
    with Pool(FOOTERS_AT_ONCE) as pool:
        return Files(opened, files, options, list(pool.stream(partial(opened.rows_in, file) for file in files)))


def open_input(cluster: Cluster, table: TableLike, options: OpenOptions, workspace: Workspace) -> Source:
    """The truth, and then the release."""
    if is_spark_frame(table):
        cluster.inputs.append(_open_frame(cluster, table, options))
    elif isinstance(table, str | os.PathLike):
        cluster.inputs.append(_open_files(table, options, workspace))
    else:
        raise InputError(
            f"On Spark, the {options.side} must be a Spark DataFrame or a path, not {type(table).__name__}."
        )
    cluster.sources.append(SpreadSource(len(cluster.sources), cluster.inputs[-1].opened, cluster))
    return cluster.sources[-1]
