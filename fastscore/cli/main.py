"""The entry point, and the one place that turns errors into messages and exit statuses."""

import gc
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, NoReturn

import typer

from fastscore.cli import (
    batch,
    check,
    compile,  # noqa: A004
    diff,
    explain,
    inference,
    privatize,
    rate,
    ratings,
    report,
    scatter,
    sweep,
)
from fastscore.cli.console import say
from fastscore.cli.judging import command_of
from fastscore.core.errors import BAD_INPUT, FAILURE, INTERRUPTED, explain_failure
from fastscore.core.version import VERSION
from fastscore.results.kinds import release_kinds

app = typer.Typer(add_completion=False, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
_COMMANDS: tuple[Callable[..., int], ...] = (
    *map(command_of, release_kinds().values()),
    check.check,
    explain.explain,
    diff.diff,
    batch.batch,
    report.report,
    privatize.privatize,
    sweep.sweep,
    inference.inference,
    scatter.scatter,
    rate.rate,
    ratings.ratings,
    compile.compile,
)
for command in _COMMANDS:
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fastscore {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """How much use is left in a differentially private release.

    Exit status: 0 done, 1 a gate failed, 2 bad input, 3 any other failure, 130 interrupted.
    """


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = tuple(sys.argv[1:] if argv is None else argv)  # The parser empties the list that it is given.
    group = typer.main.get_command(app)
    try:
        with group.make_context("fastscore", list(arguments) or ["--help"]) as context:
            return int(group.invoke(context) or 0)
    except typer.Exit as leaving:
        return leaving.exit_code if arguments else BAD_INPUT
    except KeyboardInterrupt:
        say("Interrupted", "nothing was left half-written.")
        return INTERRUPTED
    except BrokenPipeError:  # Whoever was reading has stopped, and wants no message.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
        return FAILURE
    except BaseException as error:  # A panic in Polars is no Exception.
        if usage := getattr(error, "format_message", None):
            say("Error", f"{usage()} See --help.")
            return BAD_INPUT
        if os.environ.get("FASTSCORE_DEBUG"):
            traceback.print_exc()
        status, message = explain_failure(error)
        say("Error", message)
        return status


def run() -> NoReturn:
    """Run the console script, and exit."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A scheduler's stop tidies up as Ctrl-C does.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # None of our data passes through pandas.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    status = main()
    gc.freeze()  # Or leaving would walk all that Numba has loaded.
    sys.exit(status)
