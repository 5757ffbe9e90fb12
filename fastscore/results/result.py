"""A finished result, and reading one from its folder."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import FastscoreError, GateError, InputError, flag
from fastscore.core.measures import CATALOGUES
from fastscore.results.gates import describe_failure, figure_at
from fastscore.results.leases import Lease
from fastscore.results.parts import Part
from fastscore.results.publish import PendingFolder, complete_swap
from fastscore.results.schema import FORMAT_VERSION, MANIFEST, SUMMARY
from fastscore.results.summary import Heading, MarginalsSummary, Summary, TabulationSummary, Verdict

_NEEDS = {"map_series": "trend_window", "category_series": "trend_window", "by_size": "errors"}


class Result:
    """The figures and tables of one run. `score` and `load` make it. It reveals the truth."""

    def __init__(self, path: str, summary: Heading, parts: Sequence[str], lease: Lease | None = None) -> None:
        self._path, self._summary, self._parts, self._lease = path, cast(Summary, summary), sorted(parts), lease

    @property
    def path(self) -> str:
        """Its folder; a temporary one if the run had no `out`."""
        return self._path

    @property
    def summary(self) -> Summary:
        """What summary.json holds."""
        return self._summary

    @property
    def score(self) -> float:
        """The mean score of all rows, from 0 to 1. For `tabulate`, the lowest of any level and table."""
        if "score" not in self._summary:
            raise InputError("A result of marginals has no score: see k_marginal in its summary.")
        return float(self._summary["score"])

    @property
    def gates(self) -> list[Verdict]:
        """Each gate's verdict."""
        return list(self._summary["gates"])

    @property
    def passed(self) -> bool:
        """Whether every gate held. True without gates."""
        return all(verdict["passed"] for verdict in self.gates)

    def raise_for_gates(self) -> None:
        """Raise `GateError`, which names each gate that failed, if any did."""
        if failures := [describe_failure(verdict) for verdict in self.gates if not verdict["passed"]]:
            raise GateError("\n".join(failures))

    @property
    def command(self) -> str:
        """The one that made it: score, tabulate or marginals."""
        return self._summary.get("command", "score")

    @property
    def tables(self) -> list[str]:
        """The names of the tables that it has."""
        return sorted({part.partition("/")[0] for part in self._parts})

    @property
    def rows(self) -> pl.LazyFrame:
        """Each map segment at each time."""
        return self._table("rows")

    @property
    def by_map(self) -> pl.LazyFrame:
        """Each map segment, with its trend."""
        return self._table("by_map")

    @property
    def by_time(self) -> pl.LazyFrame:
        """Each time segment; empty without time keys."""
        return self._table("by_time")

    @property
    def by_category(self) -> pl.LazyFrame:
        """Each category, with its trend."""
        return self._table("by_category")

    @property
    def by_category_time(self) -> pl.LazyFrame:
        """Both totals of each category at each time; empty without time keys."""
        return self._table("by_category_time")

    @property
    def map_series(self) -> pl.LazyFrame:
        """Each map segment's trend in each window."""
        return self._table("map_series")

    @property
    def category_series(self) -> pl.LazyFrame:
        """Each category's trend in each window."""
        return self._table("category_series")

    @property
    def by_size(self) -> pl.LazyFrame:
        """The score and the errors of totals, by class of truth total."""
        return self._table("by_size")

    @property
    def by_table(self) -> pl.LazyFrame:
        """Of `tabulate`: each level and table."""
        return self._table("by_table")

    @property
    def by_cell(self) -> pl.LazyFrame:
        """Of `tabulate`: the errors of each cell, over all the areas of a level."""
        return self._table("by_cell")

    @property
    def by_area(self) -> pl.LazyFrame:
        """Of `tabulate`: each area in each table."""
        return self._table("by_area")

    @property
    def by_marginal(self) -> pl.LazyFrame:
        """Of `marginals`: each column, pair or triple."""
        return self._table("by_marginal")

    @property
    def worst_cells(self) -> pl.LazyFrame:
        """Of `marginals`: both shares of the cells that differ most, in the worst marginals."""
        return self._table("worst_cells")

    def _table(self, name: str) -> pl.LazyFrame:
        paths = [f"{self._path}/{part}" for part in self._parts if part.startswith(f"{name}/")]
        if not paths:
            if name not in CATALOGUES[self.command].tables:
                raise InputError(f"A result of {self.command} has no {name} table.")
            if name in _NEEDS and not self._summary["settings"].get(_NEEDS[name], True):
                raise InputError(f"This result has no {name} table: score with {flag(_NEEDS[name])}.")
            raise InputError(f"This result has no {name} table: --keep left it out. Score again, and keep it.")
        if not stores.is_url(self._path) and not os.path.exists(paths[0]):
            raise FastscoreError(f"The result in {self._path} has been replaced or removed. Load it again.")
        scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        if lease := self._lease:
            # The query holds the lease, so a temporary folder outlives this object for as long as it is needed.
            pushed_through = {"predicate_pushdown": True, "projection_pushdown": True, "slice_pushdown": True}
            keep: dict[str, Any] = {"streamable": True, "validate_output_schema": False, **pushed_through}
            return scan.map_batches(lambda frame, _lease=lease: frame, **keep)  # type: ignore[misc]
        return scan

    def __repr__(self) -> str:
        if self.command != "score":
            name = CATALOGUES[self.command].headline
            return f"<fastscore.{type(self).__name__} {name}={figure_at(self._summary, name) or 0:.4f}>"
        return f"<fastscore.Result score={self.score:.4f} rows={self._summary['rows']:,}>"

    def __reduce__(self) -> tuple[object, ...]:
        """A temporary folder goes with its last user here, so its tables travel in the pickle."""
        if self._lease is None:
            return type(self), (self._path, self._summary, self._parts)
        files = {name: Path(self._path, name).read_bytes() for name in (*self._parts, MANIFEST, SUMMARY)}
        return _unpacked, (type(self), self._summary, self._parts, files)


