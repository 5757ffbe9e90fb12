"""Order, batch size, threads and file format change no result."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from tests.helpers import KEYS, assert_same_figures, figures

AREAS, MONTHS, KINDS = 500, 13, 12  # several batches in 1MB, cut in the middle of a series
OPTIONS = KEYS | {"trend_window": 5}
TABLES = ["rows", "by_map", "by_time", "by_category", "by_category_time", "map_series", "category_series"]


def shuffled(frame, seed):
    return frame.sample(fraction=1, shuffle=True, seed=seed)


ORDERS = {
    "as made": lambda truth, release: (truth, release),
    "both by time": lambda truth, release: (truth.sort("month", "area"), release.sort("month", "area")),
    "both shuffled alike": lambda truth, release: (shuffled(truth, 1), shuffled(release, 1)),
    "each shuffled": lambda truth, release: (shuffled(truth, 1), shuffled(release, 2)),
    "release backwards": lambda truth, release: (truth, release.reverse()),
    "in step until late": lambda truth, release: (truth, pl.concat([release.head(-50), release.tail(50).reverse()])),
    "columns backwards": lambda truth, release: (truth, release.select(release.columns[::-1])),
}


@pytest.fixture(scope="module", params=["same keys", "rows on one side, fractions"])
def job(request):
    rng = np.random.default_rng(0)
    keys = pl.DataFrame({"area": np.arange(AREAS).repeat(MONTHS), "month": np.tile(np.arange(MONTHS), AREAS)})
    counts = rng.poisson(rng.lognormal(3, 1, (len(keys), 1)) / np.arange(1, KINDS + 1))
    noisy = counts + rng.laplace(0, 2, counts.shape)
    if request.param == "same keys":
        truth, release = keys.hstack(pl.DataFrame(counts)), keys.hstack(pl.DataFrame(noisy.round().astype(int)))
    else:
        truth, release = (
            keys.hstack(pl.DataFrame(side)).filter(rng.random(len(keys)) < 0.97) for side in (counts, noisy)
        )
    return truth, release, fs.score(truth, release, **OPTIONS, threads=1)


def assert_same_result(got, want):
    assert_same_figures(got.summary, figures(want.summary), 1e-9)
    for name in TABLES:
        left, right = (getattr(result, name).collect() for result in (got, want))
        keys = [key for key in ("area", "category", "month", "window") if key in right.columns]
        assert_frame_equal(left.sort(keys), right.sort(keys), rel_tol=1e-9, abs_tol=1e-7 if name == "rows" else 1e-9)


@pytest.mark.parametrize("memory", ["1MB", "1GB"])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.slow
def test_order_and_batch_size(job, order, memory):
    truth, release, want = job
    assert_same_result(fs.score(*ORDERS[order](truth, release), **OPTIONS, memory=memory), want)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_threads(job, threads):
    truth, release, want = job
    assert_same_result(fs.score(truth, release, **OPTIONS, memory="2MB", threads=threads), want)


@pytest.mark.parametrize("memory", ["1MB", "1GB"])
@pytest.mark.parametrize("release_file", ["release.parquet", "release.csv"])
@pytest.mark.slow
def test_files_whose_batches_do_not_line_up(job, release_file, memory, tmp_path):
    truth, release, want = job
    truth.write_parquet(tmp_path / "truth.parquet", row_group_size=1000)
    release.write_parquet(tmp_path / "release.parquet", row_group_size=777)
    release.write_csv(tmp_path / "release.csv")
    assert_same_result(fs.score(tmp_path / "truth.parquet", tmp_path / release_file, **OPTIONS, memory=memory), want)


@pytest.mark.parametrize("sides", [(True, False), (False, True), (True, True)], ids=["truth", "release", "both"])
def test_a_key_repeated_many_batches_later_is_found(job, sides):
    frames = (pl.concat([frame, frame.head(1)]) if repeat else frame for frame, repeat in zip(job, sides, strict=False))
    with pytest.raises(fs.InputError, match="sum_duplicates=True"):
        fs.score(*frames, **KEYS, memory="1MB")


@pytest.mark.slow
def test_a_row_split_across_batches_is_summed(job):
    truth, release, want = job
    kinds = truth.columns[2:]
    halves = pl.concat(truth.with_columns((pl.col(kinds) + odd) // 2) for odd in (0, 1))
    assert_same_result(fs.score(halves, release, **OPTIONS, memory="1MB", sum_duplicates=True), want)


def test_large_chunks_are_scored_in_place_to_the_same_figures():
    counts = np.random.default_rng(0).poisson(4, (2, 3, 100_000))
    keys = {"area": np.arange(100_000) // 12, "month": np.arange(100_000) % 12}
    whole = [pl.DataFrame(keys | dict(zip("abc", side, strict=True))) for side in counts]
    cut = [pl.concat([table[:row], table[row:]]) for table, row in zip(whole, (30_001, 60_007), strict=True)]
    got, want = (figures(fs.score(*tables, **KEYS, errors=True).summary) for tables in (cut, whole))
    assert_same_figures(got, want, 1e-9)


@pytest.mark.parametrize("area", [pl.Int32, pl.Int64, pl.Date, pl.String])
@pytest.mark.parametrize("restart", [0, 2999])
def test_a_repeat_in_a_later_batch_is_found(area, restart):
    first = pl.DataFrame({"area": range(3000), "a": 1}).with_columns(pl.col("area").cast(area))
    table = pl.concat([first, first[restart : restart + 1]])
    with pytest.raises(fs.InputError, match="sum_duplicates=True"):
        fs.score(table, table, map_keys="area", memory="1MB")
    assert fs.score(first.reverse(), first.reverse(), map_keys="area", memory="1MB").summary["rows"] == 3000
