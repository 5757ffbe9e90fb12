"""Opening any input. A file's format comes from its first bytes, not from its name."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.runtime.workspace import Workspace
from fastscore.tables.databases.addresses import address_of, needs_a_database
from fastscore.tables.formats.archives import unzipped
from fastscore.tables.formats.arrow import IpcSource, open_object
from fastscore.tables.formats.candidates import UnlikeCandidates, first_of_each, style_of
from fastscore.tables.formats.delimited import DelimitedSource
from fastscore.tables.formats.file_set import FileSet
from fastscore.tables.formats.ndjson import NdjsonSource
from fastscore.tables.formats.statistics import StatisticsSource, package_of
from fastscore.tables.formats.workbook import open_workbook
from fastscore.tables.locating.candidates import candidates_among, check_own_column, without_other_tables
from fastscore.tables.locating.choosing import choose_files
from fastscore.tables.locating.files import File, placeholders_in
from fastscore.tables.locating.lakes import open_lake
from fastscore.tables.locating.streams import TextStream
from fastscore.tables.source import OpenOptions, Source, damaged, find_column, sentence

_KINDS_BY_START = {
    b"PAR1": "parquet",
    b"ARRO": "ipc",
    b"\xff\xff\xff\xff": "ipc",
    b"PK\3\4": "zip",
    b"\xd0\xcf\x11\xe0": "xls",
}
# A file that has one of these suffixes, and does not start as that format does, is damaged.
_BINARY_SUFFIXES = {".parquet": "Parquet", ".xlsx": "a workbook", ".arrow": "Arrow IPC", ".feather": "Arrow IPC"}
_JSON_OBJECT_START = re.compile(rb'\s*\{\s*"[^\n]*:')

Opener = Callable[[TableLike, OpenOptions, Workspace], Source]


class ListedFiles(NamedTuple):
    """The files that hold a table, and what to call the table in messages."""

    files: list[File]
    label: str
    candidates: pl.DataFrame  # As a source has them.


def open_source(table: TableLike, open_options: OpenOptions, workspace: Workspace) -> Source:
    """Open a path, a URL or an object of the caller's as a source, and read its sample."""
    address = address_of(os.fspath(table), open_options.side) if isinstance(table, str | os.PathLike) else None
    if address and (open_options.query or address.product()):
        from fastscore.tables.databases.opening import open_database

        return refusing_given_names(open_database(address, open_options, workspace), open_options)
    if open_options.query:
        raise needs_a_database(f"--{open_options.side}-query")
    if not isinstance(table, str | os.PathLike):
        return refusing_given_names(open_object(table, open_options.side, workspace), open_options)
    location = os.fspath(table)
    if lake := open_lake(location, _label_of_table(open_options.side, location), open_options.selections):
        return refusing_given_names(lake, open_options)
    source = open_listed(list_files(location, open_options, workspace), open_options, workspace.resources.piece_bytes)
    source.warnings = open_options.warnings
    return source


def list_files(location: stores.Location, open_options: OpenOptions, workspace: Workspace) -> ListedFiles:
    """List the files that hold a table, with the members of each zip archive in its place."""
    label = _label_of_table(open_options.side, os.fspath(location))
    chosen = choose_files(os.fspath(location), label, open_options, workspace)
    placeholders = placeholders_in(os.fspath(location)) if open_options.side == "release" else []
    if placeholders:
        chosen = without_other_tables(chosen, label, open_options)
    candidates = candidates_among(chosen, placeholders)
    files = []
    for file in chosen:
        if not file.name.endswith(".parquet") and _kind(file) == "zip":  # The name saves opening many files.
            files += unzipped(file, _label_of_file(open_options.side, file))
        else:
            files.append(file)
    filled = [file for file in files if file.size]
    if not filled:
        raise InputError(f"{sentence(label)} has no rows: it is empty.")
    if _kind(filled[0]) == "parquet":  # A Parquet file without bytes is damaged, and is kept to be refused.
        return ListedFiles(files, label, candidates)
    return ListedFiles(filled, label, candidates)  # Spark leaves an empty text file for an empty partition.


