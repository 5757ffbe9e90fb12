"""Giving a command its flags, and the flags that the studies share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from fastscore.core.errors import flag
from fastscore.core.flags import (
    COLUMNS,
    CONFIG,
    OUTPUT,
    PRINTING,
    READING,
    RUNNING,
    Flags,
)
from fastscore.core.settings import OPTIONS

Command = TypeVar("Command", bound=Callable[..., Any])

ONE_TABLE = {
    "Columns": {name: details for name, details in COLUMNS.items() if name != "by"},
    "Reading": {name: details for name, details in READING.items() if not name.startswith("release_")},
}
STUDY = {"Reading": READING, "Output": OUTPUT | PRINTING, "Running": RUNNING | CONFIG}
_MECHANISMS = "laplace, geometric, gaussian, discrete_gaussian, kdtree, privelet, ahp, agrid, dawa, cell, basic, adhoc"
PRIVACY: Flags = {
    "mechanism": (
        str,
        "NAME",
        f"{_MECHANISMS}, with :option=value; or your own module:function. laplace by default.",
    ),
    "epsilon": (str, "E,…", "One or more values of ε. With --gate, LOW..HIGH searches between them."),
    "rho": (str, "R,…", "In place of ε, a zCDP budget for Gaussian noise or your own function."),
    "delta": (float, "D", "With ε, for Gaussian noise. With ρ, the δ at which its ε is shown; 1e-6 by default."),
    "sensitivity": (str, "N,…", "How many records one person may have; 1 by default."),
    "l2_sensitivity": (float, "X", "For Gaussian noise; by default the sensitivity. --user enforces it."),
    "release_threshold": (str, "N,…", "Leave out noisy counts below this. Only sweep takes several."),
    "clip": (bool, None, "Raise negative counts to 0."),
    "round": (bool, None, "Round to whole counts."),
    "seed": (int, "N", "For the same noise again."),
}


USER: Flags = {"user": (str, "COL", "The column of persons, whose records are capped at --sensitivity at random.")}
SEARCH: Flags = {"gate": (list[str], "EXPR", "Find the smallest budget at which every repeat passes this. Repeatable.")}


def with_flags(panels: dict[str, Flags]) -> Callable[[Command], Command]:
    """Give a command's `**options` these flags. One that is not given arrives as None."""

    def decorate(command: Command) -> Command:
        declared = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in declared if parameter.kind != parameter.VAR_KEYWORD]
        for panel, flags in panels.items():
            for name, (value_type, word, text) in flags.items():
                option = typer.Option(
                    flag(name), metavar=word, help=text, rich_help_panel=panel, show_default=_shown_default(name)
                )
                annotation = Annotated[value_type | None, option]  # type: ignore[valid-type]
                parameters.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
                )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return decorate


def _shown_default(name: str) -> str | bool:
    """Return the default as the help shows it, or False if it shows none."""
    default = OPTIONS[name].default if name in OPTIONS else None
    if not default:
        return False
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return str(default).removesuffix(".0")


_TRUTH_HELP = "The confidential table: a file, glob, folder, URL or database, or - for standard input."
Truth = Annotated[str, typer.Argument(metavar="TRUTH", help=_TRUTH_HELP)]
Release = Annotated[str, typer.Argument(metavar="RELEASE", help="The privatized table.")]
