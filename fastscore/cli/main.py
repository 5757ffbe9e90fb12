"""The entry point, and the one place that turns errors into messages and exit statuses."""

import atexit
import gc
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, NoReturn, cast

import typer

from fastscore.cli.console import say
from fastscore.cli.judging import command_of
from fastscore.cli.parsing import PlainCommand, PlainGroup
from fastscore.core.errors import BAD_INPUT, FAILURE, INTERRUPTED, explain_failure, without_passwords
from fastscore.core.version import VERSION
from fastscore.results.kinds import release_commands, release_kind_of

# Each of these has a file of its name, with a function of its name.
_OTHER_COMMANDS = (
    "check",
    "explain",
    "diff",
    "batch",
    "report",
    "privatize",
    "sweep",
    "inference",
    "scatter",
    "rate",
    "ratings",
    "compile",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fastscore {VERSION}")
        raise typer.Exit


def _root(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """How much use is left in a differentially private release.

    Exit status: 0 done, 1 a gate failed, 2 bad input, 3 any other failure, 130 interrupted.
    """


def _function_of(name: str) -> Callable[..., int]:
    if name in _OTHER_COMMANDS:
        return cast(Callable[..., int], getattr(import_module(f"fastscore.cli.{name}"), name))
    return command_of(release_kind_of({"command": name}))


def _app_of(commands: Iterable[str]) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    made = typer.Typer(
        cls=PlainGroup, add_completion=False, no_args_is_help=True, context_settings=settings, callback=_root
    )
    for name in commands:
        made.command(cls=PlainCommand)(_function_of(name))
    return made


def _command_names() -> list[str]:
    return [*release_commands(), *_OTHER_COMMANDS]


@cache
def _whole_app() -> typer.Typer:
    return _app_of(_command_names())


def __getattr__(name: str) -> typer.Typer:
    """Make `app`, which has every command, for whoever imports it. A run needs only its own command."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _whole_app()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = tuple(sys.argv[1:] if argv is None else argv)  # The parser empties the list that it is given.
    named = [name for name in arguments[:1] if name in _command_names()]
    group = typer.main.get_command(_app_of(named) if named else _whole_app())
    try:
        with group.make_context("fastscore", list(arguments) or ["--help"]) as context:
            return int(group.invoke(context) or 0)
    except typer.Exit as leaving:
        return leaving.exit_code if arguments else BAD_INPUT
    except KeyboardInterrupt:
        say("Interrupted", "nothing was left half-written.")
        return INTERRUPTED
    except (BrokenPipeError, SystemExit):  # Whoever was reading has stopped, and wants no message. Rich then exits.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
        return FAILURE
    except BaseException as error:  # A panic in Polars is no Exception.
        if usage := getattr(error, "format_message", None):
            say("Error", f"{without_passwords(usage())} See --help.")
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
    gc.set_threshold(400_000)  # Imports make many objects and no garbage, so the first collection waits for them.
    gc.callbacks.append(lambda _phase, _details: gc.set_threshold(100_000))
    status = main()
    if _can_leave_at_once():
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()  # Or leaving would walk every object.
    sys.exit(status)


def _can_leave_at_once() -> bool:
    """Tell whether Python can skip its tidying up: no user's code has run, and no thread or profiler is at work."""
    is_judging = any(name in release_commands() for name in sys.argv[1:2])
    is_alone = all(thread.daemon for thread in threading.enumerate() if thread is not threading.current_thread())
    can_run_exit_functions = hasattr(atexit, "_run_exitfuncs")  # It is private, so Python may drop it.
    return is_judging and is_alone and can_run_exit_functions and not sys.getprofile() and not sys.gettrace()
