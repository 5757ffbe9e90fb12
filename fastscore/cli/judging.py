"""The command line of every kind that judges a release, such as `fastscore score`."""

import sys
from collections.abc import Callable

from fastscore.cli.console import Printer, say
from fastscore.cli.options import Release, Truth, with_flags
from fastscore.core.config import with_config
from fastscore.core.errors import GATE_FAILED
from fastscore.core.hiding import hidden
from fastscore.core.settings import Output
from fastscore.results.kinds import ReleaseKind, table_names


def command_of(kind: ReleaseKind) -> Callable[..., int]:
    """Make the function that Typer runs for a kind."""

    @with_flags(kind.flags)
    def command(truth: Truth, release: Release, **options: object) -> int:
        return _judge(kind, truth, release, with_config(options, kind.keywords))

    command.__name__ = kind.command
    command.__doc__ = kind.help
    return command


def _keep_pandas_from_arrow() -> None:
    """Have Arrow note that pandas is missing. Or it would import it, only to see that a list is no Series."""
    if "pandas" in sys.modules or "pyarrow" in sys.modules:  # Then the process is not ours alone.
        return
    import pyarrow as pa

    with hidden("pandas"):
        pa.array([])


def _judge(kind: ReleaseKind, truth: str, release: str, options: dict[str, object]) -> int:
    """Run a command, show its result and its failed gates, and return the exit status."""
    if "out" not in options:  # Nobody but the view could read the tables.
        kept = Output.pick(options).kept_among(sorted(table_names()))  # One config file may serve several commands.
        viewed = kind.viewed_tables + (kind.ranked_tables if options.get("by") else ())
        options["keep"] = [table for table in kept if table in viewed]
    printer = Printer(options)
    with printer.progress(kind.command) as status:
        if not options.get("engine"):
            _keep_pandas_from_arrow()
        from fastscore.engine.running import run
        from fastscore.results.gates import describe_failures

        result = run(kind, truth, release, options, status)
    printer.show(result.summary, lambda: kind.view(result), result.summary["warnings"])
    for failure in describe_failures(result.summary):
        say("Failed", failure)
    return 0 if result.passed else GATE_FAILED
