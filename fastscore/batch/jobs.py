"""From a jobs file to each job's inputs, settings and result folder."""

import copy
import datetime as dt
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fastscore.core import stores
from fastscore.core.config import as_keywords, layered, read_toml, with_config
from fastscore.core.errors import InputError, did_you_mean, in_flags, quoted, without_passwords
from fastscore.core.validation import choice, names, repeated
from fastscore.results.documents import digest
from fastscore.results.kinds import ReleaseKind, release_kinds

_TOP_LEVEL = ("history", "junit", "show", "defaults", "job", "jobs")
_SIDES = ("truth", "release")
_USUAL_COMMAND = "score"


@dataclass(frozen=True)
class Job:
    """One release to score."""

    name: str
    truth: str = ""
    release: str = ""
    out: str = ""
    has_own_folder: bool = False  # The batch chose `out`, so a result there is this job's.
    options: dict[str, object] = field(default_factory=dict)
    problem: str | None = None  # The mistake in its table, if there is one.
    command: str = _USUAL_COMMAND
    show: tuple[str, ...] = ()  # The figures of the batch's table and of the time line.
    date: dt.date | None = None
    undated_where: tuple[str, ...] = ()  # Before the date was filled in, which must not restart the history.

    @property
    def inputs(self) -> list[str]:
        """Every table that it reads."""
        others = [table for name in ("lookup", "domain", "holdout") for table in repeated(self.options.get(name))]
        return [self.truth, self.release, *map(str, others)]

    @property
    def queries(self) -> dict[str, object]:
        """The queries of those of its sides that are in a database, by keyword."""
        return {name: self.options[name] for name in ("truth_query", "release_query") if name in self.options}

    @property
    def kind(self) -> ReleaseKind:
        """The declaration of its command."""
        return release_kinds()[self.command]


@dataclass(frozen=True)
class JobsFile:
    """All that a jobs file says, with its defaults filled in."""

    name: str
    jobs: list[Job]
    results: Path
    history: str
    junit: str


def read_jobs(location: str | os.PathLike[str] | Mapping[str, object]) -> JobsFile:
    """Read a jobs file, whose paths are relative to it. A mapping stands for jobs.toml in the working folder."""
    if isinstance(location, Mapping):
        path = Path("jobs.toml").absolute()
        document = copy.deepcopy(dict(location))
    else:
        path = Path(stores.local_path(location)).absolute()
        document = read_toml(path)
    for key in document:
        if key not in _TOP_LEVEL:
            advice = did_you_mean(key, _TOP_LEVEL, cutoff=0.7) or " Flags go under [defaults] or [[job]]."
            raise InputError(f"In {path}, {quoted(key)} does not belong at the top.{advice}")
    default_table = document.get("defaults", {})
    if not isinstance(default_table, dict):
        raise InputError(f"In {path}, the defaults must be one table, headed [defaults].")
    defaults = _options({"show": document.get("show"), **default_table}, path)
    results = path.with_name(f"{path.stem}-results")
    parent = str(defaults.pop("out", results))
    tables = _job_tables(document, path)
    jobs = [_job(table, position, defaults, parent, path) for position, table in enumerate(tables, 1)]
    _refuse_clashes(jobs, path)
    places = {
        "history": document.get("history", f"{path.stem}-history"),
        "junit": document.get("junit", f"{path.stem}-junit.xml"),
    }
    places = as_keywords(places, list(places), path)
    return JobsFile(path.stem, jobs, results, history=str(places["history"]), junit=str(places["junit"]))


def _job_tables(document: Mapping[str, object], path: Path) -> list[dict[str, object]]:
    job_tables = []
    for key, tables in document.items():
        if key not in ("job", "jobs"):
            continue
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise InputError(f"In {path}, each job must be a table headed [[job]], in double brackets.")
        job_tables += tables
    if not job_tables:
        raise InputError(f"{path} has no jobs. Add a [[job]] table with a name, a truth and a release.")
    return job_tables


def _options(table: Mapping[str, object], path: Path) -> dict[str, object]:
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in table.items()}
    keywords = list(dict.fromkeys(keyword for kind in release_kinds().values() for keyword in kind.keywords))
    return with_config(as_keywords(given, [*_SIDES, "command", "show", *keywords], path), keywords)


def _job(table: dict[str, object], position: int, defaults: Mapping[str, object], parent: str, path: Path) -> Job:
    """Read one job. A mistake in its table fails that job alone."""
    release = str(table.get("release", ""))
    release = without_passwords(release)
    release_name = Path(release.partition("?")[0] if stores.is_url(release) else release).stem
    name = table.pop("name", release_name or None)
    if name is None:
        name = f"job {position}"
    if not isinstance(name, str) or not name.strip():
        return Job(f"job {position}", problem=f"In {path}, the name of job {position} must be some text, in quotes.")
    try:
        return _named_job(name, _options(table, path), defaults, parent, path)
    except InputError as error:
        return Job(name, problem=in_flags(error))


def _named_job(name: str, given: Mapping[str, object], defaults: Mapping[str, object], parent: str, path: Path) -> Job:
    options = layered(defaults, given)
    kinds = release_kinds()
    implied = (command for command, kind in kinds.items() if options.keys() & kind.implied_by)
    command = choice("command", options.get("command", next(implied, _USUAL_COMMAND)), list(kinds))
    keywords = kinds[command].keywords
    if strays := given.keys() - {*keywords, *_SIDES, "command", "show"}:
        raise InputError(f"In {path}, {quoted(min(strays))} is no setting of {command}, which is this job's command.")
    show = _shown_figures(options.get("show"), path)
    if missing := [side for side in _SIDES if side not in options]:
        raise InputError(f"In {path}, this job has no {' and no '.join(missing)}.")
    out = str(options.pop("out", ""))
    return Job(
        name,
        truth=str(options["truth"]),
        release=str(options["release"]),
        out=out or os.path.join(parent, folder_name(name)),
        has_own_folder=not out,
        options={key: value for key, value in options.items() if key in keywords},  # Defaults serve every command.
        command=command,
        show=show,
    )


def _shown_figures(given: object, path: Path) -> tuple[str, ...]:
    """Check the figures that `show` names. They may be those of any command, since one table shows every job."""
    catalogues = [kind.catalogue for kind in release_kinds().values()]
    fields = names(given)
    for shown in fields:
        if not any(catalogue.may_have(shown) for catalogue in catalogues):
            known = [figure for catalogue in catalogues for figure in catalogue.figures]
            raise InputError(f"In {path}, show names {quoted(shown)}, which is no figure.{did_you_mean(shown, known)}")
    return fields


def folder_name(name: str) -> str:
    """Return a job's name if any file system takes it, and otherwise one that no other name shares."""
    safe = re.sub(r"[^\w.=-]+", "-", name, flags=re.ASCII).strip(".-")[:80]
    return name if safe == name else f"{safe or 'job'}-{digest(name)[:8]}"


def _refuse_clashes(jobs: list[Job], path: Path) -> None:
    name, uses = Counter(job.name for job in jobs).most_common(1)[0]
    if uses > 1:
        raise InputError(f"In {path}, {uses} jobs are named {quoted(name)}. Give each a name of its own.")
    owners: dict[str, str] = {}
    for job in jobs:
        folder = job.out.rstrip("/") if stores.is_url(job.out) else os.path.realpath(job.out)
        owner = owners.setdefault(folder, job.name)
        if job.out and owner != job.name:
            raise InputError(f"In {path}, the jobs {quoted(owner)} and {quoted(job.name)} have the same out.")
