"""The flags that commands share, in the panels of their help. Most are declared by the sections of `settings.py`."""

from typing import Any

from fastscore.core.settings import Columns, Measures, Metric, Output, Reading, Resources, Section

Flags = dict[str, tuple[Any, str | None, str]]  # A keyword's type, the word for its value, and its help.
Panels = dict[str, Flags]  # By title.


def flags_of(section: type[Section]) -> Flags:
    """Return the flags that a section declares."""
    return {name: (option.kind, option.word, option.help) for name, option in section.options().items()}


def keywords_of(panels: Panels) -> list[str]:
    """List the keywords of a command's flags, which are also those of its config file."""
    return [name for flags in panels.values() for name in flags]


COLUMNS = flags_of(Columns)
READING = flags_of(Reading)
METRIC = flags_of(Metric)
MEASURES = flags_of(Measures)
RUNNING = flags_of(Resources)
CONFIG: Flags = {"config": (str, "FILE", "A TOML file of flags. Those given here win.")}
OUTPUT: Flags = {
    "out": (str, "DIR", "Write the result folder."),
    "overwrite": (bool, None, "Replace an earlier result."),
}
PRINTING: Flags = {
    "json": (bool, None, "Print JSON, and nothing else."),
    "quiet": (bool, None, "Show no progress or warnings."),
}
_GATES: Flags = {
    "gate": (list[str], "EXPR", "Exit with 1 unless this holds, such as 'by_map.score>=0.5'. Repeatable."),
    "gate_undefined": (str, "HOW", "An undefined value makes a gate fail (the default), or is to skip."),
}
_ENGINE: Flags = {
    "engine": (str, "NAME", "local (the default), or spark."),
    "spark_master": (
        str,
        "URL",
        "With --engine spark, such as yarn, local[4] or sc://host; by default Spark's own setting.",
    ),
}

SCORING: Panels = {"Columns": COLUMNS, "Reading": READING, "Metric": METRIC | MEASURES}
# How a command reads if it names its own variables.
READING_VARIABLES: Panels = {
    "Columns": {name: COLUMNS[name] for name in ("count", "by", "ignore", "where", "exclude", "lookup", "cut")},
    "Reading": READING,
}
# Every command that judges a release ends with these.
DELIVERING: Panels = {
    "Output": _GATES | OUTPUT | flags_of(Output) | PRINTING,
    "Running": _ENGINE | RUNNING | CONFIG,
}
