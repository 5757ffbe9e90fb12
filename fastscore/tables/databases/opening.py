"""Reading a query to its end, once. Nothing is judged of one that fails on the way.

The query runs in a process of its own. That one can be stopped at any time, and it cannot drop the caller's locks on a
database's file, as closing any descriptor of that file in this process would.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from fastscore.core.errors import FastscoreError, InputError
from fastscore.runtime.workspace import Workspace
from fastscore.tables.databases import querying
from fastscore.tables.databases.addresses import Address
from fastscore.tables.formats.arrow import BufferedSource, hold_frames
from fastscore.tables.formats.arrow_types import to_polars
from fastscore.tables.source import SIDES, OpenOptions, check_header, sentence


def open_database(address: Address, open_options: OpenOptions, workspace: Workspace) -> BufferedSource:
    """Run a side's query, and hold its rows in the workspace."""
    side = open_options.side
    flag, label = f"--{side}-query", f"the {side} ({address.shown})"
    if side not in SIDES:
        raise InputError(f"{sentence(label)} is a database, which only a truth or a release can be. Export it.")
    with TemporaryDirectory(prefix="fastscore-", dir=workspace.resources.tmp) as spills:
        request = querying.Request(address, open_options.query, flag, label, replace(workspace.resources, tmp=spills))
        with closing(_answers_to(request)) as answers:
            product = next(answers)
            label = f"the {side} ({address.shown}, by {flag})"
            check_header(next(answers), label)
            source = hold_frames(map(to_polars, answers), label, workspace)
    source.format = product
    source.decimal = "."  # Decimals of any precision come as text.
    return source


def _answers_to(request: querying.Request) -> Generator[Any]:
    """Yield what another process answers, and end that process whatever happens."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", querying.__name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # It could quote values.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "SQLITE_TMPDIR": str(request.resources.tmp)},
        start_new_session=True,  # So that Ctrl-C is heard here first.
    ) as process:
        assert process.stdin
        assert process.stdout
        try:
            with suppress(BrokenPipeError), process.stdin:
                pickle.dump(request, process.stdin)
            while (answer := pickle.load(process.stdout)) is not None:
                if isinstance(answer, FastscoreError):
                    raise answer
                yield answer
        except (EOFError, pickle.UnpicklingError):
            raise request.cut_short() from None
        finally:
            process.kill()
