"""The members of a zip archive, as files."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, cast

from fastscore.core.errors import InputError
from fastscore.tables.formats.refused import unreadable_format
from fastscore.tables.locating.files import File, is_marker, partition_of
from fastscore.tables.source import damaged, sentence

# Some formats are zip archives themselves, and are known by a member that they always have.
_WORKBOOK_MEMBER = "xl/workbook.xml"
_UNREADABLE_FORMATS = {"content.xml": "an OpenDocument file", "xl/workbook.bin": "a binary Excel workbook"}
_LOG_OF_FILES = re.compile(
    r"(^|/)(_delta_log/|\.hoodie/|_spark_metadata/|_started_|_committed_|metadata/.*\.metadata\.json)"
)


def unzipped(file: File, label: str) -> list[File]:
    """List the data files in a zip archive. An xlsx workbook is such an archive too, and stays whole."""
    members, all_names = _readable_members(file, label)
    if any(map(_LOG_OF_FILES.search, all_names)):
        raise InputError(
            f"{sentence(label)} holds a table with a log of which of its files count, as a lake has. Unzip it first."
        )
    names = {member.filename for member in members}
    if _WORKBOOK_MEMBER in names:
        return [file]
    for name, format_name in _UNREADABLE_FORMATS.items():
        if name in names:
            raise unreadable_format(label, format_name)
    return [
        File(
            name=f"{file.name}/{member.filename}",
            size=member.file_size,
            open=cast(Any, partial(_open_member, file, member.filename)),
            partition=file.partition | partition_of(member.filename),
            is_copy=file.is_copy,
        )
        for member in members
    ]


def _readable_members(file: File, label: str) -> tuple[list[zipfile.ZipInfo], list[str]]:
    """List the members that are data files, and the names of all. Refuse an archive whose data cannot be opened."""
    try:
        with file.open() as raw, zipfile.ZipFile(raw) as archive:
            members = [info for info in archive.infolist() if not info.is_dir() and not is_marker(info.filename)]
            for member in members:
                with archive.open(member) as content:
                    content.read(4)
    except Exception as error:
        if isinstance(error, OSError) and not file.local_path:  # The network may be at fault, and not the file.
            raise
        raise damaged(label, "a zip archive without a password") from None
    return members, archive.namelist()


@contextmanager
def _open_member(file: File, name: str) -> Iterator[IO[bytes]]:
    with file.open() as raw, zipfile.ZipFile(raw) as archive, archive.open(name) as content:
        yield content
