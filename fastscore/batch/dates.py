"""The days that a batch is about, and a job as it is on one of them."""

import datetime as dt
import glob
import os
from dataclasses import replace

from fastscore.batch.jobs import Job
from fastscore.core import stores
from fastscore.core.days import PLACEHOLDER, DatedText, filled
from fastscore.core.errors import InputError, in_flags, quoted
from fastscore.core.validation import assignments, names

MOST_DAYS = 36_600


def parse_days(given: object) -> list[dt.date | None]:
    """Read one day, or FIRST..LAST with both ends. Without any, a batch runs once, undated."""
    if given is None:
        return [None]
    text = str(given.date() if isinstance(given, dt.datetime) else given)
    try:
        ends = [dt.datetime.strptime(end.strip(), "%Y-%m-%d").date() for end in text.split("..", 1)]
    except ValueError:
        raise InputError(
            f"--date must be a day such as 2024-03-10, or 2024-03-01..2024-03-31, not {quoted(text)}."
        ) from None
    length = (ends[-1] - ends[0]).days + 1
    if not 1 <= length <= MOST_DAYS:
        raise InputError(
            f"--date {text} must run from the earlier day to the later, and over at most {MOST_DAYS:,} days."
        )
    return [ends[0] + dt.timedelta(days) for days in range(length)]


def _source(template: str, day: dt.date, is_key: bool) -> str:
    """Fill the day into a path. A plain {date} stays a column if the job needs it, or if a file spells it otherwise."""
    path = filled(template, day)
    if path.startswith(("http://", "https://")) or "{date}" not in template:
        return path
    is_there = stores.is_url(path) or os.path.exists(path) or bool(glob.glob(path))
    return path if is_there and not is_key else filled(template.replace("{date}", f"{{date={day}}}"), day)


def on_day(job: Job, day: dt.date | None) -> Job:
    """Return a job with the day filled in, and with a result folder for that day alone."""
    try:
        where = assignments("where", job.options.get("where"))
    except InputError as error:
        return replace(job, problem=in_flags(error), date=day)
    if day is None:
        paths = [path.replace("{date}", "") for path in job.inputs]  # In a path, a plain one may be a column.
        if any(PLACEHOLDER.search(text) for text in (job.out, *where, *paths, *map(str, job.queries.values()))):
            return replace(job, problem="This job has {date} in it: give the day with --date.")
        return job
    keys = (name for role in ("map_keys", "time_keys", "by") for name in names(job.options.get(role)))
    is_key = "date" in map(str.casefold, keys)
    options = job.options | {name: DatedText.of(query, day) for name, query in job.queries.items()}
    if where:
        options["where"] = [filled(text, day) for text in where]
    if "holdout" in options:
        options["holdout"] = _source(str(options["holdout"]), day, is_key)
    return replace(
        job,
        date=day,
        truth=_source(job.truth, day, is_key),
        release=_source(job.release, day, is_key),
        out=filled(job.out if PLACEHOLDER.search(job.out) else f"{job.out.rstrip('/')}/{{date}}", day),
        options=options,
        undated_where=where,
    )
