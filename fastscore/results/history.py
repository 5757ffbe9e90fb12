"""Reading the summaries of past runs: a folder with one JSON file an entry. docs/nightly.md has the format."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NotRequired, TypedDict

import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError
from fastscore.core.settings import OPTIONS, Reading, as_recorded
from fastscore.results.documents import digest
from fastscore.results.kinds import Figures, kind_of
from fastscore.results.summary import Summary, figure_at

HISTORY_VERSION = 1
_FIELDS = {"name": str, "time": str, "sequence": int, "settings_id": str, "run_id": str, "summary": dict}
_FIRST_COLUMNS = {
    "name": pl.String,
    "date": pl.String,
    "time": pl.String,
    "settings_id": pl.String,
    "passed": pl.Boolean,
}
# The options that every id holds. This list never grows: see `_deciding`.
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
    """Return a digest that runs have in common if they may be compared."""
    return digest([_deciding(recorded), _deciding(reading.deciding())])


def _deciding(settings: Mapping[str, object]) -> dict[str, object]:
    """Drop each option that came after format 1 and is at its default, so that adding one restarts no history."""
    kept = {}
    for name, value in settings.items():
        is_later_option = name in OPTIONS and name not in _FIRST_OPTIONS
        if is_later_option and value == as_recorded(OPTIONS[name].default):
            continue
        if name != "drop_top":  # It only adds a figure.
            kept[name] = value
    return kept


def read_history(path: str | os.PathLike[str]) -> list[Entry]:
    """Return every entry by date, the undated first. Only those with one `name` and `settings_id` may be compared."""
    folder = Path(stores.local_path(path))
    try:
        names = [name for name in sorted(os.listdir(folder)) if name.endswith(".json") and not name.startswith(".")]
        entries = [read_entry(folder / name) for name in names]
    except OSError as error:
        raise unreadable(error) from None
    return sorted(filter(None, entries), key=lambda entry: (entry.get("date") or "", entry["time"], entry["sequence"]))


def unreadable(error: OSError) -> InputError:
    """Word the failure to read a history's folder."""
    return InputError(f"The history cannot be read: {error.filename}: {error.strerror}.")


def read_entry(file: Path) -> Entry | None:
    """Read one entry. Return None for a file that was cut short, or that is no entry."""
    try:
        entry: Entry = json.loads(file.read_bytes())
        is_later = entry["history_version"] > HISTORY_VERSION
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None
    if is_later:
        raise InputError(f"{file} is in history format {entry['history_version']}, which needs a later fastscore.")
    if not all(isinstance(entry.get(field), field_type) for field, field_type in _FIELDS.items()):
        return None
    summary = entry["summary"]
    return entry if "command" in summary or isinstance(summary.get("score"), int | float) else None


def history(path: str | os.PathLike[str]) -> pl.DataFrame:
    r"""Read a batch's history: a line for each entry, or for each of its groups, with figures under their gate names.

    >>> job = dict(name="flights", truth="data/truth.csv", release="data/release.csv", map="dest", time="month")
    >>> _ = fs.score_batch({"job": [job]}, history="nights", date="2024-03-10")
    >>> history("nights").select("name", "date", pl.col("score").round(2)).row(0)
    ('flights', datetime.date(2024, 3, 10), 0.73)
    """
    lines = [line for entry in read_history(path) for line in _lines_of(entry)]
    if lines:
        frame = pl.DataFrame(lines, schema_overrides=_FIRST_COLUMNS, infer_schema_length=None)
    else:
        frame = pl.DataFrame(schema=_FIRST_COLUMNS)
    return frame.with_columns(
        pl.col("date").str.to_date("%Y-%m-%d"),
        pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z", time_zone="UTC"),
        pl.col(pl.Null).cast(pl.Float64),
    )


def _lines_of(entry: Entry) -> Iterator[dict[str, object]]:
    summary: Figures = entry["summary"]
    catalogue = kind_of(summary).catalogue
    start = {name: entry.get(name) for name in _FIRST_COLUMNS} | {"passed": has_passed(entry)}
    for group in summary.get("groups") or [summary]:
        keys = {f"by.{name}": value for name, value in group.get("by", {}).items()}
        figures = {field: figure_at(group, field) for field in catalogue.fields_in(group)}
        yield start | keys | figures


def has_passed(entry: Entry) -> bool:
    """Tell whether every gate of a run held."""
    return all(gate["passed"] for gate in entry["summary"].get("gates", []))
