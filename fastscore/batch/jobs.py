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
from fastscore.core.errors import InputError, did_you_mean, quoted
from fastscore.core.measures import CATALOGUES
from fastscore.core.validation import choice, names, repeated
from fastscore.results.documents import digest
from fastscore.scoring import running as scoring
from fastscore.tabulations.marginals import running as marginals
from fastscore.tabulations.tabulate import running as tabulate

_TOP_LEVEL = ("history", "junit", "show", "defaults", "job", "jobs")
_SIDES = ("truth", "release")
COMMANDS = {"score": scoring, "tabulate": tabulate, "marginals": marginals}
_KEYWORDS = list(dict.fromkeys(name for module in COMMANDS.values() for name in module.KEYWORDS))
_FIGURES = [name for catalogue in CATALOGUES.values() for name in catalogue.figures]


@dataclass(frozen=True)
class Job:
    """One release to score."""

    name: str
    truth: str = ""
    release: str = ""
    out: str = ""
    has_own_folder: bool = False  # The batch chose `out`, so a result there is this job's.
    options: dict[str, object] = field(default_factory=dict)
    problem: str | None = None  # A mistake in one job's table fails that job alone.
    command: str = "score"
    show: tuple[str, ...] = ()  # The figures of the batch's table and of the time line.
    date: dt.date | None = None
    undated_where: tuple[str, ...] = ()  # Before the date was filled in, which must not restart the history.

    @property
    def inputs(self) -> list[str]:
        """Every table that it reads."""
        more = (own for name in ("lookup", "domain") for own in repeated(self.options.get(name)))
        return [self.truth, self.release, *map(str, more)]


@dataclass(frozen=True)
class JobsFile:
    """All that a jobs file says, with its defaults filled in."""

    name: str
    jobs: list[Job]
    results: Path
    history: str
    junit: str


def read_jobs(location: str | os.PathLike[str] | Mapping[str, object]) -> JobsFile:
    """Paths in the file are relative to it. A mapping stands for a file jobs.toml in the working folder."""
    path = Path("jobs.toml" if isinstance(location, Mapping) else stores.local_path(location)).absolute()
    document = copy.deepcopy(dict(location)) if isinstance(location, Mapping) else read_toml(path)
    for key in document:
        if key not in _TOP_LEVEL:
            advice = did_you_mean(key, _TOP_LEVEL, cutoff=0.7) or " Flags go under [defaults] or [[job]]."
            raise InputError(f"In {path}, {quoted(key)} does not belong at the top.{advice}")
    if not isinstance(shared := document.get("defaults", {}), dict):
        raise InputError(f"In {path}, the defaults must be one table, headed [defaults].")
    defaults, results = _options({"show": document.get("show"), **shared}, path), path.with_name(f"{path.stem}-results")
    parent = str(defaults.pop("out", results))
    tables = enumerate(_job_tables(document, path), 1)
    jobs = [_job(table, position, defaults, parent, path) for position, table in tables]
    _refuse_clashes(jobs, path)
    places = {"history": f"{path.stem}-history", "junit": f"{path.stem}-junit.xml"}
    given = as_keywords({key: document.get(key, usual) for key, usual in places.items()}, list(places), path)
    return JobsFile(path.stem, jobs, results, str(given["history"]), str(given["junit"]))


def _job_tables(document: Mapping[str, object], path: Path) -> list[dict[str, object]]:
    lists = [tables for key, tables in document.items() if key in ("job", "jobs")]
    jobs = [table for tables in lists for table in (tables if isinstance(tables, list) else [None])]
    if not all(isinstance(table, dict) for table in jobs):
        raise InputError(f"In {path}, each job must be a table headed [[job]], in double brackets.")
    if not jobs:
        raise InputError(f"{path} has no jobs. Add a [[job]] table with a name, a truth and a release.")
    return [table for table in jobs if table is not None]


def _options(table: Mapping[str, object], path: Path) -> dict[str, object]:
    given = {name: os.fspath(own) if isinstance(own, os.PathLike) else own for name, own in table.items()}
    return with_config(as_keywords(given, [*_SIDES, "command", "show", *_KEYWORDS], path), _KEYWORDS)


def _job(table: dict[str, object], position: int, defaults: Mapping[str, object], parent: str, path: Path) -> Job:
    release = str(table.get("release", ""))
    name = table.pop("name", Path(release.partition("?")[0] if stores.is_url(release) else release).stem or None)
    name = f"job {position}" if name is None else name
    if not isinstance(name, str) or not name.strip():
        return Job(f"job {position}", problem=f"In {path}, the name of job {position} must be some text, in quotes.")
    try:
        own = _options(table, path)
        options = layered(defaults, own)
        guessed = "tabulate" if options.keys() & {"level", "table"} else "score"
        command, show = (
            choice("command", options.pop("command", guessed), list(COMMANDS)),
            names(options.pop("show", None)),
        )
        known = {*_SIDES, *COMMANDS[command].KEYWORDS}
        if odd := own.keys() - known - {"command", "show"}:
            raise InputError(f"In {path}, {quoted(min(odd))} is no setting of {command}, which is this job's command.")
        for field_name in show:
            if not field_name.startswith("tables.") and field_name not in _FIGURES:
                raise InputError(
                    f"In {path}, show names {quoted(field_name)}, which is no "
                    f"figure.{did_you_mean(field_name, _FIGURES)}"
                )
        options = {name: value for name, value in options.items() if name in known}  # Defaults serve every command.
    except InputError as error:
        return Job(name, problem=str(error))
    if missing := [side for side in _SIDES if side not in options]:
        return Job(name, problem=f"In {path}, this job has no {' and no '.join(missing)}.")
    truth, release, out = (str(options.pop(name, "")) for name in (*_SIDES, "out"))
    return Job(
        name, truth, release, out or os.path.join(parent, folder_name(name)), not out, options, None, command, show
    )


def folder_name(name: str) -> str:
    """The name itself if any file system takes it; otherwise one that no other name shares."""
    safe = re.sub(r"[^\w.=-]+", "-", name, flags=re.ASCII).strip(".-")[:80]
    return name if safe == name else f"{safe or 'job'}-{digest(name)[:8]}"


def _refuse_clashes(jobs: list[Job], path: Path) -> None:
    name, uses = Counter(job.name for job in jobs).most_common(1)[0]
    if uses > 1:
        raise InputError(f"In {path}, {uses} jobs are named {quoted(name)}. Give each a name of its own.")
    owners: dict[str, str] = {}
    for job in jobs:
        folder = job.out.rstrip("/") if stores.is_url(job.out) else os.path.realpath(job.out)
        if job.out and (owner := owners.setdefault(folder, job.name)) != job.name:
            raise InputError(f"In {path}, the jobs {quoted(owner)} and {quoted(job.name)} have the same out.")
