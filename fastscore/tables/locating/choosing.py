"""Which of the files at a location are the table, and whether they stay as they were while it is read."""

import os
import re
from contextlib import suppress
from functools import partial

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


def choose_files(location: str, label: str, open_options: OpenOptions, workspace: Workspace) -> list[File]:
    """The files to read. The workspace is to check, when they have been read, that none has changed."""
    files, unfinished = list_selected(location, label, open_options, workspace)
    if unfinished:
        text = f"In {label}, unfinished copies were skipped, so lines may be missing: {first_few(unfinished, 3)}."
        open_options.warnings.append(Notice("unfinished-file", text))
    if not files[0].is_copy:
        refuse_lake_files(location, (file.name for file in files), label)
        workspace.input_checks.append(partial(_check_unchanged, files, location, label, open_options, workspace))
    return files


def list_selected(
    location: str, label: str, open_options: OpenOptions, workspace: Workspace
) -> tuple[list[File], list[str]]:
    """The files in the partitions that count, and the names of the unfinished copies among them."""
    found = find_files(location, open_options.side, workspace)
    for selection in open_options.selections:
        if not (found := _in_selected_partitions(found, selection)):
            raise nothing_selected(label, [selection])
    is_named = found[0].name in (location, stores.local_path(location)) or found[0].is_copy
    unfinished = {file.name for file in found if not is_named and _UNFINISHED.fullmatch(file.name)}
    if len(unfinished) == len(found):
        raise InputError(f"{sentence(label)} has only unfinished copies: {first_few(sorted(unfinished), 3)}.")
    return [file for file in found if file.name not in unfinished], sorted(map(os.path.basename, unfinished))


def _in_selected_partitions(files: list[File], selection: Selection) -> list[File]:
    names = [find_column(selection.column, list(file.partition)) for file in files]
    if None in names:
        return files
    values = pl.Series([file.partition[str(name)] for file, name in zip(files, names, strict=True)], dtype=pl.String)
    return [file for file, is_kept in zip(files, selection.may_keep(values), strict=True) if is_kept]


def _check_unchanged(
    files: list[File], location: str, label: str, open_options: OpenOptions, workspace: Workspace
) -> None:
    def versions(some: list[File]) -> list[object]:
        return [(file.name, file.size, file.version) for file in some]

    with suppress(InputError):
        if versions(list_selected(location, label, open_options, workspace)[0]) == versions(files):
            return
    raise InputError(
        f"{sentence(label)} changed while it was being read, so nothing was published. Run again once it is written."
    ) from None
