"""An exchange hands out every row once, with all those of a key in one partition."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fastscore.core.settings import Resources
from fastscore.runtime.exchange import Exchange, Keys, Sizes
from fastscore.runtime.factorizing import row_buckets
from fastscore.runtime.pool import Pool, next_share
from fastscore.runtime.workspace import MemoryBudget, Workspace

ROWS = 3000


def pieces(key_type, rng):
    """Yield frames whose lines take one word, or several, or cannot be packed."""
    for highest, has_null in [(9, False), (2**62, False), (9, True), (1000, False)]:
        keys = pl.Series(rng.integers(-500, 500, ROWS)).cast(key_type)
        counts = pl.Series(rng.integers(-highest, highest, ROWS))
        frame = pl.DataFrame({"key": keys, "count": counts.scatter(0, None) if has_null else counts})
        frame = frame.with_columns(share=pl.Series(rng.normal(size=ROWS)))
        yield pl.concat([frame.slice(0, 777), frame.slice(777)], rechunk=False)


@pytest.mark.parametrize("key_type", [pl.Int32, pl.Int64, pl.Float64, pl.Date, pl.String])
@pytest.mark.parametrize("budget", [0, 10**9])
@pytest.mark.parametrize("most_bytes", [1500, 40_000])
def test_each_key_is_whole_in_one_partition(key_type, budget, most_bytes):
    rng = np.random.default_rng(0)
    given = [list(pieces(key_type, rng)) for _ in range(2)]
    with Workspace(Resources()) as workspace, Pool(2) as pool:
        exchange = Exchange(workspace, MemoryBudget(budget), Keys(["key"], ["key"]), Sizes(10**9, most_bytes))
        for side, frames in enumerate(given):
            for frame in frames:
                exchange.add(frame, side)
        partitions = [read() for read in exchange.partitions(pool)]
        assert bool(workspace.spilled_bytes) == (budget == 0)
    for side, frames in enumerate(given):
        handed_out = [partition[side] for partition in partitions if partition[side] is not None]
        assert_frame_equal(pl.concat(handed_out), pl.concat(frames), check_row_order=False, check_exact=True)
    keys = [pl.concat(frame for frame in partition if frame is not None)["key"] for partition in partitions]
    assert len(partitions) > 10
    assert sum(map(pl.Series.n_unique, keys)) == pl.concat(keys).n_unique()


@pytest.mark.parametrize("step", [1, 256, 10**6, 2**32, 2**40, 0.5])
def test_regular_keys_fill_the_buckets_evenly_and_part_again_on_the_next_level(step):
    keys = pl.DataFrame({"key": np.arange(2**19) * step})
    buckets = row_buckets(keys, seed=1000)
    assert np.bincount(buckets, minlength=256) == pytest.approx(np.full(256, 2**11), rel=0.2)
    assert np.bincount(row_buckets(keys.filter(buckets == 7), seed=1001)).max() < 30


@pytest.mark.parametrize("threads", [1, 2, 64])
def test_shares_use_up_the_work_and_shrink_only_for_several_threads(threads):
    left, shares = 10_050, []
    while left:
        shares.append(next_share(left, usual=1000, least=100, threads=threads))
        left -= shares[-1]
    assert max(shares) <= 1000
    assert min(shares) >= 50
    assert (shares.count(1000) == 10) == (threads == 1)


@pytest.mark.parametrize(("memory", "threads"), [("1MB", 2), ("500MB", 3), ("64GB", 32)])
def test_tight_memory_takes_fewer_threads(memory, threads):
    assert Resources(memory=memory, threads=32).threads == threads
