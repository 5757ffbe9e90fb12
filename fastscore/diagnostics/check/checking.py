"""`check`: what two tables hold, and the command that scores them."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict, Unpack, cast

from fastscore.core.errors import InputError, MendableError, RepeatedKeyError, flag, in_flags, without_passwords
from fastscore.core.keywords import CheckKeywords
from fastscore.core.notices import Notice
from fastscore.core.settings import OPTIONS, Columns, Reading, Settings, keywords
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.core.validation import names, reject_unknown, repeated
from fastscore.diagnostics.check.guessing import GUESSED, guess_columns, look_like_records, named_places
from fastscore.diagnostics.check.values import guess_value_flags
from fastscore.engine.running import run
from fastscore.results.display import DisplayedDict
from fastscore.results.summary import Summary
from fastscore.runtime.workspace import Workspace
from fastscore.scoring import kind as scoring
from fastscore.tables.arranging.layout import detect_layout, quotable_names
from fastscore.tables.deriving.one_file import with_a_count_each
from fastscore.tables.inputs import open_sources
from fastscore.tables.locating.pipes import keeping_copies
from fastscore.tables.source import SIDES, Source, find_column

if TYPE_CHECKING:
    from rich.console import RenderableType

MOST_TRIES = 5
# The codes of the warnings whose remedy is added to the suggested command.
_MENDED_CODES = ("total", "identical-column", "sentinel", "row-numbers")
# These flags are given once for each value. The others take a list with commas.
_REPEATABLE = [name for name, option in OPTIONS.items() if option.kind == list[str]]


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
    values_command: str | None  # If they seem to hold values that are no counts, or withheld cells.


class _Findings(DisplayedDict):
    def _figures(self) -> list[str]:
        return ["flags", "problem"] if self["problem"] else ["flags"]

    def _view(self) -> "RenderableType":
        from fastscore.diagnostics.check.view import findings_with_commands

        return findings_with_commands(cast(Findings, self))


def check(truth: Location, release: Location, **options: Unpack[CheckKeywords]) -> Findings:
    """Say what two tables hold, and guess the keywords that `score` needs for them. Read the guesses before use.

    >>> check("data/truth.csv", "data/release.csv")["command"]
    'fastscore score data/truth.csv data/release.csv --map dest --time month'
    """
    reject_unknown(options, list(CheckKeywords.__annotations__))
    findings = check_tables(os.fspath(truth), os.fspath(release), {**options, "quiet": None}, Status())
    return cast(Findings, _Findings(findings))


@keeping_copies()
def check_tables(truth: str, release: str, options: Mapping[str, object], status: Status) -> Findings:
    """Guess the flags that `options` lack, and try them on the whole of both tables."""
    given = {name: value for name, value in options.items() if value is not None}
    settings = _settings_for_guessing(given)
    keys = (*settings.columns.map_keys, *settings.columns.time_keys)
    with Workspace(settings.resources) as workspace:
        sources = open_sources([truth, release], Columns(), settings.reading, workspace, header_names=keys)
        sources = with_a_count_each(sources, names(given.get("count")))
        stated = {name: getattr(settings.columns, name) for name in GUESSED}
        guessed, doubts = guess_columns(sources, stated, settings.reading)
        flags = {name: value for name, value in guessed.items() if value} | given
        if "by" not in flags and (placeholders := _names_of_candidates(sources, flags)):
            flags["by"] = placeholders
        described = [_describe(source, flags, side) for side, source in zip(SIDES, sources, strict=True)]

        has_a_wide_side = bool(flags.get("category")) and any(table["layout"] == "wide" for table in described)
        are_records = not has_a_wide_side and look_like_records(sources, flags)
        value_flags = None if are_records else guess_value_flags(sources, flags)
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
        marginals_command=_marginals_command(truth, release, flags) if are_records else None,
        values_command=_command("values", truth, release, value_flags) if value_flags else None,
    )
    try:
        summary = _try_until_sound(truth, release, findings, status)
        findings["overlap"] = {"rows": summary["rows"], "categories": summary["categories"]} | dict(summary["coverage"])
        findings["warnings"] += summary["warnings"]
    except InputError as error:
        findings["problem"] = in_flags(error)
    findings["command"] = _command("score", truth, release, {"map_keys": "COLS", **findings["flags"]})
    return findings


def _settings_for_guessing(given: Mapping[str, object]) -> Settings:
    """Check the given flags. A count is refused without a category, so it is left out while that is to be guessed."""
    if "category" not in given:
        given = {name: value for name, value in given.items() if name != "count"}
    return Settings.from_options(given)


def _names_of_candidates(sources: Sequence[Source], flags: Mapping[str, object]) -> tuple[str, ...]:
    """Return the placeholders of the release's path that vary, and that have no other use."""
    truth, release = sources
    taken = [*truth.sample.columns, *names(flags.get("ignore"))]
    varying = [values.name for values in release.candidates if values.n_unique() > 1]
    return tuple(name for name in varying if not find_column(name, taken))


