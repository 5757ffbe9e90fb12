"""`fastscore compile`."""

import json
import sys
from typing import Annotated

import typer

from fastscore.cli.console import Printer, say
from fastscore.cli.options import with_flags
from fastscore.core import machine
from fastscore.core.errors import FastscoreError, plural, printable
from fastscore.core.flags import PRINTING
from fastscore.core.validation import whole_number


@with_flags({"Output": PRINTING})
def compile(  # noqa: A001
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="How many kernels to compile at once; by default one for each core.")
    ] = None,
    **options: object,
) -> int:
    """Build every kernel ahead, so that no command has to. They go to NUMBA_CACHE_DIR, if that is set."""
    printer = Printer(options)
    most_processes = machine.cores() if threads is None else whole_number("threads", threads, high=4096)
    from fastscore.kernels.native import building, cache
    from fastscore.kernels.native.targets import all_targets
    from fastscore.kernels.native.workers import WORKER_BYTES

    kernels, targets = building.all_kernels(), all_targets()
    for folder in cache.folders_to_fill():
        missing = building.missing_from(folder, kernels, targets)
        if not missing or cache.is_writable(folder):
            break
    else:
        raise FastscoreError(f"The folder {folder} cannot be written. Set NUMBA_CACHE_DIR to one that can.")

    if missing and not printer.quiet and sys.stderr.isatty():
        say("Compiling", f"{plural(len(missing), 'kernel')} for {plural(len(targets), 'kind')} of processor.")
    processes = max(min(most_processes, machine.memory() // (2 * WORKER_BYTES)), 1)
    if failed := building.build(missing, targets, folder, processes):
        raise FastscoreError(f"Compiling {failed[0].name} failed. Set FASTSCORE_DEBUG=1 to see why.")

    processors = [target.cpu for target in targets]
    outcome = {"folder": str(folder), "kernels": len(kernels), "compiled": len(missing), "processors": processors}
    sentence = f"{plural(len(kernels), 'kernel')} for {', '.join(processors)} are in {printable(folder)}."
    print(json.dumps(outcome, indent=2) if printer.json else sentence)
    return 0
