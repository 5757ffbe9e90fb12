"""Which of the files at a location are the table, and whether they stay as they were while it is read."""

import os
import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError, first_few
from fastscore.core.notices import Notice
from fastscore.runtime.workspace import Workspace
from fastscore.tables.deriving.selection import Selection, nothing_selected
from fastscore.tables.locating.files import File, find_files
from fastscore.tables.locating.lakes import refuse_lake_files
from fastscore.tables.source import OpenOptions, find_column, sentence

_UNFINISHED = re.compile(
    r".*(\._copying_|\.(te?mp|part|partial|filepart|crdownload|download|inprogress(\.[\w-]+)?)|~)", re.IGNORECASE
)


class SelectedFiles(NamedTuple):
    """The files in the partitions that count."""

    files: list[File]
    unfinished: list[str]  # The names of the unfinished copies, which are not among the `files`.


def choose_files(location: str, label: str, open_options: OpenOptions, workspace: Workspace) -> list[File]:
    """Return the files to read, and have the workspace check after the reading that none has changed."""
    files, unfinished = list_selected(location, label, open_options, workspace)
    if unfinished:
        text = f"In {label}, unfinished copies were skipped, so lines may be missing: {first_few(unfinished, 3)}."
        open_options.warnings.append(Notice("unfinished-file", text))
    if not files[0].is_copy:
        refuse_lake_files(location, (file.name for file in files), label)
        workspace.input_checks.append(partial(_check_unchanged, files, location, label, open_options, workspace))
    return files


def list_selected(location: str, label: str, open_options: OpenOptions, workspace: Workspace) -> SelectedFiles:
    """List the files in the partitions that count, and set the unfinished copies apart."""
    files = find_files(location, open_options.side, workspace)
    for selection in open_options.selections:
        files = _in_selected_partitions(files, selection)
        if not files:
            raise nothing_selected(label, [selection])

    is_named_by_user = files[0].name in (location, stores.local_path(location)) or files[0].is_copy
    if is_named_by_user:  # It is meant, whatever its name ends in.
        return SelectedFiles(files, unfinished=[])
    unfinished = {file.name for file in files if _UNFINISHED.fullmatch(file.name)}
    if len(unfinished) == len(files):
        raise InputError(f"{sentence(label)} has only unfinished copies: {first_few(sorted(unfinished), 3)}.")
    finished = [file for file in files if file.name not in unfinished]
    return SelectedFiles(finished, unfinished=sorted(map(os.path.basename, unfinished)))


def _in_selected_partitions(files: list[File], selection: Selection) -> list[File]:
    """Keep the files that could hold a selected line. That is all of them, unless every path gives the column."""
    values = []
    for file in files:
        column = find_column(selection.column, list(file.partition))
        if column is None:
            return files
        values.append(file.partition[column])
    may_keep = selection.may_keep(pl.Series(values, dtype=pl.String))
    return [file for file, is_kept in zip(files, may_keep, strict=True) if is_kept]


def _check_unchanged(
    files: list[File], location: str, label: str, open_options: OpenOptions, workspace: Workspace
) -> None:
    """Raise unless the location still holds exactly these files, as they were."""
    with suppress(InputError):  # A table that can no longer be listed has changed too.
        files_now = list_selected(location, label, open_options, workspace).files
        if _versions(files_now) == _versions(files):
            return
    raise InputError(
        f"{sentence(label)} changed while it was being read, so nothing was published. Run again once it is written."
    ) from None


def _versions(files: list[File]) -> list[object]:
    return [(file.name, file.size, file.version) for file in files]
