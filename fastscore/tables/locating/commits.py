"""The files that Spark has committed. A failed or running job leaves others beside them, which look just the same.

A streaming sink lists its files under `_spark_metadata`, at the table's root. Databricks puts a `_started_*` and then a
`_committed_*` file into each folder that a transaction writes to.
"""

import json
import os
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from fastscore.core.errors import InputError, quoted
from fastscore.tables.locating.files import File, file_at, partition_of
from fastscore.tables.locating.folders import Folders, upward_from
from fastscore.tables.source import sentence

_SINK_LOG = "_spark_metadata"
_BATCH = re.compile(r"(\d+)(\.compact)?")
_MARKER = re.compile(r"_(started|committed)_((?:vacuum)?\d+)")
_TRANSACTION = re.compile(r"-tid-(\d+)-")
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


class Commits(NamedTuple):
    """The files at a location, by what their writer says of them. Those that it has replaced are in no list."""

    files: list[File]  # Those that are committed, or that no writer keeps a list of.
    uncommitted: list[File]
    missing: list[File]  # Those that are committed, and are not there.


class _Verdict(NamedTuple):
    """What a writer's lists say of the files that were found, by their paths."""

    uncommitted: set[str]
    replaced: set[str]
    listed: set[str]  # Every file that the table should have, whether or not it was found.


def sort_by_commits(files: list[File], folders: Folders, label: str) -> Commits:
    """Sort the files that were found at a location. The table may lie around it or below it, and may have moved."""
    real_folders = {name: folders.path_of_name(name) for name in {os.path.dirname(file.name) for file in files}}
    paths = [f"{real_folders[os.path.dirname(file.name)]}/{os.path.basename(file.name)}" for file in files]
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[os.path.dirname(path)].append(path)
    around = {above for folder in by_folder for above in upward_from(folder)}
    sinks = {folder for folder in around if folders.holds(folder, _SINK_LOG)}

    verdicts = []
    by_sink: defaultdict[str, list[str]] = defaultdict(list)
    for folder, found in by_folder.items():
        if sink := next((above for above in upward_from(folder) if above in sinks), None):
            by_sink[sink] += found
        else:
            verdicts.append(_by_markers(folder, found, folders, label))
    verdicts += [_by_sink_log(sink, found, folders, label) for sink, found in by_sink.items()]

    uncommitted = {path for verdict in verdicts for path in verdict.uncommitted}
    left_out = uncommitted.union(*(verdict.replaced for verdict in verdicts))
    unfound = {path for verdict in verdicts for path in verdict.listed} - set(paths)
    return Commits(
        files=[file for file, path in zip(files, paths, strict=True) if path not in left_out],
        uncommitted=[file for file, path in zip(files, paths, strict=True) if path in uncommitted],
        missing=_missing(unfound, dict(zip(map(os.path.dirname, paths), files, strict=True)), folders),
    )


def _missing(unfound: set[str], neighbours: dict[str, File], folders: Folders) -> list[File]:
    """Return the listed files that the location would have had. `neighbours` has a found file of each folder."""
    missing = []
    for path in unfound:
        folder, name = os.path.split(path)
        if folder in neighbours:
            partition = neighbours[folder].partition
        elif path.startswith(f"{folders.path}/"):
            partition = partition_of(path.removeprefix(f"{folders.path}/"))
        else:
            continue
        if name not in folders.names_in(folder):  # Otherwise a glob has left it out.
            missing.append(replace(file_at(path, 0, folders), partition=partition))
    return missing


def _by_sink_log(root: str, found: list[str], folders: Folders, label: str) -> _Verdict:
    """Judge the files below the root of a streaming sink."""
    try:
        logged = _logged_paths(f"{root}/{_SINK_LOG}", folders)
    except _UNREADABLE:
        raise InputError(
            f"{sentence(label)} was written by a stream, and its {_SINK_LOG} is damaged or incomplete, so nothing "
            "says which files count. Copy it again, or remove that folder to have every file read."
        ) from None
    # The log has the paths of the place where the table was written, so only their ends can be compared.
    depths = {path.removeprefix(root).count("/") for path in found}
    listings = ({"/".join([root, *path.split("/")[-depth:]]) for path in logged} for depth in depths)
    listed, *others = [listing for listing in listings if not listing.isdisjoint(found)] or [set()]
    if others:
        raise InputError(
            f"{sentence(label)} has files that its {_SINK_LOG} names at several depths. Use a glob to pick one."
        )
    return _Verdict(uncommitted=set(found) - listed, replaced=set(), listed=listed)


def _logged_paths(log: str, folders: Folders) -> set[str]:
    """Read a sink's log: its last compacted batch, which holds all the earlier ones, and each batch after that."""
    matches = filter(None, map(_BATCH.fullmatch, folders.names_in(log)))
    batches = {int(match[1]): match[0] for match in sorted(matches, key=lambda match: match[0])}  # Compacted ones win.
    first = max((number for number, name in batches.items() if name.endswith(".compact")), default=0)
    paths = set()
    for number in range(first, max(batches, default=-1) + 1):
        version, *lines = folders.read(f"{log}/{batches[number]}").splitlines()
        if version != b"v1":
            raise ValueError(version)
        for entry in map(json.loads, filter(None, lines)):
            if entry.get("action") == "delete":
                paths.discard(unquote(entry["path"]))
            else:
                paths.add(unquote(entry["path"]))
    return paths


def _by_markers(folder: str, found: list[str], folders: Folders, label: str) -> _Verdict:
    """Judge the files in one folder by the markers of Databricks, if it has any."""
    markers = list(filter(None, map(_MARKER.fullmatch, folders.names_in(folder))))
    started = {marker[2] for marker in markers if marker[1] == "started"}
    committed = {marker[2] for marker in markers if marker[1] == "committed"}
    added: set[str] = set()
    removed: set[str] = set()
    for transaction in committed:
        try:
            changes = json.loads(folders.read(f"{folder}/_committed_{transaction}"))
            added.update(f"{folder}/{name}" for name in changes["added"])
            removed.update(f"{folder}/{name}" for name in changes["removed"])
        except _UNREADABLE:
            raise InputError(
                f"In {label}, _committed_{transaction} is damaged or still being written, so nothing says which "
                "files count. Run again once it is written, or copy the folder again."
            ) from None

    unlisted = set(found) - added - removed if markers else set()
    transactions = {path: _TRANSACTION.search(os.path.basename(path)) for path in unlisted}
    strangers = sorted(path for path, match in transactions.items() if not match)
    if len(strangers) == len(found) and started <= committed:  # The markers are about other files.
        return _Verdict(set(), set(), set())
    if strangers:
        raise InputError(
            f"In {label}, the _started_* and _committed_* files of Databricks do not say whether "
            f"{quoted(os.path.basename(strangers[0]))} counts. Move it, or remove those files to have every file read."
        )
    # A vacuum removes the markers of old transactions, whose files still count.
    uncommitted = {path for path, match in transactions.items() if match and match[1] in started | committed}
    return _Verdict(uncommitted, replaced=removed, listed=added - removed)
