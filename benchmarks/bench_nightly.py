"""What a nightly job adds to scoring."""

import datetime as dt
import json
from functools import partial

import fastscore as fs
from benchmarks.harness.race import Job
from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads import microdata, real
from benchmarks.workloads.store import Pair

SECTION = Section(
    7,
    "Every night",
    "One night has 1M lines of page views, in a truth with 365 partitions. The history's job is tiny, is scored "
    "anew in\n"
    "each round, and has a gate that follows the last seven entries.",
)
NIGHT = "2023-07-01"


def test_one_night_of_a_year(store, scratch, race, record):
    year = store[microdata.year_of_views]
    alone = Job(Pair(year.truth / f"date={NIGHT}", year.release, year.options), scratch / "alone")
    outcome = race(Job(year, scratch, where=f"date={NIGHT}"), {"that night alone": alone})
    assert outcome.answer.summary["confusion"] == outcome.peer_answers["that night alone"].summary["confusion"]
    record(Figure("One night of a year", outcome.seconds, peer=outcome.fastest(), target=at_most(1.25)))


def test_a_long_history(store, scratch, race, record):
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
    outcome = race(partial(batch, "long"), {"none": partial(batch, "none")})
    assert outcome.answer.jobs[0].summary["gates"][0]["limit"] == 1
    record(
        Figure(
            "What 10,000 entries add to a job", max(outcome.seconds - outcome.fastest().seconds, 0), target=at_most(0.2)
        )
    )


def test_error_measures_of_a_long_tail(store, scratch, race, record):
    pair = store[real.views]
    outcome = race(Job(pair, scratch, errors=True, drop_top=1000), {"without them": Job(pair, scratch / "plain")})
    assert 0 < outcome.answer.summary["errors"]["overlap"] < 1
    record(Figure("Page views with `--errors`", outcome.seconds, peer=outcome.fastest(), target=at_most(1.5)))
