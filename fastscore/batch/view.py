"""A batch at a glance."""

from collections import Counter
from collections.abc import Iterator

from rich.console import Group
from rich.text import Text

from fastscore.batch.outcome import BatchOutcome, JobOutcome
from fastscore.core.errors import plural
from fastscore.report.ranking.ranking import Ranking
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.results.kinds import Figures, release_kind_of
from fastscore.results.result import Result
from fastscore.results.summary import figure_at

MOST_LEADING_FIELDS = 3
MOST_GROUPS = 8  # Of one job.


def _verdict(words: str) -> Text:
    return Text(words, "green" if words == "passed" else "bold red")


def _rows(job: JobOutcome, shown: list[str]) -> Iterator[tuple[object, ...]]:
    """Yield a job's line. With groups, their ranking follows it, and their pool comes last."""
    verdict = _verdict(job.verdict.upper() if job.exit_status else job.verdict)
    run = "-"
    if job.summary:
        run = "skipped" if job.skipped else "scored"
    change = None if job.change is None else Text(f"{round(job.change, 4) + 0.0:+.4f}")  # Adding 0.0 mends -0.0.
    if not (job.summary and job.summary["groups"]):
        yield job.title, verdict, run, *_figures(job.summary or {}, shown, job), change
        return
    yield job.title, verdict, run
    for standing in Ranking(Result("", job.summary, parts=[]), MOST_GROUPS).standings:
        yield (
            f"  {standing.place}. {standing.name}",
            _verdict(standing.verdict),
            "",
            *_figures(standing.group, shown, job),
        )
    yield "  pooled", "", "", *_figures(job.summary, shown, job), change


def _figures(figures: Figures, shown: list[str], job: JobOutcome) -> list[object]:
    """Look up some fields. `score` stands for the headline of any kind."""
    headline = release_kind_of(job.summary).headline if job.summary else ""
    return [figure_at(figures, headline if name == "score" else name) for name in shown]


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
    rows = [row for job in batch.jobs for row in _rows(job, shown)]
    table = table_of(["Job", "verdict", "run", *shown, "change"], rows, labels=3)
    verdicts = Counter(job.verdict for job in batch.jobs)
    tally = f"{plural(len(batch.jobs), 'job')}: " + ", ".join(f"{count} {word}" for word, count in verdicts.items())
    if skipped := sum(job.skipped for job in batch.jobs):
        tally += f"; {skipped} skipped as unchanged"
    return spaced([table, Text(f"{tally}.", "bold")])


def batch_with_messages(batch: BatchOutcome) -> Group:
    """Lay out a batch for a notebook, with the reasons why any job did not pass."""
    messages = [f"{job.title}: {message}" for job in batch.jobs for message in job.messages] + batch.messages
    return Group(batch_view(batch), *(plain(message, "red") for message in messages))
