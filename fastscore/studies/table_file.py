"""A table that is written to one local file, whole or not at all."""

import gzip
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError, flag
from fastscore.core.validation import location, switch
from fastscore.results.documents import atomic_file

SUFFIXES = (".parquet", ".csv", ".csv.gz")


class TableFile:
    """The file that a keyword names. It is checked before any work is done."""

    def __init__(self, options: Mapping[str, object], keyword: str, inputs: Mapping[str, object]) -> None:
        """Check the path under `keyword`. `inputs` holds, by their roles, the tables that it must not replace."""
        given = location(keyword, options.get(keyword)) or ""
        flag_name = flag(keyword)
        self._overwrite = switch("overwrite", options.get("overwrite", False))
        if stores.is_url(given) or not given.endswith(SUFFIXES):
            raise InputError(f"{flag_name} must be a local file that ends in {', '.join(SUFFIXES)}.")
        self.path = _resolved(given)
        if not self.path.parent.is_dir() or self.path.is_dir():
            raise InputError(f"{flag_name} {given} must be a file in a folder that exists.")
        for role, table in inputs.items():
            if isinstance(table, str | os.PathLike) and self.path.is_relative_to(_resolved(table)):
                raise InputError(f"{flag_name} must not be the {role}, or lie in its folder.")
        if self.path.exists() and not self._overwrite:
            raise InputError(f"{given} exists already. Add --overwrite to replace it.")

    def write(self, frames: Iterable[pl.DataFrame]) -> int:
        """Write frames of one schema as they come, and return the number of lines."""
        with atomic_file(self.path, overwrite=self._overwrite) as file:
            if self.path.suffix == ".parquet":
                return _write_parquet(frames, file)
            if self.path.suffix == ".gz":
                with gzip.GzipFile(filename="", mode="wb", compresslevel=1, fileobj=file) as compressed:
                    return _write_csv(frames, compressed)
            return _write_csv(frames, file)


def _resolved(path: stores.Location) -> Path:
    return Path(stores.local_path(path)).resolve()


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> int:
    import pyarrow.parquet as pq

    lines = 0
    writer = None  # It needs the schema, which the first frame brings.
    with ExitStack() as stack:
        for frame in frames:
            table = frame.to_arrow()
            if writer is None:
                writer = stack.enter_context(pq.ParquetWriter(file, table.schema, compression="zstd"))
            writer.write_table(table)
            lines += frame.height
    return lines


def _write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes] | gzip.GzipFile) -> int:
    lines = 0
    for frame in frames:
        file.write(frame.write_csv(include_header=not lines).encode())
        lines += frame.height
    return lines
