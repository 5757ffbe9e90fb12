"""Polars' threads do not survive a fork, so a query in the child would wait for them for ever."""

import os
import sys
from pathlib import Path

from fastscore.core.errors import FastscoreError

_POLARS_THREADS = ("polars", "async-executor", "rayon", "tokio")
_forked_from: set[int] = set()  # Processes that forked while Polars had threads.


def _note_threads() -> None:
    if "polars" not in sys.modules:
        return
    try:
        names = [(task / "comm").read_text() for task in Path("/proc/self/task").iterdir()]
    except OSError:  # Where threads cannot be listed, Polars is taken to have some.
        names = ["polars"]
    if any(name.startswith(_POLARS_THREADS) for name in names):
        _forked_from.add(os.getpid())


def refuse_to_hang() -> None:
    """Raise an error in a process that was forked while Polars had threads."""
    if _forked_from - {os.getpid()}:
        raise FastscoreError(
            "This process was forked after Polars had run, so it would hang. Start workers with spawn, as in "
            'multiprocessing.get_context("spawn"), or use threads.'
        )


os.register_at_fork(before=_note_threads)
