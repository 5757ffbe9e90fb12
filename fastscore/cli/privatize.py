"""`fastscore privatize`."""

from fastscore.cli.console import Printer
from fastscore.cli.options import (
    CONFIG,
    ONE_TABLE,
    PRINTING,
    PRIVACY,
    RUNNING,
    USER,
    Flags,
    Truth,
    keywords_of,
    with_flags,
)
from fastscore.core.config import with_config
from fastscore.core.errors import plural

FILE: Flags = {
    "out": (str, "FILE", "The release: a .parquet, .csv or .csv.gz file."),
    "overwrite": (bool, None, "Replace that file."),
}
FLAGS = ONE_TABLE | {"Privacy": PRIVACY | USER, "Output": FILE | PRINTING, "Running": RUNNING | CONFIG}


@with_flags(FLAGS)
def privatize(truth: Truth, **options: object) -> int:
    """Simulate a release of a truth. It is for trying things out, not for publishing."""
    options = with_config(options, keywords_of(FLAGS))
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.studies.privatizing import run

        made = run(truth, options, status)
    from fastscore.report.terminal import plain
    from fastscore.studies.wording import equivalents

    stacked = " Score it with --by epsilon." * (len(made["epsilon"]) > 1)
    notes = [
        *equivalents(made["equivalents"]),
        *[f"The cap dropped {made['dropped_share']:.1%} of the records."] * ("user" in options),
    ]
    printer.show(
        made,
        lambda: plain(f"Wrote {plural(made['lines'], 'line')} to {made['out']}.{stacked} {' '.join(notes)}".strip()),
        made["warnings"],
    )
    return 0
