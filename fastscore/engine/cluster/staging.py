"""Where tasks write. Only the parts of attempts that Spark accepted move on into the result."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from fastscore.core import stores
from fastscore.results.leases import Lease
from fastscore.results.parts import Part, PartStore

MOVES_AT_ONCE = 32  # A store's move is a copy on its side, and mostly waiting.


@contextmanager
def staging(final: PartStore) -> Iterator[PartStore]:
    """Provide a store of parts, and remove it afterwards with whatever failed attempts have left in it."""
    if stores.is_url(final.location):
        part_store = PartStore(f"{final.location}/_attempts", final.run_id)
        try:
            yield part_store
        finally:
            store, folder = stores.connect(part_store.location)
            with suppress(OSError):
                store.delete_dir(folder)
    else:
        lease = Lease(Path(final.location).parent, ".fastscore-attempts-")
        try:
            yield PartStore(str(lease.path), final.run_id)
        finally:
            lease.release()


def promote(parts: list[Part], staged: PartStore, final: PartStore) -> None:
    """Move parts into the pending result."""
    if not stores.is_url(final.location):
        for part in parts:
            target = Path(final.location, part.path)
            target.parent.mkdir(0o700, exist_ok=True)
            os.rename(Path(staged.location, part.path), target)
        return
    store, staged_folder = stores.connect(staged.location)
    _, final_folder = stores.connect(final.location)
    if store.type_name != "s3":  # Where folders are real, a move needs its folder.
        for table in {os.path.dirname(part.path) for part in parts}:
            store.create_dir(f"{final_folder}/{table}")

    def move(part: Part) -> None:
        store.move(f"{staged_folder}/{part.path}", f"{final_folder}/{part.path}")

    with ThreadPoolExecutor(MOVES_AT_ONCE) as pool:
        list(pool.map(move, parts))
