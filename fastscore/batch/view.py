"""A batch at a glance."""

from collections import Counter

from rich.console import Group
from rich.text import Text

from fastscore.batch.outcome import BatchOutcome, JobOutcome
from fastscore.core.errors import plural
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.results.kinds import release_kind_of
from fastscore.results.summary import figure_at

MOST_LEADING_FIELDS = 3


def _row(job: JobOutcome, shown: list[str]) -> tuple[object, ...]:
    verdict = Text(job.verdict.upper(), "bold red") if job.exit_status else Text(job.verdict, "green")
    run = "-"
    if job.summary:
        run = "skipped" if job.skipped else "scored"
    change = None if job.change is None else Text(f"{round(job.change, 4) + 0.0:+.4f}")  # Adding 0.0 mends -0.0.
    figures = (job.score if name == "score" else figure_at(job.summary or {}, name) for name in shown)
    return job.title, verdict, run, *figures, change


def _usual_columns(batch: BatchOutcome) -> list[str]:
    """List the columns for a batch that asks for none. A kind without a headline has a few figures in its place."""
    columns = []
    for summary in (job.summary for job in batch.jobs if job.summary):
        kind = release_kind_of(summary)
        columns += ["rows", "score"] if kind.headline else kind.leading_fields(summary)[:MOST_LEADING_FIELDS]
    return list(dict.fromkeys(columns)) or ["rows", "score"]


def batch_view(batch: BatchOutcome) -> Group:
    """Lay out a line for each job, and a tally."""
    shown = list(dict.fromkeys(name for job in batch.jobs for name in job.show)) or _usual_columns(batch)
    table = table_of(["Job", "verdict", "run", *shown, "change"], [_row(job, shown) for job in batch.jobs], labels=3)
    verdicts = Counter(job.verdict for job in batch.jobs)
    tally = f"{plural(len(batch.jobs), 'job')}: " + ", ".join(f"{count} {word}" for word, count in verdicts.items())
    if skipped := sum(job.skipped for job in batch.jobs):
        tally += f"; {skipped} skipped as unchanged"
    return spaced([table, Text(f"{tally}.", "bold")])


def batch_with_messages(batch: BatchOutcome) -> Group:
    """Lay out a batch for a notebook, with the reasons why any job did not pass."""
    messages = [f"{job.title}: {message}" for job in batch.jobs for message in job.messages] + batch.messages
    return Group(batch_view(batch), *(plain(message, "red") for message in messages))
