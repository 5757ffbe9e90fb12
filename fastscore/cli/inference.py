"""The command `fastscore inference`."""

from typing import Annotated

import typer

from fastscore.cli.console import Printer
from fastscore.cli.options import PRIVACY, SEARCH, STUDY, with_flags
from fastscore.core.errors import GATE_FAILED
from fastscore.core.flags import Flags, keywords_of
from fastscore.studies.config import with_study_config

TABLE: Flags = {
    "variables": (str, "COLS", "The columns of the table that is released; by default those that are analysed."),
    "count": (str, "COL", "The counts of a table that is not records; by default a column named count."),
    "cut": (list[str], "COL=EDGES", "Cut a numeric column into levels, as in age=30,45,60. Repeatable."),
    "missing": (str, "HOW", "drop records with a missing value (the default), or keep it as a level."),
    "release": (str, "FILE", "Judge this release, as records or counts, and simulate none."),
    "records_out": (str, "FILE", "Write the release, or a simulation's first repeat, as records."),
}
ANALYSIS: Flags = {
    "predictors": (str, "COLS", "The columns that explain."),
    "response": (str, "COLS", "The binary columns to explain, each in its own regression."),
    "split_by": (str, "COLS", "Analyse each combination of these apart."),
    "reference": (list[str], "COL=LEVEL", "A predictor's reference level; by default the first. Repeatable."),
    "event": (list[str], "COL=LEVEL", "A response's event; by default its last level. Repeatable."),
    "alpha": (float, "P", "The significance level, before Bonferroni's correction; 0.05 by default."),
    "trees": (int, "N", "Trees for feature importance; 250 by default. 0 leaves it out, and is much faster."),
}
SWEEP: Flags = (
    {name: flag for name, flag in PRIVACY.items() if name not in ("clip", "round")}
    | SEARCH
    | {
        "mechanism": (str, "NAME,…", "With :option=value. By default cell, kdtree, basic and adhoc."),
        "entropy_threshold": (str, "T,…", "Try kdtree at each; 0.4,0.7,0.9,1 if no mechanism is named."),
        "repeats": (int, "N", "Releases for each mechanism and ε; 25 by default."),
    }
)
FLAGS = {"Analysis": ANALYSIS, "Table": TABLE, "Privacy": SWEEP} | STUDY
Data = Annotated[str, typer.Argument(metavar="DATA", help="The confidential records, or a table of their counts.")]


@with_flags(FLAGS)
def inference(data: Data, **options: object) -> int:
    """Ask whether regressions and feature rankings on a release agree with the truth's."""
    options = with_study_config(options, keywords_of(FLAGS))
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.studies.inference.running import run_inference

        summary = run_inference(data, options, status).summary
    from fastscore.studies.inference.view import inference_view

    printer.show(summary, lambda: inference_view(summary), summary["warnings"])
    return GATE_FAILED if summary["passed"] is False else 0
