"""A table that is written to one local file, whole or not at all."""

import gzip
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from fastscore import stores
from fastscore.errors import InputError, flag
from fastscore.results.leases import Lease
from fastscore.validation import switch

SUFFIXES = (".parquet", ".csv", ".csv.gz")


class TableFile:
    """The file that a keyword names. It is checked before any work is done."""

    def __init__(self, options: Mapping[str, Any], keyword: str, inputs: Mapping[str, Any]) -> None:
        given, name = options.get(keyword, ""), flag(keyword)
        self._overwrite = switch("overwrite", options.get("overwrite", False))
        if stores.is_url(given) or not str(given).endswith(SUFFIXES):
            raise InputError(f"{name} must be a local file that ends in {', '.join(SUFFIXES)}.")
        self.path = path = Path(stores.local_path(given)).resolve()
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"{name} {given} must be a file in a folder that exists.")
        for role, other in inputs.items():
            if isinstance(other, str | os.PathLike) and path.is_relative_to(Path(stores.local_path(other)).resolve()):
                raise InputError(f"{name} must not be the {role}, or lie in its folder.")
        if path.exists() and not self._overwrite:
            raise InputError(f"{given} exists already. Add --overwrite to replace it.")

    def write(self, frames: Iterable[pl.DataFrame]) -> int:
        """Write frames of one schema as they come. Returns the number of lines."""
        lease = Lease(self.path.parent, f".{self.path.name[:50]}.fastscore-new-")
        try:
            lines = _write(frames, draft := lease.path / self.path.name)
            (os.replace if self._overwrite else os.link)(draft, self.path)
        finally:
            lease.release()
        return lines


def _write(frames: Iterable[pl.DataFrame], path: Path) -> int:
    import pyarrow.parquet as pq

    path.touch(0o600)
    lines, writer = 0, None
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("wb"))
        if path.suffix == ".gz":
            file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1))
        for frame in frames:
            if path.suffix == ".parquet":
                table = frame.to_arrow()
                writer = writer or stack.enter_context(pq.ParquetWriter(file, table.schema, compression="zstd"))
                writer.write_table(table)
            else:
                file.write(frame.write_csv(include_header=not lines).encode())
            lines += frame.height
    return lines
