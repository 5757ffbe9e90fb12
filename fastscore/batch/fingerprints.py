"""Telling whether a job's inputs are the ones that it was scored on."""

import hashlib
import os
import stat
import time
from typing import Any, NamedTuple, cast

from fastscore.batch.jobs import Job
from fastscore.core.errors import FastscoreError
from fastscore.core.settings import Columns, Reading, Resources
from fastscore.results.documents import digest
from fastscore.runtime.workspace import Workspace
from fastscore.tables.deriving.selection import Selection
from fastscore.tables.inputs import stored_selections
from fastscore.tables.locating.choosing import list_selected
from fastscore.tables.locating.files import File
from fastscore.tables.locating.lakes import snapshot_at
from fastscore.tables.locating.pipes import is_read_once
from fastscore.tables.source import OpenOptions

# A file this new could be written again within one tick of its file system's clock.
SETTLED_AFTER_NS = 3_000_000_000


class Fingerprint(NamedTuple):
    """Two digests of all the files of a job's tables."""

    content: str  # The same for a copy.
    stamps: str  # Changes with any write, even one that is undone.


class _UnknowableError(Exception):
    """Only scoring can tell what this input holds."""


class Fingerprinter:
    """A maker of fingerprints that reads each local file once, however many jobs share it."""

    def __init__(self) -> None:
        self._hashes: dict[tuple[int, ...], str] = {}

    def of(self, job: Job) -> Fingerprint | None:
        """Return a job's fingerprint, or None if there is no telling. Scoring will say what is wrong."""
        try:
            columns = Columns.pick({name: job.options.get(name) for name in ("where", "exclude", "cut")})
            selections = stored_selections(columns, Reading.pick(job.options))
            truth, release, *small_tables = job.inputs
            tables = [self._describe_table(location, selections) for location in (truth, release)]
            tables += [self._describe_table(location, selections=()) for location in small_tables]
        except (_UnknowableError, FastscoreError, OSError):
            return None
        contents = [[content for content, _ in files] for files in tables]
        return Fingerprint(content=digest(contents), stamps=digest(tables))

    def _describe_table(self, location: str, selections: tuple[Selection, ...]) -> list[tuple[object, object]]:
        """Return the content and the stamp of each thing that decides what a table holds."""
        if is_read_once(location):
            raise _UnknowableError  # To look would be to use it up.
        if snapshot := snapshot_at(location, "the table"):
            files = [data_file.file for data_file in snapshot.files_for(selections)]
            return [(snapshot.identity, None), *map(self._describe, files)]
        return list(map(self._describe, _files_at(location, selections)))

    def _describe(self, file: File) -> tuple[object, object]:
        content, stamp = self._local(file.local_path) if file.local_path else _stored(file)
        # The name decides the format, and the folders above it may hold keys.
        return (os.path.basename(file.name), file.partition, file.size, content), stamp

    def _local(self, path: str) -> tuple[str, object]:
        now = time.time_ns()
        facts = os.stat(path)
        if not stat.S_ISREG(facts.st_mode):
            raise _UnknowableError
        stamp = (facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
        if stamp in self._hashes:
            return self._hashes[stamp], stamp
        with open(path, "rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        if now - facts.st_ctime_ns > SETTLED_AFTER_NS:
            self._hashes[stamp] = content
        return content, stamp


def _files_at(location: str, selections: tuple[Selection, ...]) -> list[File]:
    with Workspace(Resources()) as workspace:
        return list_selected(location, "the table", OpenOptions("table", Reading(), (), selections), workspace).files


def _stored(file: File) -> tuple[str, object]:
    """Return the store's tag for an object's content, which saves downloading it."""
    with file.open() as stream:
        metadata = cast(Any, stream).metadata()
    if not metadata.get("ETag"):
        raise _UnknowableError
    return repr(metadata["ETag"]), [metadata.get("Last-Modified"), metadata.get("VersionId")]
