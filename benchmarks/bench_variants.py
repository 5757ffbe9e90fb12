"""The forms that real tables come in must make no cliff."""

import pytest

import fastscore as fs
from benchmarks.harness.race import Job
from benchmarks.peers.decoding import ways_to_decode
from benchmarks.report.figures import Figure, Section, at_most
from benchmarks.workloads import core, variants

SECTION = Section(
    30,
    "Other types, files and orders",
    "The wide tables with one thing changed, against decoding those same files. A cliff is taken to be more than\n"
    "twice the 1.6× that the plain wide tables are allowed. Shuffled tables are copied twice, to partition and to\n"
    "join them. Sorted by time first, every row is a map segment's partial sum of its own.",
)

SAME_SCORE = {
    "int64": ("Int64 counts", variants.int64, {}),
    "float64": ("Float64 counts", variants.float64, {}),
    "text_keys": ("Text keys", variants.text_keys, {}),
    "small_files": ("250 files a side", variants.small_files, {}),
    "small_row_groups": ("Row groups of 2,000", variants.small_row_groups, {}),
    "one_row_group": ("One row group", variants.one_row_group, {}),
    "csv": ("CSV", variants.csv, {}),
    "time_major": ("Sorted by time first", variants.time_major, {}),
    "late_mismatch": ("Orders differ in the last 1%", variants.late_mismatch, {}),
    "shuffled": ("Both sides shuffled", variants.shuffled, {}),
}
CASES = SAME_SCORE | {
    "heavy_noise": ("Noise of scale 50", variants.heavy_noise, {}),
    "threshold_0": ("Threshold 0", core.wide, {"threshold": 0}),
}


@pytest.fixture(scope="module")
def plain_score(store):
    pair = store[core.wide]
    return fs.score(pair.truth, pair.release, **pair.options).score


@pytest.mark.parametrize("case", CASES)
def test_variant(store, scratch, race, record, plain_score, case):
    name, workload, options = CASES[case]
    pair = store[workload]
    outcome = race(Job(pair, scratch, **options), ways_to_decode(pair))
    assert set(outcome.peer_answers.values()) == {2 * outcome.answer.summary["rows"]}
    if case in SAME_SCORE:
        assert outcome.answer.score == pytest.approx(plain_score, rel=1e-9)
    record(Figure(name, outcome.seconds, peer=outcome.fastest(prefix="decoding by "), target=at_most(3.2)))
