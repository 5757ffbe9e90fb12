"""Opening any input. A file's format comes from its first bytes, not from its name."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any, cast

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.arrow import IpcSource, open_object
from fastscore.tables.formats.delimited import DelimitedSource
from fastscore.tables.formats.file_set import FileSet
from fastscore.tables.formats.ndjson import NdjsonSource
from fastscore.tables.formats.refused import unreadable_format
from fastscore.tables.formats.workbook import open_workbook
from fastscore.tables.locating.choosing import choose_files
from fastscore.tables.locating.files import File, is_marker, partition_of
from fastscore.tables.locating.lakes import open_lake
from fastscore.tables.locating.streams import TextStream
from fastscore.tables.source import OpenOptions, Source, damaged, sentence

_MAGIC = {b"PAR1": "parquet", b"ARRO": "ipc", b"\xff\xff\xff\xff": "ipc", b"PK\3\4": "zip", b"\xd0\xcf\x11\xe0": "xls"}
_ZIPPED_FORMATS = {"content.xml": "an OpenDocument file", "xl/workbook.bin": "a binary Excel workbook"}
_SUFFIXES = {".parquet": "Parquet", ".xlsx": "a workbook", ".arrow": "Arrow IPC", ".feather": "Arrow IPC"}

Opener = Callable[[TableLike, OpenOptions, Workspace], Source]


def open_source(table: TableLike, open_options: OpenOptions, workspace: Workspace) -> Source:
    """Look at a table's start."""
    if not isinstance(table, str | os.PathLike):
        return refusing_given_names(open_object(table, open_options.side, workspace), open_options)
    label = _label_of_table(open_options.side, os.fspath(table))
    source = open_lake(os.fspath(table), label)
    if source:
        return refusing_given_names(source, open_options)
    found = open_files(*list_files(table, open_options, workspace), open_options, workspace.resources.piece_bytes)
    found.warnings = open_options.warnings
    return found


def _label_of_table(side: str, location: str) -> str:
    return f"the {side} ({stores.without_secrets(location) if stores.is_url(location) else location})"


def _label_of(side: str, file: File) -> str:
    return f"the {side} ({file.name})"


def list_files(location: stores.Location, open_options: OpenOptions, workspace: Workspace) -> tuple[list[File], str]:
    """The files that hold a table, and what to call it."""
    label = _label_of_table(open_options.side, os.fspath(location))
    found = choose_files(os.fspath(location), label, open_options, workspace)
    files = [inner for file in found for inner in _unzipped(file, _label_of(open_options.side, file))]
    filled = [file for file in files if file.size]  # Spark leaves an empty text file for an empty partition.
    if not filled:
        raise InputError(f"{sentence(label)} has no rows: it is empty.")
    return files if _kind(filled[0]) == "parquet" else filled, label


def open_files(files: list[File], label: str, open_options: OpenOptions, piece_bytes: int) -> Source:
    """Those files as one table."""
    label_of = partial(_label_of, open_options.side)
    if _kind(next((file for file in files if file.size), files[0])) == "parquet":
        from fastscore.tables.formats.parquet import ParquetSource

        return refusing_given_names(
            ParquetSource(files, label, label_of, piece_bytes, open_options.selections), open_options
        )
    if len(files) == 1 and not files[0].partition:
        return _open_file(files[0], label_of(files[0]), open_options)
    in_folders = {name.casefold() for name in files[0].partition}
    in_files = tuple(name for name in open_options.key_names if name.casefold() not in in_folders)
    inner = replace(open_options, key_names=in_files)
    return FileSet(files, label, lambda file: _open_file(file, label_of(file), inner))


def refusing_given_names(source: Source, open_options: OpenOptions) -> Source:
    """A source that names its own columns, unless the user has tried to."""
    if open_options.given_columns:
        raise InputError(
            f"{sentence(source.label)} names its own columns: --{open_options.side}-columns is for text files."
        )
    return source


def _kind(file: File) -> str:
    with file.open() as raw:
        return _MAGIC.get(raw.read(4), "text")


def _open_file(file: File, label: str, open_options: OpenOptions) -> Source:
    kind = _kind(file)
    if kind == "ipc":
        return refusing_given_names(IpcSource(file, label), open_options)
    if kind == "zip":
        return open_workbook(file, label, open_options)
    if kind == "xls":
        raise InputError(f"{sentence(label)} is an old or encrypted Excel file. Save it as xlsx or CSV.")
    if kind == "parquet":
        raise InputError(f"{sentence(label)} is Parquet among files of another format. Use a glob to pick one kind.")
    stream = TextStream(file, label, open_options.reading.encoding)
    if expected := _SUFFIXES.get(os.path.splitext(file.name)[1].lower()):
        raise damaged(label, expected)
    if re.match(rb'\s*\{\s*"[^\n]*:', stream.head()):
        return refusing_given_names(NdjsonSource(stream), open_options)
    return DelimitedSource(stream, open_options)


@contextmanager
def _member(file: File, name: str) -> Iterator[IO[bytes]]:
    with file.open() as raw, zipfile.ZipFile(raw) as archive, archive.open(name) as member:
        yield member


def _unzipped(file: File, label: str) -> list[File]:
    """A zip archive's members; any other file, a workbook too, as it is."""
    if file.name.endswith(".parquet") or _kind(file) != "zip":
        return [file]
    try:
        with file.open() as raw, zipfile.ZipFile(raw) as archive:
            members = [info for info in archive.infolist() if not info.is_dir() and not is_marker(info.filename)]
            for info in members:
                with archive.open(info) as member:
                    member.read(4)
    except Exception as error:
        if isinstance(error, OSError) and not file.local_path:
            raise
        raise damaged(label, "a zip archive without a password") from None
    if any(info.filename == "xl/workbook.xml" for info in members):
        return [file]
    for name in _ZIPPED_FORMATS.keys() & {info.filename for info in members}:
        raise unreadable_format(label, _ZIPPED_FORMATS[name])
    return [
        File(
            f"{file.name}/{info.filename}",
            info.file_size,
            cast(Any, partial(_member, file, info.filename)),
            partition=file.partition | partition_of(info.filename),
            is_copy=file.is_copy,
        )
        for info in members
    ]
