"""Polars' threads do not survive a fork, so a query in the child would wait for them for ever."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from fastscore.core.errors import FastscoreError

_POLARS_THREADS = ("polars", "async-executor", "rayon", "tokio")
_forked_from: set[int] = set()  # Processes that forked while Polars had threads.


def _note_threads() -> None:
    names = ["polars"] if "polars" in sys.modules else []
    with suppress(OSError):
        names = [(task / "comm").read_text() for task in Path("/proc/self/task").iterdir()] if names else []
    if any(name.startswith(_POLARS_THREADS) for name in names):
        _forked_from.add(os.getpid())


def refuse_to_hang() -> None:
    """Raise in such a child."""
    if _forked_from - {os.getpid()}:
        raise FastscoreError(
            "This process was forked after Polars had run, so it would hang. Start workers with spawn, as in "
            'multiprocessing.get_context("spawn"), or use threads.'
        )


os.register_at_fork(before=_note_threads)
