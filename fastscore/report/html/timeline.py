"""A batch's history as lines over time."""

from collections import Counter, defaultdict

from fastscore.core.errors import InputError
from fastscore.core.stores import Location
from fastscore.report.html.views import label
from fastscore.results.gates import figure_at
from fastscore.results.history import has_passed, read_history

MOST_LINES = 20
MOST_RUNS = 1000


def timeline(path: Location, left_out: list[str]) -> list[dict[str, object]]:
    """A line for each job and its settings, since scores under other settings do not compare."""
    runs = defaultdict(list)
    for run in read_history(path):
        runs[run["name"], run["settings_id"]].append(run)
    if not runs:
        raise InputError(f"{path} holds no runs. --history takes the history folder of a batch.")
    latest = sorted(runs, key=lambda line: runs[line][-1]["time"])[-MOST_LINES:]
    if len(runs) > MOST_LINES:
        left_out.append(f"The history shows the {MOST_LINES} lines that ran last, of {len(runs):,}.")
    if any(len(runs[line]) > MOST_RUNS for line in latest):
        left_out.append(f"The history shows the last {MOST_RUNS:,} runs of each line.")
    versions = Counter(name for name, _ in latest)
    return [
        {
            "label": label(
                [name, *[f"settings {settings[:8]}"] * (versions[name] > 1), *[field] * (fields != ["score"])]
            ),
            "field": field,
            "times": [run.get("date") or run["time"] for run in shown],
            "scores": [figure_at(run["summary"], field) for run in shown],
            "passed": list(map(has_passed, shown)),
        }
        for name, settings in sorted(latest)
        for shown in [runs[name, settings][-MOST_RUNS:]]
        for fields in [max(shown, key=lambda run: run["time"]).get("show") or ["score"]]
        for field in fields
    ]
