"""Opening a table for a cluster. Only its start reaches the driver."""

import os
from dataclasses import replace
from functools import partial

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.engine.cluster.pool import Cluster
from fastscore.engine.cluster.sources import FileWarnings
from fastscore.engine.cluster.splits import SpreadFiles
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.opening import list_files, open_listed
from fastscore.tables.formats.parquet import ParquetSource
from fastscore.tables.source import OpenOptions, Source, sentence

FOOTERS_AT_ONCE = 16


def _open_files(location: str | os.PathLike[str], options: OpenOptions, workspace: Workspace) -> SpreadFiles:
    options = replace(options, warnings=FileWarnings())
    listed = list_files(location, options, workspace)
    files, label = listed.files, listed.label
    if any(file.is_copy for file in files):
        raise InputError(f"{sentence(label)} is a pipe or a download, which executors cannot share. Save it first.")
    opened = open_listed(listed, options, 0)
    opened.warnings = options.warnings
    if not isinstance(opened, ParquetSource):
        return SpreadFiles(opened, files, options, rows=None)
    with Pool(FOOTERS_AT_ONCE) as pool:
        rows = list(pool.stream(partial(opened.rows_in, file) for file in files))
    return SpreadFiles(opened, files, options, rows)


def open_input(cluster: Cluster, table: TableLike, options: OpenOptions, workspace: Workspace) -> Source:
    """Open the next table. The truth comes first."""
    if isinstance(table, str | os.PathLike):
        return cluster.add_table(_open_files(table, options, workspace))
    frame = cluster.executors.open_frame(table, options, cluster)
    if frame is None:
        kind = type(table).__name__
        raise InputError(f"On Spark, the {options.side} must be a Spark DataFrame or a path, not {kind}.")
    return cluster.add_table(frame)
