"""Making a folder appear whole or not at all."""

import ctypes
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from fastscore.core import stores
from fastscore.core.errors import InputError, first_few
from fastscore.results.kinds import table_names
from fastscore.results.leases import Lease, leased_folders, locked
from fastscore.results.parts import PartStore
from fastscore.results.schema import MANIFEST, SUMMARY

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2

# Finds the paths in a folder that fastscore did not write.
Strangers = Callable[[Path], list[str]]


def foreign_files(folder: Path) -> list[str]:
    """List what a result folder holds beside the result."""
    foreign = []
    for entry in folder.iterdir():
        if entry.name in table_names() and entry.is_dir():
            foreign += [f"{entry.name}/{part.name}" for part in entry.iterdir() if part.suffix != ".parquet"]
        elif entry.name not in (SUMMARY, MANIFEST, ".DS_Store"):
            foreign.append(entry.name)
    return foreign


def _prefix(target: Path, purpose: str) -> str:
    return f".{target.name[:50]}.fastscore-{purpose}-"


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(renameat2 and renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)


def complete_swap(target: Path) -> None:
    """Finish the two renames of a run that was killed between them."""
    if not leased_folders(target.parent, _prefix(target, "old")):
        return
    with suppress(PermissionError), locked(target.parent):
        for old in leased_folders(target.parent, _prefix(target, "old")):
            new = target.parent / (_prefix(target, "new") + old.name[-16:])
            if not target.exists():
                survivor = new if (new / SUMMARY).exists() else old
                survivor.rename(target)
            shutil.rmtree(old, ignore_errors=True)


class PendingFolder:
    """A folder in the making. It is removed unless it is published."""

    def __init__(
        self,
        out: str | os.PathLike[str] | None,
        *,
        overwrite: bool,
        tmp: str | None,
        strangers: Strangers = foreign_files,
    ) -> None:
        self._overwrite = overwrite
        self._strangers = strangers
        self._published = False
        self._target: Path | None = None
        self.lease: Lease | None = None
        if out is None:
            self.lease = Lease(Path(tmp or tempfile.gettempdir()).resolve(), "fastscore-result-")
        elif stores.is_url(out):
            _refuse_used_url(str(out))
        else:
            self._lease_beside(out)
        folder = str(self.lease.path) if self.lease else str(out).rstrip("/")
        self.part_store = PartStore(folder, run_id=secrets.token_hex(6))

    def _lease_beside(self, out: str | os.PathLike[str]) -> None:
        """Make the draft beside its target, so that a rename can publish it."""
        if not os.fspath(out):
            raise InputError("--out is empty: name a folder.")
        self._target = target = Path(stores.local_path(out)).resolve()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            complete_swap(target)
            self.lease = Lease(target.parent, _prefix(target, "new"))
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise InputError(f"--out {out} cannot be made: {error.strerror}.") from None
        try:
            with locked(target.parent):
                self._holds_earlier(target)
        except BaseException:
            self.lease.release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.lease and (self._target or not self._published):
            self.lease.release()
        elif not self._published:
            with suppress(OSError):
                self._remove_written_objects()

    def _remove_written_objects(self) -> None:
        from pyarrow import fs

        store, folder = stores.connect(self.part_store.location)
        for info in store.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=True)):
            if info.is_file and info.base_name.startswith(self.part_store.run_id):
                store.delete_file(info.path)

    def _holds_earlier(self, target: Path) -> bool:
        """Tell whether there is a result to replace. Anything else in the way is an error."""
        if not target.exists() or (target.is_dir() and not any(target.iterdir())):
            return False
        try:
            is_ours = "fastscore_version" in dict(json.loads((target / SUMMARY).read_bytes()))
        except (OSError, ValueError, TypeError):
            is_ours = False
        if not is_ours:
            raise InputError(f"{target} exists and is not a result folder, so not even --overwrite replaces it.")
        if not self._overwrite:
            raise InputError(f"{target} already holds a result. Replace it with --overwrite, or choose another --out.")
        if strangers := self._strangers(target):
            raise InputError(
                f"--overwrite removes only a result, and {target} also holds {first_few(strangers)}. Move that."
            )
        return True

    def publish(self, documents: dict[str, bytes]) -> str:
        """Write the last files, of which the summary is the very last, and put the folder in place."""
        if not self.lease:
            _refuse_used_url(self.part_store.location, self.part_store.run_id)
        for name in sorted(documents, key=lambda name: name == SUMMARY):
            self.part_store.put(name, [documents[name]])
        if self._target and self.lease:
            self._move(self.lease.path, self._target)
        self._published = True
        return str(self._target or self.part_store.location)

    def _move(self, new: Path, target: Path) -> None:
        if target.exists():
            _flush(new)  # Or a power cut could take the new result after the old one is gone.
        old = target.parent / (_prefix(target, "old") + new.name[-16:])
        try:
            with locked(target.parent):
                if not self._holds_earlier(target):
                    new.rename(target)
                elif not _exchange(new, target):
                    target.rename(old)
                    new.rename(target)
        finally:
            complete_swap(target)


def _flush(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _refuse_used_url(url: str, run_id: str | None = None) -> None:
    """Refuse a folder of an object store that holds any file but those of this run."""
    from pyarrow import fs

    store, folder = stores.connect(url)
    inside = store.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=True))
    names = [info.base_name for info in inside if info.is_file]
    if any(run_id is None or not name.startswith(run_id) for name in names):
        raise InputError(
            f"{stores.without_secrets(url)} is in use. An object store cannot replace a folder in one step, "
            "even with --overwrite, so --out must be new."
        )
