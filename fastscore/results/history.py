"""The summaries of past runs: a folder with one JSON file an entry. docs/nightly.md has the format."""

import datetime as dt
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.measures import reveals
from fastscore.core.settings import OPTIONS, Reading, as_recorded
from fastscore.results.documents import digest, write_whole
from fastscore.results.gates import figure_at, figure_names
from fastscore.results.leases import locked
from fastscore.results.summary import Figures, Summary

HISTORY_VERSION = 1
_FILE_NAME = re.compile(r"\w{16}-(\d+)-(\w+)(?:-(\d{4}-\d\d-\d\d))?\.json")
_FIELDS = {"name": str, "time": str, "sequence": int, "settings_id": str, "run_id": str, "summary": dict}
_TRUE_TOTALS = ("truth_records", "truth_unique")  # Where every record is unique, the second is the first.
# The options that every id holds. This list never grows: see `id_of_settings`.
_FIRST_OPTIONS = {
    *("map_keys", "time_keys", "category", "count", "by", "ignore", "sum_duplicates", "time_unit"),
    *("metric", "threshold", "presence_penalty", "bias_threshold", "bias_penalty", "bins", "rank_penalty", "rank_mode"),
    *("trend_window", "trend_weight", "errors", "drop_above", "size_classes"),
    *("truth_columns", "release_columns", "separator", "decimal", "encoding", "date_format"),
}


class Entry(TypedDict):
    """One run of one job."""

    history_version: int
    name: str
    time: str
    sequence: int
    settings_id: str
    run_id: str
    summary: Summary
    date: NotRequired[str | None]  # The day that it is about, if the batch had one.
    show: NotRequired[list[str]]  # The figures of its time line.


def id_of_settings(recorded: Mapping[str, object], reading: Reading) -> str:
    """What runs have in common if they may be compared.

    An option that was added after format 1 counts only away from its default, so that adding one restarts no history.
    """

    def counts(name: str, value: object) -> bool:
        if name == "drop_top":  # It only adds a figure.
            return False
        return name in _FIRST_OPTIONS or name not in OPTIONS or value != as_recorded(OPTIONS[name].default)

    return digest([dict(pair for pair in own.items() if counts(*pair)) for own in (recorded, reading.deciding())])


def read_history(path: str | os.PathLike[str]) -> list[Entry]:
    """Every entry by date, after the undated. Only those with one `name` and `settings_id` may be compared."""
    return sorted(
        _entries(Path(stores.local_path(path))),
        key=lambda entry: (entry.get("date") or "", entry["time"], entry["sequence"]),
    )


def _entries(folder: Path) -> list[Entry]:
    try:
        names = [name for name in sorted(os.listdir(folder)) if name.endswith(".json")]
        return [entry for name in names if not name.startswith(".") and (entry := _read_entry(folder / name))]
    except OSError as error:
        raise InputError(f"The history cannot be read: {error.filename}: {error.strerror}.") from None


def _read_entry(file: Path) -> Entry | None:
    """None for a file that was cut short, or that is no entry."""
    try:
        entry: Entry = json.loads(file.read_bytes())
        is_later = entry["history_version"] > HISTORY_VERSION
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None
    if is_later:
        raise InputError(f"{file} is in history format {entry['history_version']}, which needs a later fastscore.")
    if not all(isinstance(entry.get(field), kind) for field, kind in _FIELDS.items()):
        return None
    return entry if "command" in entry["summary"] or isinstance(entry["summary"].get("score"), int | float) else None


def history(path: str | os.PathLike[str]) -> pl.DataFrame:
    r"""A batch's history: a line for each entry, or for each of its groups, with figures under their gate names.

    >>> job = dict(name="flights", truth="data/truth.csv", release="data/release.csv", map="dest", time="month")
    >>> _ = fs.score_batch({"job": [job]}, history="nights", date="2024-03-10")
    >>> history("nights").select("name", "date", pl.col("score").round(2)).row(0)
    ('flights', datetime.date(2024, 3, 10), 0.73)
    """
    front = {"name": pl.String, "date": pl.String, "time": pl.String, "settings_id": pl.String, "passed": pl.Boolean}
    lines = [
        {name: entry.get(name) for name in front}
        | {"passed": has_passed(entry)}
        | {f"by.{name}": value for name, value in (figure_at(group, "by") or {}).items()}
        | {name: figure_at(group, name) for name in figure_names(group)}
        for entry in read_history(path)
        for group in entry["summary"].get("groups") or list[Figures]([entry["summary"]])
    ]
    frame = (
        pl.DataFrame(lines, schema_overrides=front, infer_schema_length=None) if lines else pl.DataFrame(schema=front)
    )
    times = pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z", time_zone="UTC")
    return frame.with_columns(pl.col("date").str.to_date("%Y-%m-%d"), times, pl.col(pl.Null).cast(pl.Float64))


