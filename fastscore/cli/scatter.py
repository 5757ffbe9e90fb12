"""The command `fastscore scatter`."""

from typing import Annotated

import typer

from fastscore.cli.console import Printer
from fastscore.cli.options import PRIVACY, SEARCH, STUDY, with_flags
from fastscore.core.errors import GATE_FAILED
from fastscore.core.flags import Flags, keywords_of
from fastscore.studies.config import with_study_config

POINTS: Flags = {
    "x": (str, "COL", "The column along the horizontal axis."),
    "y": (str, "COL", "The column along the vertical axis."),
    "x_range": (str, "LOW,HIGH", "A public range for x; by default the truth's, which is not private."),
    "y_range": (str, "LOW,HIGH", "The same for y."),
    "count": (str, "COL", "How many points each line stands for."),
    "release": (str, "FILE", "Judge this release, as points, cells or a grid, and simulate none."),
}
PICTURE: Flags = {
    "grid": (str, "N,…", "Bins a side; 32,64 by default."),
    "scale": (
        str,
        "NAME,…",
        "Colour scales to try: by default linear, clipped, square, sqrt and log; or binned, or binned:N.",
    ),
    "truth_scale": (str, "NAME", "The scale in which you would draw the truth; linear by default."),
    "objective": (str, "NAME", "Choose by utility (the default) or ms_ssim."),
    "measures": (str, "NAME,…", "Only these of ms_ssim, apqe, emd, ks and scagnostics. emd is the slow one."),
    "task": (str, "NAME", "Add the paper's advice for clusters, correlation or distribution."),
    "records": (str, "N,…", "Convert ε to these numbers of records."),
}
SWEEP: Flags = (
    PRIVACY
    | SEARCH
    | {
        "mechanism": (str, "NAME,…", "With :option=value. By default laplace, geometric, dawa, ahp and agrid."),
        "repeats": (int, "N", "Releases for each mechanism, ε and grid; 5 by default."),
    }
)
FLAGS = {"Points": POINTS, "Picture": PICTURE, "Privacy": SWEEP} | STUDY
Data = Annotated[str, typer.Argument(metavar="DATA", help="The confidential points.")]


@with_flags(FLAGS)
def scatter(data: Data, **options: object) -> int:
    """Judge a private scatterplot, or find the mechanism, bins and colour scale that keep the picture."""
    options = with_study_config(options, keywords_of(FLAGS))
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.studies.scatter.running import run_scatter

        summary = run_scatter(data, options, status).summary
    from fastscore.studies.scatter.view import scatter_view

    printer.show(summary, lambda: scatter_view(summary), summary["warnings"])
    return GATE_FAILED if summary["passed"] is False else 0
