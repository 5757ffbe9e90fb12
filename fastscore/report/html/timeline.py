"""A batch's history as lines over time."""

from collections import Counter, defaultdict

from fastscore.core.errors import InputError
from fastscore.core.stores import Location
from fastscore.report.html.views import label
from fastscore.results.history import Entry, has_passed, read_history
from fastscore.results.kinds import release_kind_of
from fastscore.results.summary import figure_at

MOST_LINES = 20
MOST_RUNS = 1000


def timeline(path: Location, left_out: list[str]) -> list[dict[str, object]]:
    """Draw a line for each job and its settings, since scores under other settings do not compare."""
    series = defaultdict(list)
    for entry in read_history(path):
        series[entry["name"], entry["settings_id"]].append(entry)
    if not series:
        raise InputError(f"{path} holds no runs. --history takes the history folder of a batch.")
    latest = sorted(series, key=lambda job: series[job][-1]["time"])[-MOST_LINES:]
    if len(series) > MOST_LINES:
        left_out.append(f"The history shows the {MOST_LINES} lines that ran last, of {len(series):,}.")
    if any(len(series[job]) > MOST_RUNS for job in latest):
        left_out.append(f"The history shows the last {MOST_RUNS:,} runs of each line.")
    versions = Counter(name for name, _ in latest)
    lines = []
    for name, settings_id in sorted(latest):
        titles = [name, f"settings {settings_id[:8]}"] if versions[name] > 1 else [name]
        lines += _lines_of(series[name, settings_id][-MOST_RUNS:], titles)
    return lines


def _lines_of(entries: list[Entry], titles: list[str]) -> list[dict[str, object]]:
    """Draw each figure that the job's last run asked to show."""
    fields = max(entries, key=lambda entry: entry["time"]).get("show") or ["score"]
    summary = entries[-1]["summary"]
    leading = release_kind_of(summary).leading_fields(summary)  # As in a batch's table, "score" stands for them.
    fields = [field for asked in fields for field in (leading if asked == "score" else [asked])]
    return [
        {
            "label": label(titles if fields == ["score"] else [*titles, field]),
            "field": field,
            "times": [entry.get("date") or entry["time"] for entry in entries],
            "scores": [figure_at(entry["summary"], field) for entry in entries],
            "passed": list(map(has_passed, entries)),
        }
        for field in fields
    ]