def has_passed(entry: Entry) -> bool:
    """Whether every gate held."""
    return all(gate["passed"] for gate in entry["summary"].get("gates", []))


class _Listed(NamedTuple):
    """What a file's name says of its entry, so that a job need read only the few that it compares with."""

    date: str  # Empty without one, which sorts first.
    sequence: int
    run: str
    file: str


class Series:
    """The entries of one job under the same settings. Of several ids, it goes on under the one that was used last."""

    def __init__(self, folder: Path, name: str, settings_ids: Sequence[str], date: str | None) -> None:
        self._folder, self._name, self._date = folder, name, date or ""
        self._ids = {digest([name, own])[:16]: own for own in settings_ids}

    def _listed(self) -> list[_Listed]:
        try:
            names = [name for name in os.listdir(self._folder) if name[:16] in self._ids]
        except OSError as error:
            raise InputError(f"The history cannot be read: {error.filename}: {error.strerror}.") from None
        return sorted(
            _Listed(own[3] or "", int(own[1]), own[2], own[0]) for own in map(_FILE_NAME.fullmatch, names) if own
        )

    def _latest_first(self, listed: Sequence[_Listed]) -> Iterator[Entry]:
        """Of a date that a killed rerun has left twice, only the later."""
        last = None
        for own in reversed(listed):
            if not (own.date and own.date == last) and (entry := _read_entry(self._folder / own.file)):
                last = own.date
                yield entry

    def passed(self, most: int) -> list[Summary]:
        """The summaries of the last few earlier entries that passed, latest first."""
        earlier = [own for own in self._listed() if own.date < self._date or not (own.date or self._date)]
        return [entry["summary"] for entry in islice(filter(has_passed, self._latest_first(earlier)), most)]

    def record(self, summary: Summary, run_id: str, show: Sequence[str], *, is_fresh: bool) -> Entry | None:
        """Add a run unless it is there already, and return the entry before it, if any.

        It replaces its date's entry. Without a date, a fresh run that goes back to older inputs is news, and a result
        that was only looked up again never is.
        """
        with locked(self._folder):
            listed = self._listed()
            earlier, alike = (
                [own for own in listed if own.date < self._date],
                [own for own in listed if own.date == self._date],
            )
            same = [own for own in alike if own.run == run_id[:16] and _read_entry(self._folder / own.file)]
            if self._date:
                if not same or same[-1] != alike[-1] or is_fresh:
                    self._write(summary, run_id, show, listed)
                    for own in alike:
                        (self._folder / own.file).unlink(missing_ok=True)
                return next(self._latest_first(earlier), None)
            last = next(self._latest_first(alike), None)
            if same and (not is_fresh or (last and last["run_id"] == run_id)):
                return next(self._latest_first(alike[: alike.index(same[-1])]), None)
            self._write(summary, run_id, show, listed)
            return last

    def _write(self, summary: Summary, run_id: str, show: Sequence[str], listed: Sequence[_Listed]) -> None:
        last = max(listed, key=lambda own: own.sequence, default=None)
        prefix, sequence = (last.file[:16], last.sequence + 1) if last else (next(iter(self._ids)), 1)
        entry: Entry = {
            "history_version": HISTORY_VERSION,
            "name": self._name,
            "date": self._date or None,
            "time": dt.datetime.now(dt.UTC).isoformat(timespec="microseconds"),
            "sequence": sequence,
            "settings_id": self._ids[prefix],
            "run_id": run_id,
            "show": list(show),
            "summary": _without_true_totals(summary),
        }
        # Where there are no locks, two writers of one run still agree on the file's name.
        name = "-".join(filter(None, [prefix, f"{sequence:06}", run_id[:16], self._date]))
        write_whole(self._folder / f"{name}.json", (json.dumps(entry, indent=2, allow_nan=False) + "\n").encode())


def _without_true_totals(summary: Summary) -> Summary:
    """A copy without the figures that are sums of the truth, and without the failures of gates that reveal one."""

    def without_totals(figures: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in figures.items() if name not in _TRUE_TOTALS}

    kept = without_totals(summary)
    if "groups" in summary:
        kept["groups"] = list(map(without_totals, summary["groups"]))
    kept["gates"] = [{**gate, "failures": []} if reveals(gate["field"]) else gate for gate in summary["gates"]]
    if "unmatched" in kept:
        kept["unmatched"] = {"release": kept["unmatched"]["release"]}
    return cast(Summary, kept)
