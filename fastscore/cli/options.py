"""The flags that commands share. Their names, defaults and checks are those of `fastscore.core.settings`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from fastscore.core.errors import flag
from fastscore.core.settings import OPTIONS, Columns, Measures, Metric, Output, Reading, Resources, Section

Command = TypeVar("Command", bound=Callable[..., Any])
Flags = dict[str, tuple[Any, str | None, str]]  # A keyword's type, the word for its value, and its help.


def flags_of(section: type[Section]) -> Flags:
    """The flags that a section declares."""
    return {name: (own.kind, own.word, own.help) for name, own in section.options().items()}


COLUMNS, READING, METRIC, MEASURES, KEEP, RUNNING = map(
    flags_of, (Columns, Reading, Metric, Measures, Output, Resources)
)
GATES: Flags = {
    "gate": (list[str], "EXPR", "Exit with 1 unless this holds, such as 'by_map.score>=0.5'. Repeatable."),
    "gate_undefined": (str, "HOW", "An undefined value makes a gate fail (the default), or is to skip."),
}
CONFIG: Flags = {"config": (str, "FILE", "A TOML file of flags. Those given here win.")}
OUTPUT: Flags = {
    "out": (str, "DIR", "Write the result folder."),
    "overwrite": (bool, None, "Replace an earlier result."),
}
PRINTING: Flags = {
    "json": (bool, None, "Print JSON, and nothing else."),
    "quiet": (bool, None, "Show no progress or warnings."),
}
ENGINE: Flags = {
    "engine": (str, "NAME", "local (the default), or spark."),
    "spark_master": (
        str,
        "URL",
        "With --engine spark, such as yarn, local[4] or sc://host; by default Spark's own setting.",
    ),
}
SCORING = {"Columns": COLUMNS, "Text files": READING, "Metric": METRIC | MEASURES}
TABULATING = {
    "Columns": {name: COLUMNS[name] for name in ("count", "by", "ignore", "where", "exclude", "lookup", "cut")},
    "Text files": READING,
    "Output": GATES | OUTPUT | KEEP | PRINTING,
    "Running": ENGINE | RUNNING | CONFIG,
}
ONE_TABLE = {
    "Columns": {name: details for name, details in COLUMNS.items() if name != "by"},
    "Text files": {name: details for name, details in READING.items() if name != "release_columns"},
}
STUDY = {"Text files": READING, "Output": OUTPUT | PRINTING, "Running": RUNNING | CONFIG}
_MECHANISMS = "laplace, geometric, gaussian, discrete_gaussian, kdtree, privelet, ahp, agrid, dawa, cell, basic, adhoc"
PRIVACY: Flags = {
    "mechanism": (
        str,
        "NAME",
        f"{_MECHANISMS}, with :option=value; or your own package.module.function. laplace by default.",
    ),
    "epsilon": (str, "E,…", "One or more values of ε. With --gate, LOW..HIGH searches between them."),
    "rho": (str, "R,…", "In place of ε, a zCDP budget for Gaussian noise."),
    "delta": (float, "D", "With ε, for Gaussian noise. With ρ, the δ at which its ε is shown; 1e-6 by default."),
    "sensitivity": (str, "N,…", "How many records one person may have; 1 by default."),
    "l2_sensitivity": (float, "X", "For Gaussian noise; by default the sensitivity."),
    "release_threshold": (float, "N", "Leave out noisy counts below this."),
    "clip": (bool, None, "Raise negative counts to 0."),
    "round": (bool, None, "Round to whole counts."),
    "seed": (int, "N", "For the same noise again."),
}


USER: Flags = {"user": (str, "COL", "The column of persons, whose records are capped at --sensitivity at random.")}
SEARCH: Flags = {"gate": (list[str], "EXPR", "Find the smallest budget at which every repeat passes this. Repeatable.")}


def keywords_of(panels: dict[str, Flags]) -> list[str]:
    """What a command's config file may hold."""
    return [name for flags in panels.values() for name in flags]


def with_flags(panels: dict[str, Flags]) -> Callable[[Command], Command]:
    """Give a command's `**options` these flags. One that is not given arrives as None."""

    def parameter(name: str, kind: Any, word: str | None, text: str, panel: str) -> inspect.Parameter:
        default = (name in OPTIONS and OPTIONS[name].default) or ""
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else str(default).removesuffix(".0")
        option = typer.Option(flag(name), metavar=word, help=text, rich_help_panel=panel, show_default=shown or False)
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
        )

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [parameter(name, *details, panel) for panel, flags in panels.items() for name, details in flags.items()]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate


Truth = Annotated[str, typer.Argument(metavar="TRUTH", help="The confidential table: a file, glob, folder or URL.")]
Release = Annotated[str, typer.Argument(metavar="RELEASE", help="The privatized table.")]
