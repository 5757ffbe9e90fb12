"""`fastscore privatize`."""

from fastscore.cli.console import Printer
from fastscore.cli.options import ONE_TABLE, PRIVACY, USER, Truth, with_flags
from fastscore.core.config import with_config
from fastscore.core.errors import plural
from fastscore.core.flags import CONFIG, PRINTING, RUNNING, Flags, keywords_of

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

        privatized = run(truth, options, status)
    from fastscore.report.terminal import plain
    from fastscore.studies.wording import equivalents

    sentences = [f"Wrote {plural(privatized['lines'], 'line')} to {privatized['out']}."]
    if len(privatized["epsilon"]) > 1:
        sentences.append("Score it with --by epsilon.")
    sentences += equivalents(privatized["equivalents"])
    if "user" in options:
        sentences.append(f"The cap dropped {privatized['dropped_share']:.1%} of the records.")
    printer.show(privatized, lambda: plain(" ".join(sentences)), privatized["warnings"])
    return 0
