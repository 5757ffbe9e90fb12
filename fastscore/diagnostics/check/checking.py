"""`check`: what two tables hold, and the command that scores them."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from typing import TypedDict, Unpack

from fastscore.core.errors import InputError, RepeatedKeyError, flag
from fastscore.core.keywords import CheckKeywords
from fastscore.core.settings import Columns, Settings
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import names, reject_unknown
from fastscore.diagnostics.check.guessing import guess_columns
from fastscore.engine.scoring import run
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats import open_source
from fastscore.tables.layout import detect_layout, quotable_names
from fastscore.tables.source import OpenOptions, Source
from fastscore.tables.table import SIDES


class TableFindings(TypedDict):
    """What one table looks like."""

    format: str
    layout: str | None
    column_count: int
    columns: list[str]


class Findings(TypedDict):
    """What `check` found."""

    truth: TableFindings
    release: TableFindings
    flags: dict[str, object]  # Keywords for `score`.
    guessed: list[str]  # The flags among them that were not given.
    repeats: bool
    overlap: dict[str, int] | None
    problem: str | None  # Why scoring with those flags would fail.
    warnings: list[str]
    command: str


def check(truth: Location, release: Location, **options: Unpack[CheckKeywords]) -> Findings:
    """Say what two tables hold, and guess the keywords that `score` needs for them. Read the guesses before use.

    >>> check("data/truth.csv", "data/release.csv")["command"]
    'fastscore score data/truth.csv data/release.csv --map dest --time month'
    """
    reject_unknown(options, list(CheckKeywords.__annotations__))
    return check_tables(os.fspath(truth), os.fspath(release), {**options, "quiet": None}, Status())


def check_tables(truth: str, release: str, options: Mapping[str, object], status: Status) -> Findings:
    """Guess the flags that `options` lack, and try them on the whole of both tables."""
    given = {name: value for name, value in options.items() if value is not None}
    settings = Settings.from_options(
        {name: value for name, value in given.items() if name != "count" or "category" in given}
    )
    keys = (*settings.columns.map_keys, *settings.columns.time_keys)
    with Workspace(settings.resources) as workspace:
        paths = zip(SIDES, (truth, release), strict=True)
        sources = [open_source(path, OpenOptions(side, settings.reading, keys), workspace) for side, path in paths]
        guessed = guess_columns(sources, asdict(settings.columns))
        flags = {name: value for name, value in guessed.items() if value} | given
        described = [_describe(source, flags, side) for side, source in zip(SIDES, sources, strict=True)]

    findings = Findings(
        truth=described[0],
        release=described[1],
        flags=flags,
        guessed=[flag(name) for name in flags if name not in given],
        repeats=False,
        overlap=None,
        problem=None,
        warnings=[],
        command="",
    )
    try:
        try:
            summary = run(truth, release, flags | {"keep": "none"}, status).summary
        except RepeatedKeyError as error:
            findings["repeats"], findings["warnings"] = True, [str(error)]
            remedy = (
                {"by": (*names(flags.get("by")), *error.splitting)} if error.splitting else {"sum_duplicates": True}
            )
            flags |= remedy
            findings["guessed"] += map(flag, remedy)
            summary = run(truth, release, flags | {"keep": "none"}, status).summary
        findings["overlap"] = {"rows": summary["rows"], "categories": summary["categories"], **summary["coverage"]}
        findings["warnings"] += summary["warnings"]
    except InputError as error:
        findings["problem"] = str(error)
    findings["command"] = _command(truth, release, flags)
    return findings


def _describe(source: Source, flags: Mapping[str, object], side: str) -> TableFindings:
    try:
        layout = detect_layout(source, Columns.pick(flags), side).kind if flags.get("map_keys") else None
    except InputError:
        layout = None  # The trial run gives the reason.
    columns = source.sample.columns
    return {"format": source.format, "layout": layout, "column_count": len(columns), "columns": quotable_names(columns)}


def _command(truth: str, release: str, flags: Mapping[str, object]) -> str:
    words = ["fastscore", "score", truth, release]
    for name, value in {"map_keys": "COLS", **flags}.items():
        words += (
            [flag(name)]
            if value is True
            else [flag(name), ",".join(value) if isinstance(value, tuple | list) else str(value)]
        )
    return shlex.join(words)
