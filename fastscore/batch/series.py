"""One job's entries in a history: finding those to compare a run with, and adding the run."""

import copy
import datetime as dt
import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fastscore.results.documents import digest, write_whole
from fastscore.results.gates import has_secret_limit
from fastscore.results.history import HISTORY_VERSION, Entry, has_passed, read_entry, unreadable
from fastscore.results.kinds import release_kind_of
from fastscore.results.leases import locked
from fastscore.results.summary import Summary

_ID_LETTERS = 16  # A file's name has so many of a series' id, and of a run's.
_FILE_NAME = re.compile(r"\w{16}-(?P<sequence>\d+)-(?P<run>\w+)(?:-(?P<date>\d{4}-\d\d-\d\d))?\.json")


class _EntryFile(NamedTuple):
    """What a file's name says of its entry, so that a job need read only the few that it compares with."""

    date: str  # Empty without one, which sorts first.
    sequence: int
    run: str
    name: str


class Series:
    """The entries of one job under the same settings. Of several ids, it goes on under the one that was used last."""

    def __init__(self, folder: Path, name: str, settings_ids: Sequence[str], date: str | None) -> None:
        self._folder = folder
        self._name = name
        self._date = date or ""
        self._ids_by_prefix = {digest([name, settings_id])[:_ID_LETTERS]: settings_id for settings_id in settings_ids}

    def passed(self, most: int) -> list[Summary]:
        """Return the summaries of the last few earlier entries that passed, latest first."""
        if self._date:
            earlier = [file for file in self._files() if file.date < self._date]
        else:
            earlier = [file for file in self._files() if not file.date]
        passing = filter(has_passed, self._latest_first(earlier))
        return [entry["summary"] for entry in islice(passing, most)]

    def record(self, summary: Summary, run_id: str, show: Sequence[str], *, is_fresh: bool) -> Entry | None:
        """Add a run unless it is there already, and return the entry before it, if any.

        It replaces its date's entry. Without a date, a fresh run that goes back to older inputs is news, and a result
        that was only looked up again never is.
        """
        with locked(self._folder):
            files = self._files()
            of_date = [file for file in files if file.date == self._date]
            of_run = [file for file in of_date if file.run == run_id[:_ID_LETTERS] and self._read(file)]
            if self._date:
                if is_fresh or not of_run or of_run[-1] != of_date[-1]:
                    self._write(summary, run_id, show, files)
                    for replaced in of_date:
                        (self._folder / replaced.name).unlink(missing_ok=True)
                return self._latest([file for file in files if file.date < self._date])
            last = self._latest(of_date)
            repeats_last = last is not None and last["run_id"] == run_id
            if of_run and (repeats_last or not is_fresh):
                return self._latest(of_date[: of_date.index(of_run[-1])])
            self._write(summary, run_id, show, files)
            return last

    def _files(self) -> list[_EntryFile]:
        try:
            names = [name for name in os.listdir(self._folder) if name[:_ID_LETTERS] in self._ids_by_prefix]
        except OSError as error:
            raise unreadable(error) from None
        matches = filter(None, map(_FILE_NAME.fullmatch, names))
        return sorted(
            _EntryFile(match["date"] or "", int(match["sequence"]), match["run"], match[0]) for match in matches
        )

    def _read(self, file: _EntryFile) -> Entry | None:
        return read_entry(self._folder / file.name)

    def _latest(self, files: Sequence[_EntryFile]) -> Entry | None:
        return next(self._latest_first(files), None)

    def _latest_first(self, files: Sequence[_EntryFile]) -> Iterator[Entry]:
        """Yield the entries that can be read. Of a date that a killed rerun has left twice, only the later counts."""
        last_date = None
        for file in reversed(files):
            if file.date and file.date == last_date:
                continue
            if entry := self._read(file):
                last_date = file.date
                yield entry

    def _write(self, summary: Summary, run_id: str, show: Sequence[str], files: Sequence[_EntryFile]) -> None:
        last = max(files, key=lambda file: file.sequence, default=None)
        prefix = last.name[:_ID_LETTERS] if last else next(iter(self._ids_by_prefix))
        sequence = last.sequence + 1 if last else 1
        entry: Entry = {
            "history_version": HISTORY_VERSION,
            "name": self._name,
            "date": self._date or None,
            "time": dt.datetime.now(dt.UTC).isoformat(timespec="microseconds"),
            "sequence": sequence,
            "settings_id": self._ids_by_prefix[prefix],
            "run_id": run_id,
            "show": list(show),
            "summary": _without_true_totals(summary),
        }
        # Where there are no locks, two writers of one run still agree on the file's name.
        name = "-".join(filter(None, [prefix, f"{sequence:06}", run_id[:_ID_LETTERS], self._date]))
        write_whole(self._folder / f"{name}.json", (json.dumps(entry, indent=2, allow_nan=False) + "\n").encode())


def _without_true_totals(summary: Summary) -> Summary:
    """Copy a summary without the sums of the truth, and without the failures of gates that reveal a true count."""
    kind = release_kind_of(summary)
    kept = copy.deepcopy(summary)
    for figures in (kept, *kept.get("groups", ())):
        for field in kind.true_totals:
            _remove(figures, field)
    for verdict in kept["gates"]:
        verdict.pop("groups", None)
        if kind.catalogue.reveals(verdict["field"]):
            verdict["failures"] = []
        if has_secret_limit(verdict, kind.catalogue):
            verdict["limit"] = None
    return kept


def _remove(figures: Any, field: str) -> None:
    *sections, name = field.split(".")
    for section in sections:
        figures = figures.get(section) or {}
    figures.pop(name, None)
