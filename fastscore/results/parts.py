"""Writing the Parquet parts of a result's tables."""

import io
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from fastscore import stores
from fastscore.results.plain_parquet import Buffer, Column, encode


class Part(NamedTuple):
    """A file that has been written."""

    path: str  # Within the folder, such as rows/1f3a-77c0.parquet.
    size: int
    key_types: tuple[pl.DataType, ...] = ()


@dataclass(frozen=True)
class Shelf:
    """A folder that is being filled, on a disk or in an object store."""

    location: str
    run_id: str

    def put(self, path: str, data: list[Buffer]) -> None:
        """Write one file, readable by its owner only."""
        if stores.is_url(self.location):
            store, folder = stores.connect(self.location)
            with store.open_output_stream(f"{folder}/{path}", compression=None) as stream:
                stream.writelines(data)
            return
        target = os.path.join(self.location, path)
        with suppress(FileExistsError):  # Never its parents: a task that outlives its run must not bring them back.
            os.mkdir(os.path.dirname(target), 0o700)
        with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(data)

    def read(self, path: str) -> pl.DataFrame:
        """A part."""
        if not stores.is_url(self.location):
            return pl.read_parquet(os.path.join(self.location, path), glob=False, hive_partitioning=False)
        store, folder = stores.connect(self.location)
        with store.open_input_stream(f"{folder}/{path}", compression=None) as stream:
            return pl.read_parquet(stream.read())

    def remove(self, path: str) -> None:
        """Delete a part."""
        if stores.is_url(self.location):
            store, folder = stores.connect(self.location)
            store.delete_file(f"{folder}/{path}")
        else:
            os.remove(os.path.join(self.location, path))

    def scan(self, parts: list[Part], table: str) -> pl.LazyFrame:
        """A table that has been written."""
        paths = [f"{self.location}/{part.path}" for part in parts if part.path.startswith(f"{table}/")]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=False)

    def write(self, table: str, frame: pl.DataFrame) -> Part:
        """Add a part to a table."""
        buffer = io.BytesIO()
        # LZ4 takes half of zstd's time, for parts a third larger.
        frame.write_parquet(buffer, compression="lz4", statistics=False, row_group_size=1 << 20)
        return self._add(table, [buffer.getbuffer()])

    def write_rows(self, batches: list[dict[str, Column]]) -> Part:
        """Add a part to `rows`, by the quick writer if it can take them."""
        columns = batches[0]
        if len(batches) == 1 and not any(column.values.has_nulls() for column in columns.values()):
            return self._add("rows", encode(columns, len(columns["score"].values)))
        frames = (pl.DataFrame({name: column.decoded() for name, column in batch.items()}) for batch in batches)
        return self.write("rows", pl.concat(frames, rechunk=True))

    def _add(self, table: str, data: list[Buffer]) -> Part:
        path = f"{table}/{self.run_id}-{secrets.token_hex(8)}.parquet"
        self.put(path, data)
        return Part(path, sum(map(len, data)))
