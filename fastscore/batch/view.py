"""A batch at a glance."""

from collections import Counter

from rich.console import Group
from rich.text import Text

from fastscore.batch.outcome import BatchOutcome, JobOutcome
from fastscore.core.errors import plural
from fastscore.report.terminal import spaced, table_of


def _row(job: JobOutcome) -> tuple[object, ...]:
    verdict = Text(job.verdict.upper(), "bold red") if job.exit_status else Text(job.verdict, "green")
    run = "skipped" if job.skipped else "scored" if job.summary else "-"
    change = None if job.change is None else Text(f"{round(job.change, 4) + 0.0:+.4f}")  # Adding 0.0 mends -0.0.
    return job.name, verdict, run, job.summary["rows"] if job.summary else None, job.score, change


def batch_view(batch: BatchOutcome) -> Group:
    """A line for each job, and a tally."""
    table = table_of(["Job", "verdict", "run", "rows", "score", "change"], map(_row, batch.jobs), labels=3)
    verdicts = Counter(job.verdict for job in batch.jobs)
    tally = f"{plural(len(batch.jobs), 'job')}: " + ", ".join(f"{count} {word}" for word, count in verdicts.items())
    if skipped := sum(job.skipped for job in batch.jobs):
        tally += f"; {skipped} skipped as unchanged"
    return spaced([table, Text(f"{tally}.", "bold")])
