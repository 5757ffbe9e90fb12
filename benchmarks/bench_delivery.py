"""What surrounds the scoring: one night among many, a long history, and the report."""

import datetime as dt
import json
from functools import partial

import pytest

import fastscore as fs
from benchmarks.harness.job import Job
from benchmarks.harness.race import lap
from benchmarks.report.figures import Figure, Timing
from benchmarks.workloads import core, microdata
from benchmarks.workloads.store import Pair

NIGHT = "2023-07-01"

pytestmark = pytest.mark.slow


def test_one_night_of_a_year(store, scratch, race, record):
    year = store[microdata.year_of_views]
    alone = Job(Pair(year.truth / f"date={NIGHT}", year.release, year.options), scratch / "alone")
    selected = Job(year, scratch, where=f"date={NIGHT}")
    peer, ours = race({"alone": alone, "selected": selected}).values()
    assert selected.result.summary["confusion"] == alone.result.summary["confusion"]
    name = "One night of 1M lines, among 365 partitions"
    record("others", Figure(name, ours.seconds, peer=Timing("that night alone", peer.seconds)))


def test_a_long_history(store, scratch, race, record):
    """The job is tiny, is scored anew in each round, and has a gate that follows the last seven entries."""
    (table := scratch / "table.csv").write_text("area,x,y\nnorth,5,3\n")
    job = {"truth": table, "release": table, "map": "area", "gate": "score>=median(7)", "out": scratch / "out"}

    def batch(history, date="2050-01-01"):
        return fs.score_batch(
            {"job": [job]}, history=scratch / history, junit=scratch / "junit.xml", date=date, force=True
        )

    batch("long", "2000-01-01")
    (first,) = (scratch / "long").glob("*.json")
    entry, (prefix, _, run, _) = json.loads(first.read_text()), first.stem.split("-", 3)
    for number in range(2, store.scale.size(10_000) + 5):
        date = str(dt.date(2000, 1, 1) + dt.timedelta(number))
        first.with_name(f"{prefix}-{number:06}-{run}-{date}.json").write_text(
            json.dumps(entry | {"date": date, "sequence": number})
        )
    short, long = race({"none": partial(batch, "none"), "long": partial(batch, "long")}).values()
    assert long.answer.jobs[0].summary["gates"][0]["limit"] == 1
    record("others", Figure("What a history of 10,000 entries adds to a job", max(long.seconds - short.seconds, 0)))


def test_report(store, scratch, record):
    """The page is built once from a finished result folder, and saved."""
    job, page = Job(store[core.ten_times_wide], scratch), scratch / "report.html"
    job()
    building = lap(partial(fs.build_report, job.out, page))
    record(
        "others",
        Figure("The report on 10M × 174", building.seconds),
        Figure("The report on 10M × 174: size", page.stat().st_size / 1e6, "MB"),
    )
