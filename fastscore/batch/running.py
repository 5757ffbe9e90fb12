"""`score_batch`: each job in turn, whatever came of the one before."""

import datetime as dt
import json
import os
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from fastscore.batch.dates import on_day, parse_days
from fastscore.batch.fingerprints import Fingerprint, Fingerprinter
from fastscore.batch.jobs import Job, read_jobs
from fastscore.batch.junit import clear_junit, write_junit
from fastscore.batch.outcome import BatchOutcome, JobOutcome
from fastscore.batch.receipts import Receipt
from fastscore.batch.series import Series
from fastscore.core import stores
from fastscore.core.errors import BAD_INPUT, FAILURE, GATE_FAILED, InputError, explain_failure
from fastscore.core.settings import Reading
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import switch
from fastscore.engine.running import run
from fastscore.results.documents import digest
from fastscore.results.gates import describe_failures
from fastscore.results.history import id_of_settings
from fastscore.results.result import Result
from fastscore.results.summary import figure_at

Progress = Callable[[], AbstractContextManager[Status]]


def score_batch(
    jobs: Location | Mapping[str, object],
    *,
    date: str | dt.date | None = None,
    history: Location | None = None,
    junit: Location | None = None,
    force: bool = False,
    quiet: bool | None = None,
) -> BatchOutcome:
    r"""Score every job of a TOML file, as `fastscore batch` does; docs/nightly.md describes the file.

    `jobs` may also be a dict of the same shape. `date` is a day, or "FIRST..LAST" for a backfill.
    A job that fails does not raise: see the outcome's `passed`, `exit_status` and `jobs`.

    >>> job = dict(name="flights", truth="data/truth.csv", release="data/release.csv", map="dest", time="month")
    >>> _ = Path("nightly.toml").write_text("[[job]]\n" + "".join(f'{key} = "{job[key]}"\n' for key in job))
    >>> [(job.name, job.verdict) for job in score_batch("nightly.toml").jobs]
    [('flights', 'passed')]
    """
    return run_batch(jobs, history, junit, switch("force", force), lambda: nullcontext(Status()), date)


def run_batch(
    jobs: Location | Mapping[str, object],
    history: Location | None,
    junit: Location | None,
    force: bool,
    progress: Progress,
    date: object = None,
) -> BatchOutcome:
    """Run `score_batch`, with a way to watch each job."""
    file = read_jobs(jobs)
    days = parse_days(date)
    history_folder = _local("--history", file.history if history is None else history)
    junit_file = _local("--junit", file.junit if junit is None else junit)
    clear_junit(junit_file)
    try:
        history_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--history {history_folder} cannot be made a folder: {error.strerror}.") from None
    runner = _Runner(file.results, history_folder, force, progress)
    outcomes = [runner.attempt(job if job.problem else on_day(job, day), day) for day in days for job in file.jobs]
    messages = []
    try:
        write_junit(junit_file, file.name, outcomes)
    except OSError as error:
        messages.append(f"The JUnit file {junit_file} was not written: {error.strerror}.")
    return BatchOutcome(outcomes, str(history_folder), str(junit_file), messages)


def _local(flag: str, location: Location) -> Path:
    if stores.is_url(location) or not os.fspath(location):
        raise InputError(f"{flag} must be a path on this machine.")
    return Path(os.path.realpath(stores.local_path(location)))


class _Runner:
    def __init__(self, results: Path, history: Path, force: bool, progress: Progress) -> None:
        self._results = results
        self._history = history
        self._force = force
        self._progress = progress
        self._fingerprints = Fingerprinter()

    def attempt(self, job: Job, day: dt.date | None) -> JobOutcome:
        return replace(self._attempt(job), date=day.isoformat() if day else None, show=job.show)

    def _attempt(self, job: Job) -> JobOutcome:
        if job.problem:
            return JobOutcome(job.name, BAD_INPUT, [job.problem])
        start = time.monotonic()
        try:
            outcome = self._run(job)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Polars is no Exception.
            status, message = explain_failure(error)
            details = [traceback.format_exc()] if os.environ.get("FASTSCORE_DEBUG") else []
            outcome = JobOutcome(job.name, status, [message, *details])
        return replace(outcome, seconds=time.monotonic() - start)

    def _run(self, job: Job) -> JobOutcome:
        receipt = Receipt(job, self._results)
        inputs = None if job.queries else self._fingerprints.of(job)  # Only running a query tells what it gives.
        if inputs and not self._force and (earlier := receipt.unchanged_result(inputs)):
            return self._conclude(job, earlier, inputs, skipped=True)
        options = {"overwrite": receipt.claim(), **job.options, "out": job.out}
        with self._progress() as status:
            result = run(job.kind, job.truth, job.release, options, status, self._series(job).passed)
        if inputs and inputs != self._fingerprints.of(job):
            inputs = None  # They changed just before or after the reading, so nobody knows which were scored.
        outcome = self._conclude(job, result, inputs, skipped=False)
        receipt.sign(result, inputs)
        return outcome

    def _conclude(self, job: Job, result: Result, inputs: Fingerprint | None, *, skipped: bool) -> JobOutcome:
        summary = result.summary
        failures = describe_failures(summary)
        out = stores.without_secrets(result.path) if stores.is_url(result.path) else result.path
        outcome = JobOutcome(
            job.name, GATE_FAILED if failures else 0, failures, skipped=skipped, out=out, summary=summary
        )
        try:
            last = self._series(job).record(summary, _run_id(result, inputs), job.show, is_fresh=not skipped)
        except (OSError, InputError) as error:
            message = f"It was scored, but not added to the history. {explain_failure(error)[1]}"
            return replace(outcome, exit_status=FAILURE, messages=[message, *failures])
        before = figure_at(last["summary"], job.kind.headline) if last else None
        return replace(outcome, change=None if before is None or outcome.score is None else outcome.score - before)

    def _series(self, job: Job) -> Series:
        options = job.options | ({"where": job.undated_where} if job.undated_where else {})
        reading = Reading.pick(options)
        settings_ids = [id_of_settings(recorded, reading) for recorded in job.kind.comparable_settings(options)]
        return Series(self._history, job.name, settings_ids, job.date.isoformat() if job.date else None)


def _run_id(result: Result, inputs: Fingerprint | None) -> str:
    """Return an id that a rerun has too. Inputs that have no fingerprint are known by their figures, rounding apart."""
    if inputs is None:
        return digest(json.loads(json.dumps(result.summary), parse_float=lambda text: f"{float(text):.9g}"))
    return digest([inputs.content, result.summary["fastscore_version"], sorted(gate["gate"] for gate in result.gates)])
