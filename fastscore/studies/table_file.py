"""A table that is written to one local file, whole or not at all."""

import gzip
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError, flag
from fastscore.core.validation import location, switch
from fastscore.results.documents import atomic_file

SUFFIXES = (".parquet", ".csv", ".csv.gz")


class TableFile:
    """The file that a keyword names. It is checked before any work is done."""

    def __init__(self, options: Mapping[str, object], keyword: str, inputs: Mapping[str, object]) -> None:
        given, name = location(keyword, options.get(keyword)) or "", flag(keyword)
        self._overwrite = switch("overwrite", options.get("overwrite", False))
        if stores.is_url(given) or not given.endswith(SUFFIXES):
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
        import pyarrow.parquet as pq

        lines, writer = 0, None
        with atomic_file(self.path, overwrite=self._overwrite) as whole, ExitStack() as stack:
            is_gzip = self.path.suffix == ".gz"
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, whole)) if is_gzip else whole
            for frame in frames:
                if self.path.suffix == ".parquet":
                    table = frame.to_arrow()
                    writer = writer or stack.enter_context(pq.ParquetWriter(file, table.schema, compression="zstd"))
                    writer.write_table(table)
                else:
                    file.write(frame.write_csv(include_header=not lines).encode())
                lines += frame.height
        return lines
