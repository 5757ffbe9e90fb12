"""The flags that commands share. Their names, defaults and checks are those of `fastscore.settings`."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import typer

from fastscore.errors import flag
from fastscore.settings import Measures, Metric

Command = TypeVar("Command", bound=Callable[..., Any])
Flags = dict[str, tuple[Any, str | None, str]]  # A keyword's type, the word for its value, and its help.

COLUMNS: Flags = {
    "map_keys": (str, "COLS", "The columns that identify a map segment, comma-separated."),
    "time_keys": (str, "COLS", "The columns that identify a time segment."),
    "category": (str, "COLS", "The category columns of a long or record table."),
    "count": (str, "COL", "A long table's column of counts; by default one named count."),
    "by": (str, "COLS", "Columns that split the release into several, such as epsilon."),
    "ignore": (str, "COLS", "Columns that are not categories."),
    "sum_duplicates": (bool, None, "Add up repeated keys, which also rolls finer rows up."),
    "time_unit": (str, "UNIT", "Cut a date or timestamp key to a year, month, week, day or hour."),
}
READING: Flags = {
    "truth_columns": (str, "NAMES", "Column names for a truth without a header."),
    "release_columns": (str, "NAMES", "Column names for a release without a header."),
    "separator": (str, "CHAR", "The field separator, or tab."),
    "decimal": (str, "CHAR", "The decimal mark: a point or a comma."),
    "encoding": (str, "NAME", "The text encoding, such as cp1250."),
    "date_format": (str, "PATTERN", "How dates are written, such as %d/%m/%Y."),
}
METRIC: Flags = {
    "metric": (str, "NAME", "confusion-matrix or pie-chart."),
    "threshold": (float, "SHARE", "The least share of a row that is kept."),
    "presence_penalty": (float, "X", "For each category kept in the release alone."),
    "bias_threshold": (float, "N", "How far a row's totals may differ."),
    "bias_penalty": (float, "X", "For totals that differ by more."),
    "bins": (int, "N", "The number of rank bins."),
    "rank_penalty": (float, "X", "For each category that changes bin."),
    "rank_mode": (str, "MODE", "flat, or scaled by how far it moves."),
}
MEASURES: Flags = {
    "trend_window": (int, "N", "Cut the time axis into series of N segments."),
    "trend_weight": (float, "W", "The trend's part in the combined score."),
    "errors": (bool, None, "Add the error measures: MAE, RMSE, MAPE and more."),
    "drop_above": (float, "N", "The drop rate is of true counts above this."),
    "size_classes": (str, "EDGES", "The edges of the classes of row total."),
}
GATES: Flags = {"gate": (list[str], "EXPR", "Exit with 1 unless this holds, such as 'by_map.score>=0.5'. Repeatable.")}
CONFIG: Flags = {"config": (str, "FILE", "A TOML file of flags. Those given here win.")}
OUTPUT: Flags = {
    "out": (str, "DIR", "Write the result folder."),
    "overwrite": (bool, None, "Replace an earlier result."),
}
PRINTING: Flags = {
    "json": (bool, None, "Print JSON, and nothing else."),
    "quiet": (bool, None, "Show no progress or warnings."),
}
RUNNING: Flags = {
    "memory": (str, "SIZE", "Spill to disk beyond this, such as 2GB; by default a quarter of the machine."),
    "threads": (int, "N", "By default one for each core."),
    "tmp": (str, "DIR", "Where to spill."),
}
ENGINE: Flags = {
    "engine": (str, "NAME", "local (the default), or spark."),
    "spark_master": (str, "URL", "With --engine spark, such as yarn or local[4]; by default Spark's own setting."),
}
SCORING = {"Columns": COLUMNS, "Text files": READING, "Metric": METRIC | MEASURES}
ONE_TABLE = {
    "Columns": {name: details for name, details in COLUMNS.items() if name != "by"},
    "Text files": {name: details for name, details in READING.items() if name != "release_columns"},
}
STUDY = {"Text files": READING, "Output": OUTPUT | PRINTING, "Running": RUNNING | CONFIG}
PRIVACY: Flags = {
    "mechanism": (
        str,
        "NAME",
        "laplace (the default), geometric, kdtree, privelet, ahp, agrid, dawa, cell, basic, adhoc; with :option=value.",
    ),
    "epsilon": (str, "E,…", "One or more values of ε."),
    "sensitivity": (float, "N", "How many records one person may have; 1 by default."),
    "clip": (bool, None, "Raise negative counts to 0."),
    "round": (bool, None, "Round to whole counts."),
    "seed": (int, "N", "For the same noise again."),
}

_DEFAULTS = {f.name: f.default for section in (Metric, Measures) for f in fields(section) if f.default}


def keywords_of(panels: dict[str, Flags]) -> list[str]:
    """What a command's config file may hold."""
    return [name for flags in panels.values() for name in flags]


def with_flags(panels: dict[str, Flags]) -> Callable[[Command], Command]:
    """Give a command's `**options` these flags. One that is not given arrives as None."""

    def parameter(name: str, kind: Any, word: str | None, text: str, panel: str) -> inspect.Parameter:
        default = _DEFAULTS.get(name, "")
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
