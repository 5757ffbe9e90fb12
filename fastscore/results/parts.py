"""Writing the Parquet parts of a result's tables."""

import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fastscore.core import stores
from fastscore.results.encoded_columns import Buffer
from fastscore.results.plain_parquet import encode

BUFFERS_AT_ONCE = 1024  # The most that Linux and macOS take.


class Part(NamedTuple):
    """A file that has been written."""

    path: str  # Within the folder, such as rows/1f3a-77c0.parquet.
    size: int
    key_types: tuple[pl.DataType, ...] = ()

    @property
    def table(self) -> str:
        """The name of the table that it is a part of."""
        return self.path.partition("/")[0]


def _write_all(descriptor: int, data: list[Buffer]) -> None:
    """Write buffers with few calls of the system, since each call ends with a wait for the GIL."""
    for start in range(0, len(data), BUFFERS_AT_ONCE):
        buffers = data[start : start + BUFFERS_AT_ONCE]
        written = os.writev(descriptor, buffers)
        if written < sum(map(len, buffers)):  # Either the next call takes more, or it says why not.
            _write_all(descriptor, [b"".join(buffers)[written:]])


@dataclass(frozen=True)
class PartStore:
    """A folder that is being filled, on a disk or in an object store."""

    location: str
    run_id: str

    def put(self, path: str, data: list[Buffer]) -> None:
        """Write one file, which is readable by its owner only."""
        if stores.is_url(self.location):
            store, folder = stores.connect(self.location)
            with store.open_output_stream(f"{folder}/{path}", compression=None) as stream:
                stream.writelines(data)
            return
        target = os.path.join(self.location, path)
        with suppress(FileExistsError):  # Never its parents: a task that outlives its run must not bring them back.
            os.mkdir(os.path.dirname(target), 0o700)
        with open(target, "xb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            _write_all(file.fileno(), data)

    def get(self, path: str) -> bytes:
        """Read one file."""
        if not stores.is_url(self.location):
            return Path(self.location, path).read_bytes()
        store, folder = stores.connect(self.location)
        with store.open_input_stream(f"{folder}/{path}", compression=None) as stream:
            return bytes(stream.read())

    def read(self, path: str) -> pl.DataFrame:
        """Read a whole part."""
        return pl.read_parquet(self.get(path))

    def remove(self, path: str) -> None:
        """Delete a part."""
        if stores.is_url(self.location):
            store, folder = stores.connect(self.location)
            store.delete_file(f"{folder}/{path}")
        else:
            os.remove(os.path.join(self.location, path))

    def keep_only(self, parts: list[Part], tables: Collection[str]) -> list[Part]:
        """Remove the other tables, which were written only for gates to read."""
        for part in parts:
            if part.table not in tables:
                self.remove(part.path)
                with suppress(OSError):  # It is empty after its last part. A store has no folders.
                    os.rmdir(os.path.join(self.location, part.table))
        return [part for part in parts if part.table in tables]

    def scan(self, parts: list[Part], table: str) -> pl.LazyFrame:
        """Open a table that has been written."""
        paths = [f"{self.location}/{part.path}" for part in parts if part.table == table]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=False)

    def write(self, table: str, frame: pl.DataFrame) -> Part:
        """Add a part to a table."""
        # The other tables' parts are always hashed, so their bounds would let a query skip nothing.
        data = encode(frame, has_statistics=table == "rows")
        path = f"{table}/{self.run_id}-{secrets.token_hex(8)}.parquet"
        self.put(path, data)
        return Part(path, sum(map(len, data)))


@dataclass(frozen=True)
class MemoryStore(PartStore):
    """A store that writes no file. It serves a result that is only judged, such as that of a sweep's trial."""

    location: str = ""
    run_id: str = ""
    frames: dict[str, pl.DataFrame] = field(default_factory=dict)  # By the path of their part.

    def read(self, path: str) -> pl.DataFrame:
        return self.frames[path]

    def remove(self, path: str) -> None:
        del self.frames[path]

    def scan(self, parts: list[Part], table: str) -> pl.LazyFrame:
        return pl.concat([self.frames[part.path] for part in parts if part.table == table]).lazy()

    def write(self, table: str, frame: pl.DataFrame) -> Part:
        path = f"{table}/{secrets.token_hex(8)}"
        self.frames[path] = frame
        return Part(path, 0)
