"""The summaries of past runs: a folder with one JSON file an entry. docs/nightly.md has the format."""

import datetime as dt
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.measures import reveals
from fastscore.core.settings import OPTIONS, Reading, as_recorded
from fastscore.results.documents import digest, write_whole
from fastscore.results.leases import locked
from fastscore.results.summary import Summary, Verdict

HISTORY_VERSION = 1
_FIELDS = {"name": str, "time": str, "sequence": int, "settings_id": str, "run_id": str, "summary": dict}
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


def id_of_settings(recorded: Mapping[str, object], reading: Reading) -> str:
    """What runs have in common if they may be compared.

    An option that was added after format 1 counts only away from its default, so that adding one restarts no history.
    """

    def counts(name: str, value: object) -> bool:
        return name in _FIRST_OPTIONS or name not in OPTIONS or value != as_recorded(OPTIONS[name].default)

    return digest([dict(pair for pair in own.items() if counts(*pair)) for own in (recorded, reading.deciding())])


def read_history(path: str | os.PathLike[str]) -> list[Entry]:
    """Every entry, oldest first. Only those with the same `name` and `settings_id` may be compared."""
    return sorted(_entries(Path(stores.local_path(path))), key=lambda entry: (entry["time"], entry["sequence"]))


def _entries(folder: Path, prefix: str = "") -> list[Entry]:
    try:
        names = [name for name in sorted(os.listdir(folder)) if name.startswith(prefix) and name.endswith(".json")]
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
    is_whole = all(isinstance(entry.get(field), kind) for field, kind in _FIELDS.items())
    return entry if is_whole and isinstance(entry["summary"].get("score"), int | float) else None


def record(
    folder: Path, name: str, summary: Summary, *, settings_id: str, run_id: str, is_fresh: bool = True
) -> Entry | None:
    """Add a run unless it is there already, and return the comparable entry before it, if any.

    A fresh run that goes back to older inputs is news; a result that was only looked up again never is.
    """
    prefix = digest([name, settings_id])[:16]
    with locked(folder):
        series = sorted(_entries(folder, prefix), key=lambda entry: (entry["sequence"], entry["time"]))
        same = [position for position, entry in enumerate(series) if entry["run_id"] == run_id]
        if same and (same[-1] == len(series) - 1 or not is_fresh):
            return series[same[-1] - 1] if same[-1] else None
        sequence = series[-1]["sequence"] + 1 if series else 1
        entry: Entry = {
            "history_version": HISTORY_VERSION,
            "name": name,
            "time": dt.datetime.now(dt.UTC).isoformat(timespec="microseconds"),
            "sequence": sequence,
            "settings_id": settings_id,
            "run_id": run_id,
            "summary": _without_true_totals(summary),
        }
        # Where there are no locks, two writers of one run still agree on the file's name.
        file = folder / f"{prefix}-{sequence:06}-{run_id[:16]}.json"
        write_whole(file, (json.dumps(entry, indent=2, allow_nan=False) + "\n").encode())
    return series[-1] if series else None


def _without_true_totals(summary: Summary) -> Summary:
    """A summary states one only in the failures of a few gates."""
    gates: list[Verdict] = [{**gate, "failures": []} if reveals(gate["field"]) else gate for gate in summary["gates"]]
    return {**summary, "gates": gates}
