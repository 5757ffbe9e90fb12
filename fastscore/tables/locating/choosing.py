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
from fastscore.tables.locating.commits import Commits, sort_by_commits
from fastscore.tables.locating.files import File, find_files
from fastscore.tables.locating.folders import Folders
from fastscore.tables.locating.lakes import refuse_lake_files
from fastscore.tables.source import OpenOptions, find_column, sentence

_UNFINISHED = re.compile(
    r".*(\._copying_|\.(te?mp|part|partial|filepart|crdownload|download|inprogress(\.[\w-]+)?)|~)", re.IGNORECASE
)


class SelectedFiles(NamedTuple):
    """The files in the partitions that count."""

    files: list[File]
    unfinished: list[str]  # The names of the unfinished copies, which are not among the `files`.
    uncommitted: list[str]  # Likewise, those of the files that Spark wrote and never committed.


def choose_files(location: str, label: str, open_options: OpenOptions, workspace: Workspace) -> list[File]:
    """Return the files to read, and have the workspace check after the reading that none has changed."""
    files, unfinished, uncommitted = list_selected(location, label, open_options, workspace)
    if unfinished:
        text = f"In {label}, unfinished copies were skipped, so lines may be missing: {first_few(unfinished, 3)}."
        open_options.warnings.append(Notice("unfinished-file", text))
    if uncommitted:
        text = f"In {label}, files that Spark has not committed were skipped: {first_few(uncommitted, 3)}."
        open_options.warnings.append(Notice("unfinished-file", text))
    if not files[0].is_copy:
        workspace.input_checks.append(partial(_check_unchanged, files, location, label, open_options, workspace))
    return files


def list_selected(location: str, label: str, open_options: OpenOptions, workspace: Workspace) -> SelectedFiles:
    """List the files in the partitions that count, and set apart those that are unfinished or not committed."""
    folders = Folders(location)
    found = find_files(location, open_options.side, folders, workspace)
    if not found[0].is_copy:
        refuse_lake_files((file.name for file in found), folders, label)
    if found[0].is_copy or found[0].name in (location, stores.local_path(location)):
        return SelectedFiles(found, [], [])  # The user has named it, so it is meant, whatever it looks like.

    commits = sort_by_commits(found, folders, label)
    if not commits.files:
        raise InputError(f"{sentence(label)} has no file that Spark has committed. Run again once it is written.")
    for selection in open_options.selections:
        commits = Commits(*(_in_selected_partitions(files, selection) for files in commits))
        if not commits.files and not commits.missing:
            raise nothing_selected(label, [selection])
    files, uncommitted, missing = commits
    if missing:
        raise InputError(
            f"{sentence(label)} lacks files that _spark_metadata or a _committed_* file lists: "
            f"{first_few(_base_names(missing), 3)}. Copy it again, or remove that list to have every file read."
        )
    unfinished = [file for file in files if _UNFINISHED.fullmatch(file.name)]
    if len(unfinished) == len(files):
        raise InputError(f"{sentence(label)} has only unfinished copies: {first_few(_base_names(unfinished), 3)}.")
    finished = [file for file in files if not _UNFINISHED.fullmatch(file.name)]
    return SelectedFiles(finished, _base_names(unfinished), _base_names(uncommitted))


def _base_names(files: list[File]) -> list[str]:
    return sorted(os.path.basename(file.name) for file in files)


def _in_selected_partitions(files: list[File], selection: Selection) -> list[File]:
    """Keep the files that could hold a selected line. That is all of them, unless every path gives the column."""
    if not files:
        return files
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
