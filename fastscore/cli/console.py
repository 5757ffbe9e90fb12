"""Results go to standard output; warnings, errors and progress to standard error."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from fastscore.core.errors import InputError, printable
from fastscore.core.notices import with_codes
from fastscore.core.settings import Resources
from fastscore.core.validation import switch

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fastscore.core.status import Status

PROGRESS_AFTER_SECONDS = 0.5


def say(label: str, message: str) -> None:
    """Print one line on standard error. It is never wrapped, so that logs can be searched."""
    text = printable(message, keeps_lines=True)
    colour = {"Error": 31, "Failed": 31, "Warning": 33}.get(label, 36)
    is_coloured = sys.stderr.isatty() and "NO_COLOR" not in os.environ
    print(f"\x1b[1;{colour}m{label}:\x1b[0m {text}" if is_coloured else f"{label}: {text}", file=sys.stderr)


class Printer:
    """A command's output, as --json and --quiet ask for it."""

    def __init__(self, options: dict[str, object]) -> None:
        self.json = switch("json", options.pop("json", None) or False)
        self.quiet = switch("quiet", options.pop("quiet", None) or False)
        if "." in str(options.get("mechanism") or "") and os.curdir not in sys.path:
            sys.path.append(os.curdir)  # For the user's own module. It is last, so it shadows no library.
        self._resources = {name: options[name] for name in ("threads", "memory") if options.get(name) is not None}
        if (
            "threads" in self._resources and "polars" not in sys.modules
        ):  # Polars reads its number of threads once, as it starts.
            with suppress(InputError):  # The command refuses such options in its turn.
                os.environ["POLARS_MAX_THREADS"] = str(Resources.pick(self._resources).threads)

    def show(self, document: object, view: Callable[[], "RenderableType"], warnings: Iterable[str] = ()) -> None:
        """Print a command's outcome."""
        if self.json:
            print(json.dumps(document, indent=2, allow_nan=False))
        else:
            from rich.console import Console

            Console(highlight=False).print(view())
        sys.stdout.flush()
        if not self.quiet:
            for warning in with_codes(warnings):
                say("Warning", warning)

    @contextmanager
    def progress(self, command: str = "") -> Iterator["Status"]:
        """On a terminal, show a long run's status. A first run says that it is compiling, and gets help with that."""
        import polars  # noqa: F401, ICN001

        from fastscore.cli.first_run import first_run
        from fastscore.core.status import Status

        signal.siginterrupt(signal.SIGINT, True)  # Importing Polars makes a blocked read sit through Ctrl-C.
        status = Status()
        finished = threading.Event()
        with ExitStack() as stack:
            is_watched = not self.quiet and sys.stderr.isatty()
            stack.enter_context(first_run(command, self._resources, _announce if is_watched else None))
            if is_watched:
                watcher = threading.Thread(target=_watch, args=(status, finished), daemon=True)
                watcher.start()
                stack.callback(watcher.join)
                stack.callback(finished.set)
            yield status


def _announce() -> None:
    say("First run", "compiling kernels, which takes some seconds, once. `fastscore compile` builds them all ahead.")


def _watch(status: "Status", finished: threading.Event) -> None:
    if finished.wait(PROGRESS_AFTER_SECONDS):
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[rate]}"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        stage = status.stage
        task = bar.add_task(stage, total=1.0, rate=status.rate())
        while not finished.wait(0.1):
            if status.stage != stage:
                stage = status.stage
                bar.reset(task, description=stage)
            bar.update(task, completed=min(status.done, 0.99), rate=status.rate())
