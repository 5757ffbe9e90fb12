"""`check`: what two tables hold, and the command that scores them."""

import os
import shlex
from collections.abc import Mapping
from typing import TypedDict, Unpack

from fastscore.core.errors import InputError, MendableError, RepeatedKeyError, flag
from fastscore.core.keywords import CheckKeywords
from fastscore.core.notices import Notice
from fastscore.core.settings import OPTIONS, Columns, Settings
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import names, reject_unknown, repeated
from fastscore.diagnostics.check.guessing import GUESSED, guess_columns, look_like_records, named_places
from fastscore.engine.running import run
from fastscore.results.summary import Summary
from fastscore.runtime.workspace import Workspace
from fastscore.scoring import kind as scoring
from fastscore.tables.arranging.layout import detect_layout, quotable_names
from fastscore.tables.formats.opening import open_source
from fastscore.tables.source import SIDES, OpenOptions, Source

MOST_TRIES = 5
_MENDED = ("total", "identical-column", "sentinel", "row-numbers")
_REPEATABLE = [name for name, own in OPTIONS.items() if own.kind == list[str]]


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
    doubts: list[str]  # Sentences on the guesses that could as well have been others.
    repeats: bool
    overlap: dict[str, object] | None
    problem: str | None  # Why scoring with those flags would fail.
    warnings: list[str]
    command: str
    marginals_command: str | None  # If both tables look like records of several columns.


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
        stated = {name: getattr(settings.columns, name) for name in GUESSED}
        guessed, doubts = guess_columns(sources, stated, settings.reading)
        flags = {name: value for name, value in guessed.items() if value} | given
        described = [_describe(source, flags, side) for side, source in zip(SIDES, sources, strict=True)]

        has_a_wide_side = bool(flags.get("category")) and any(table["layout"] == "wide" for table in described)
        are_records = not has_a_wide_side and look_like_records(sources, flags)
    on_map = ["--map", ",".join(named)] if (named := named_places(names(flags.get("map_keys")))) else []
    findings = Findings(
        truth=described[0],
        release=described[1],
        flags=flags,
        guessed=[flag(name) for name in flags if name not in given],
        doubts=doubts,
        repeats=False,
        overlap=None,
        problem=None,
        warnings=[],
        command="",
        marginals_command=shlex.join(["fastscore", "marginals", truth, release, *on_map]) if are_records else None,
    )
    try:
        summary = _try_until_sound(truth, release, findings, status)
        findings["overlap"] = {"rows": summary["rows"], "categories": summary["categories"]} | dict(summary["coverage"])
        findings["warnings"] += summary["warnings"]
    except InputError as error:
        findings["problem"] = str(error)
    findings["command"] = _command(truth, release, flags)
    return findings


def _try_until_sound(truth: str, release: str, findings: Findings, status: Status) -> Summary:
    """Score with the flags, and add to them whatever an error or a warning names as its remedy."""
    flags = findings["flags"]

    def adopt(remedy: Mapping[str, tuple[str, ...] | bool], reason: str) -> bool:
        before = dict(flags)
        for name, values in remedy.items():
            known = repeated(flags.get(name)) if name in _REPEATABLE else names(flags.get(name))
            flags[name] = values if isinstance(values, bool) else tuple(dict.fromkeys([*known, *values]))
            findings["guessed"] += [flag(name)] * (name not in before)
        findings["warnings"] += [reason] * (flags != before)
        return flags != before

    for tries_left in reversed(range(MOST_TRIES)):
        try:
            summary = run(scoring.KIND, truth, release, flags | {"keep": "none"}, status).summary
        except MendableError as error:
            findings["repeats"] |= isinstance(error, RepeatedKeyError)
            if not (tries_left and adopt(error.remedy, str(error))):
                raise
            for name in error.remedy.keys() & {"count", "by"}:
                findings["doubts"].append(f"{flag(name)} is a guess from the numbers alone. Check it.")
        else:
            notices = [own for own in summary["warnings"] if isinstance(own, Notice)]
            for notice in notices:
                if notice.code == "summed-records" and "--sum-duplicates" in findings["guessed"]:
                    del flags["sum_duplicates"]
                    raise InputError(notice)
            if not (tries_left and [own for own in notices if own.code in _MENDED and adopt(own.remedy, own)]):
                break
    return summary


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
        values = list(map(str, repeated(value)))
        for text in values if name in _REPEATABLE else [",".join(values)]:
            words += [flag(name)] if value is True else [flag(name), text]
    return shlex.join(words)
