"""The other forms that tables come in, and other options, must make no cliff."""

import pytest

from benchmarks.harness.job import Job
from benchmarks.report.figures import Figure, Timing, at_most
from benchmarks.workloads import core, real, variants

CLIFF = 5


def form(name, plain, changed, *, is_slow=True):
    return pytest.param(name, plain, changed, id=changed.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize(
    ("name", "plain", "changed"),
    [
        form("census, shuffled, with text categories", real.census, real.census_shuffled, is_slow=False),
        form("census, as CSV", real.census, real.census_csv, is_slow=False),
        form("wide, with text keys", core.wide, variants.text_keys, is_slow=False),
        form("wide, both sides shuffled", core.wide, variants.shuffled, is_slow=False),
        form("wide, Int64 counts", core.wide, variants.int64),
        form("wide, Float64 counts", core.wide, variants.float64),
        form("wide, 250 files a side", core.wide, variants.small_files),
        form("wide, row groups of 2,000", core.wide, variants.small_row_groups),
        form("wide, one row group", core.wide, variants.one_row_group),
        form("wide, as CSV", core.wide, variants.csv),
        form("wide, sorted by time first", core.wide, variants.time_major),
        form("wide, orders that differ in the last 1%", core.wide, variants.late_mismatch),
    ],
)
def test_form(request, store, scratch, race, record, name, plain, changed):
    jobs = {"plain": Job(store[plain], scratch / "plain"), "changed": Job(store[changed], scratch / "changed")}
    laps = race(jobs)
    assert jobs["changed"].result.score == pytest.approx(jobs["plain"].result.score, rel=1e-9)
    target = None if request.node.get_closest_marker("slow") else at_most(CLIFF)
    record("forms", Figure(name, laps["changed"].seconds, peer=Timing("plain", laps["plain"].seconds), target=target))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "changed", "options"),
    [
        pytest.param("wide, noise of scale 50", variants.heavy_noise, {}, id="heavy_noise"),
        pytest.param("wide, threshold 0", core.wide, {"threshold": 0}, id="threshold_0"),
    ],
)
def test_more_cells_kept(store, scratch, race, record, name, changed, options):
    plain, job = Job(store[core.wide], scratch / "plain"), Job(store[changed], scratch / "changed", **options)
    before, after = race({"plain": plain, "changed": job}).values()
    assert job.result.summary["rows"] == plain.result.summary["rows"]
    record("forms", Figure(name, after.seconds, peer=Timing("plain", before.seconds)))


@pytest.mark.slow
@pytest.mark.parametrize("workload", [core.wide, core.narrow, core.long, real.views], ids=lambda one: one.name)
def test_errors(store, scratch, race, record, workload):
    plain = Job(store[workload], scratch)
    job = plain.varied("errors", errors=True, **({"drop_top": 1000} if workload is real.views else {}))
    before, after = race({"plain": plain, "errors": job}).values()
    assert 0 < job.result.summary["errors"]["overlap"] < 1
    record("forms", Figure(f"{workload.name}, with `--errors`", after.seconds, peer=Timing("plain", before.seconds)))
