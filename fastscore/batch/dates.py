"""The days that a batch is about, and a job as it is on one of them."""

import datetime as dt
import glob
import os
import re
from dataclasses import replace

from fastscore.batch.jobs import Job
from fastscore.core import stores
from fastscore.core.errors import InputError, quoted
from fastscore.core.validation import assignments, names

MOST_DAYS = 36_600
_DATE = re.compile(r"\{date(?::([^{}]+)|\.(year|month|day)(?::(\d*d?))?)?\}")


def parse_days(given: object) -> list[dt.date | None]:
    """One day, or FIRST..LAST with both ends. Without any, a batch runs once, undated."""
    if given is None:
        return [None]
    text = str(given.date() if isinstance(given, dt.datetime) else given)
    try:
        first, *last = (dt.datetime.strptime(own.strip(), "%Y-%m-%d").date() for own in text.split("..", 1))
    except ValueError:
        raise InputError(
            f"--date must be a day such as 2024-03-10, or 2024-03-01..2024-03-31, not {quoted(text)}."
        ) from None
    if not 0 <= (more := (last[0] - first).days if last else 0) < MOST_DAYS:
        raise InputError(
            f"--date {text} must run from the earlier day to the later, and over at most {MOST_DAYS:,} days."
        )
    return [first + dt.timedelta(days) for days in range(more + 1)]


def _filled(text: str, day: dt.date) -> str:
    return _DATE.sub(
        lambda own: format(getattr(day, own[2]), own[3] or "") if own[2] else day.strftime(own[1] or "%Y-%m-%d"), text
    )


def _source(template: str, day: dt.date, is_key: bool) -> str:
    """A plain {date} stays a column of the path if the job needs it, or if the file spells it in another way."""
    filled = _filled(template, day)
    if filled.startswith(("http://", "https://")) or "{date}" not in template:
        return filled
    is_there = stores.is_url(filled) or os.path.exists(filled) or bool(glob.glob(filled))
    return filled if is_there and not is_key else _filled(template.replace("{date}", f"{{date={day}}}"), day)


def on_day(job: Job, day: dt.date | None) -> Job:
    """With the day filled in, and a result folder of that day's own."""
    try:
        where = assignments("where", job.options.get("where"))
    except InputError as error:
        return replace(job, problem=str(error), date=day)
    if day is None:
        needs_one = any(
            _DATE.search(text) for text in (job.out, *where, *(own.replace("{date}", "") for own in job.inputs))
        )
        return replace(job, problem="This job has {date} in it: give the day with --date.") if needs_one else job
    keys = (name for role in ("map_keys", "time_keys", "by") for name in names(job.options.get(role)))
    is_key = "date" in map(str.casefold, keys)
    return replace(
        job,
        date=day,
        truth=_source(job.truth, day, is_key),
        release=_source(job.release, day, is_key),
        out=_filled(job.out if _DATE.search(job.out) else f"{job.out.rstrip('/')}/{{date}}", day),
        options=job.options | ({"where": [_filled(text, day) for text in where]} if where else {}),
        undated_where=where,
    )