class Tabulation(Result):
    """The result of `tabulate`."""

    @property
    def summary(self) -> TabulationSummary:  # type: ignore[override]
        """What summary.json holds."""
        return cast(TabulationSummary, self._summary)


class Marginals(Result):
    """The result of `marginals`."""

    @property
    def summary(self) -> MarginalsSummary:  # type: ignore[override]
        """What summary.json holds."""
        return cast(MarginalsSummary, self._summary)


def _unpacked(kind: type[Result], summary: Summary, parts: list[str], files: dict[str, bytes]) -> Result:
    with PendingFolder(None, overwrite=False, tmp=None) as pending:
        return kind(pending.publish(files), summary, parts, pending.lease)


def documents(summary: Heading, parts: Sequence[Part]) -> dict[str, bytes]:
    """The summary, and a list of the parts by which `load` knows that none is missing."""
    return {
        MANIFEST: json.dumps({part.path: part.size for part in sorted(parts)}, indent=0).encode(),
        SUMMARY: (json.dumps(summary, indent=2, allow_nan=False) + "\n").encode(),
    }


def _local_snapshot(folder: Path) -> tuple[bytes, bytes, dict[str, int]]:
    """Read through one descriptor, so that an overwrite cannot pair one run's summary with another's parts."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def read(name: str) -> bytes:
        with open(os.open(name, os.O_RDONLY, dir_fd=descriptor), "rb") as file:
            return file.read()

    try:
        summary, manifest = read(SUMMARY), read(MANIFEST) if MANIFEST in os.listdir(descriptor) else b""
        found = os.fwalk(dir_fd=descriptor)
        sizes = {
            f"{top[2:]}/{name}": os.stat(name, dir_fd=inside).st_size
            for top, _, names, inside in found
            for name in names
        }
        return summary, manifest, sizes
    finally:
        os.close(descriptor)


def _stored_snapshot(url: str) -> tuple[bytes, bytes, dict[str, int]]:
    from pyarrow import fs

    store, folder = stores.connect(url)

    def read(name: str) -> bytes:
        with store.open_input_stream(f"{folder}/{name}") as stream:
            return bytes(stream.read())

    summary, listing = read(SUMMARY), store.get_file_info(fs.FileSelector(folder, recursive=True))
    return summary, read(MANIFEST), {os.path.relpath(info.path, folder): info.size for info in listing if info.is_file}


def load(path: str | os.PathLike[str]) -> Result:
    """Open a result folder.

    >>> _ = fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month", out="result")
    >>> load("result").by_time.collect().height
    12
    """
    location = str(path).rstrip("/") if stores.is_url(path) else str(Path(stores.local_path(path)).resolve())
    for retries_left in (2, 1, 0):  # An overwrite may remove the folder while it is being read.
        try:
            return _load(location)
        except InputError:
            if not retries_left or stores.is_url(location):
                raise
    raise AssertionError


def _load(location: str) -> Result:
    try:
        if not stores.is_url(location):
            complete_swap(Path(location))
        text, manifest, sizes = (
            _stored_snapshot(location) if stores.is_url(location) else _local_snapshot(Path(location))
        )
        summary, listed = json.loads(text), json.loads(manifest or "null")
        version, _ = int(summary["format_version"]), summary["keys"]
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(f"{location} is not a result folder: it has no {SUMMARY} of a scored release.") from None
    except PermissionError:
        raise InputError(f"{location} cannot be read: a result is readable by its owner only.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{location} is in result format {version}, which needs a later fastscore than this.")
    if not isinstance(listed, dict) or any(sizes.get(part) != size for part, size in listed.items()):
        raise InputError(f"The result in {location} is damaged: a file is missing or cut short. Copy it again.")
    kinds = {"score": Result, "tabulate": Tabulation, "marginals": Marginals}
    if summary.get("command", "score") not in kinds:
        raise InputError(f"{location} is the result of a command that needs a later fastscore than this.")
    return kinds[summary.get("command", "score")](location, summary, list(listed))