def _try_until_sound(truth: str, release: str, findings: Findings, status: Status) -> Summary:
    """Score with the flags, and add to them whatever an error or a warning names as its remedy."""
    for tries_left in reversed(range(MOST_TRIES)):
        try:
            summary = run(scoring.KIND, truth, release, findings["flags"] | {"keep": "none"}, status).summary
        except MendableError as error:
            if isinstance(error, RepeatedKeyError):
                findings["repeats"] = True
            if not tries_left or not _adopt(error.remedy, in_flags(error), findings):
                raise
            for name in error.remedy.keys() & {"count", "by"}:
                findings["doubts"].append(f"{flag(name)} is a guess from the numbers alone. Check it.")
        else:
            notices = [warning for warning in summary["warnings"] if isinstance(warning, Notice)]
            _refuse_summing_records(notices, findings)
            if not tries_left or not _mend_warnings(notices, findings):
                break
    return summary


def _refuse_summing_records(notices: Sequence[Notice], findings: Findings) -> None:
    """Take back a guess of --sum-duplicates if it turned out to sum records, and raise that as the problem."""
    for notice in notices:
        if notice.code == "summed-records" and "--sum-duplicates" in findings["guessed"]:
            del findings["flags"]["sum_duplicates"]
            raise InputError(notice)


def _mend_warnings(notices: Sequence[Notice], findings: Findings) -> bool:
    """Adopt the remedy of every warning that `check` mends, and say whether that changed the flags."""
    is_changed = False
    for notice in notices:
        if notice.code in _MENDED_CODES and _adopt(notice.remedy, notice, findings):
            is_changed = True
    return is_changed


def _adopt(remedy: Mapping[str, tuple[str, ...] | bool], reason: str, findings: Findings) -> bool:
    """Add a remedy to the flags, and say whether that changed them. If it did, its reason becomes a warning."""
    flags = findings["flags"]
    before = dict(flags)
    for name, value in remedy.items():
        if name not in flags:
            findings["guessed"].append(flag(name))
        if isinstance(value, bool):
            flags[name] = value
        else:
            known = repeated(flags.get(name)) if name in _REPEATABLE else names(flags.get(name))
            flags[name] = tuple(dict.fromkeys([*known, *value]))
    if flags == before:
        return False
    findings["warnings"].append(reason)
    return True


def _describe(source: Source, flags: Mapping[str, object], side: str) -> TableFindings:
    layout = None
    if flags.get("map_keys"):
        with suppress(InputError):  # The trial run gives the reason.
            layout = detect_layout(source, Columns.pick(flags), side).kind
    columns = source.sample.columns
    return {"format": source.format, "layout": layout, "column_count": len(columns), "columns": quotable_names(columns)}


def _marginals_command(truth: str, release: str, flags: Mapping[str, object]) -> str:
    kept = {name: value for name, value in flags.items() if name in (*keywords(Reading), "by")}
    if places := named_places(names(flags.get("map_keys"))):
        kept["map_keys"] = places
    return _command("marginals", truth, release, kept)


def _command(command: str, truth: str, release: str, flags: Mapping[str, object]) -> str:
    """Spell a command with its flags."""
    words = ["fastscore", command, without_passwords(truth), without_passwords(release)]
    for name, value in flags.items():
        texts = list(map(str, repeated(value)))
        if value is True:
            words.append(flag(name))
        elif name in _REPEATABLE:
            for text in texts:
                words += [flag(name), text]
        else:
            words += [flag(name), ",".join(texts)]
    return shlex.join(words)