def open_listed(listed: ListedFiles, open_options: OpenOptions, piece_bytes: int) -> Source:
    """Open a table's files. Those of different candidates need not be alike, if `by` tells them apart."""
    files, label, candidates = listed

    def open_file(file: File) -> Source:
        return open_files([file], _label_of_file(open_options.side, file), open_options, piece_bytes)

    by = [name for name in candidates.columns if find_column(name, open_options.by)]
    if by and len({style_of(first) for first in first_of_each(files, by, open_file)}) > 1:
        source: Source = UnlikeCandidates(files, label, by, open_file, open_options.reading)
    else:
        source = open_files(files, label, open_options, piece_bytes)
    stored = [name for name in candidates.columns if name not in source.partitions]
    for name in stored:
        check_own_column(name, first_of_each(files, [name], open_file), open_options)
    source.candidates = candidates.drop(stored).unique(maintain_order=True)
    return source


def open_files(files: list[File], label: str, open_options: OpenOptions, piece_bytes: int) -> Source:
    """Open some files as one table."""
    label_of = partial(_label_of_file, open_options.side)
    first_filled = next((file for file in files if file.size), files[0])
    if _kind(first_filled) == "parquet":
        from fastscore.tables.formats.parquet import ParquetSource

        source = ParquetSource(files, label, label_of, piece_bytes, open_options.selections)
        return refusing_given_names(source, open_options)
    if len(files) == 1 and not files[0].partition:
        return _open_file(files[0], label_of(files[0]), open_options)

    # A key that the folders give is not to be looked for in a header.
    names_in_folders = {name.casefold() for name in files[0].partition}
    keys_in_files = tuple(name for name in open_options.key_names if name.casefold() not in names_in_folders)
    file_options = replace(open_options, key_names=keys_in_files)
    return FileSet(files, label, lambda file: _open_file(file, label_of(file), file_options))


def refusing_given_names(source: Source, open_options: OpenOptions) -> Source:
    """Return a source that names its own columns, or refuse it if the user has given names for them."""
    if open_options.given_columns:
        raise InputError(
            f"{sentence(source.label)} names its own columns: --{open_options.side}-columns is for text files."
        )
    return source


def _label_of_table(side: str, location: str) -> str:
    shown = stores.without_secrets(location) if stores.is_url(location) else location
    return f"the {side} ({shown})"


def _label_of_file(side: str, file: File) -> str:
    return f"the {side} ({file.name})"


def _kind(file: File) -> str:
    """Name the kind of a file by its first four bytes. Anything unknown is taken for "text"."""
    with file.open() as raw:
        return _KINDS_BY_START.get(raw.read(4), "text")


def _open_file(file: File, label: str, open_options: OpenOptions) -> Source:
    """Open one file of a table that is not Parquet."""
    kind = _kind(file)
    if kind == "ipc":
        return refusing_given_names(IpcSource(file, label), open_options)
    if kind == "zip":  # Any other archive has already given way to its members.
        return open_workbook(file, label, open_options)
    if kind == "xls":
        raise InputError(f"{sentence(label)} is an old or encrypted Excel file. Save it as xlsx or CSV.")
    if kind == "parquet":
        raise InputError(f"{sentence(label)} is Parquet among files of another format. Use a glob to pick one kind.")
    if package := package_of(file):
        return refusing_given_names(StatisticsSource(file, package, label, open_options.reading.encoding), open_options)
    stream = TextStream(file, label, open_options.reading.encoding)  # This refuses other formats by their names.
    suffix = os.path.splitext(file.name)[1].lower()
    if suffix in _BINARY_SUFFIXES:
        raise damaged(label, _BINARY_SUFFIXES[suffix])
    if _JSON_OBJECT_START.match(stream.head()):
        return refusing_given_names(NdjsonSource(stream), open_options)
    return DelimitedSource(stream, open_options)
