"""`fastscore batch`."""

from typing import Annotated

import typer

from fastscore.cli.console import Printer, say
from fastscore.cli.options import with_flags
from fastscore.core.errors import GATE_FAILED
from fastscore.core.flags import PRINTING, Flags
from fastscore.core.notices import with_codes
from fastscore.core.validation import location

BATCH: Flags = {
    "date": (str, "DAY", "Fill in {date}: 2024-03-10, or 2024-03-01..2024-03-31 for a backfill."),
    "history": (str, "DIR", "Where summaries are kept; by default JOBS-history, beside the jobs file."),
    "junit": (str, "FILE", "The JUnit file; by default JOBS-junit.xml, beside the jobs file."),
    "force": (bool, None, "Score unchanged jobs again."),
}
Jobs = Annotated[str, typer.Argument(metavar="JOBS.toml", help="Shared defaults, and a table for each job.")]


@with_flags({"Batch": BATCH, "Output": PRINTING})
def batch(jobs: Jobs, **options: object) -> int:
    """Score many releases, skip those that are unchanged, and keep a history."""
    printer = Printer(options)
    from fastscore.batch.running import run_batch
    from fastscore.batch.view import batch_view

    history, junit = (location(name, options[name]) for name in ("history", "junit"))
    outcome = run_batch(jobs, history, junit, bool(options["force"]), printer.progress, options["date"])
    scored = [(job.title, job.summary) for job in outcome.jobs if job.summary and not job.skipped]
    warnings = [f"{name}: {warning}" for name, summary in scored for warning in with_codes(summary["warnings"])]
    printer.show(outcome.as_dict(), lambda: batch_view(outcome), warnings)
    for job in outcome.jobs:
        for message in job.messages:
            say("Failed" if job.exit_status == GATE_FAILED else "Error", f"{job.title}: {message}")
    for message in outcome.messages:
        say("Error", message)
    return outcome.exit_status
