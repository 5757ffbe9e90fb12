"""Tables larger than --memory."""

import os
import stat
import tempfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LAYOUTS, LONG, assert_same, grid, refusal, shuffled


def skewed(seed):
    return pl.concat([grid(1, 6000, seed), grid(200, 3, seed).filter(pl.col("area") > 0)]).with_columns(last=1)


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_one_map_segment_holds_most_rows(layout):
    truth, release = skewed(0), skewed(1)
    tables = (shuffled(LAYOUTS[layout](table), seed) for seed, table in enumerate([truth, release]))
    result = fs.score(*tables, **KEYS if layout == "wide" else LONG, memory="1MB", trend_window=2500)
    expected = fs.score(truth, release, **KEYS, trend_window=2500)
    assert_same(result, expected)
    assert_frame_equal(result.by_map.collect(), expected.by_map.collect(), check_row_order=False, check_dtypes=False)


def test_order_that_breaks_only_at_the_end():
    truth, release = grid(2000, 5, 0), grid(2000, 5, 1)
    late = pl.concat([release.head(-50), shuffled(release.tail(50))])
    assert_same(fs.score(truth, late, **KEYS, memory="1MB"), fs.score(truth, release, **KEYS))


@pytest.mark.parametrize("fails", [False, True])
def test_spill_files_are_private_and_removed(tmp_path, monkeypatch, fails):
    made, make = [], tempfile.TemporaryFile

    def watched(*arguments, **options):
        file = make(*arguments, **options)
        if "prefix" in options:  # Numba makes one without, to try a cold cache.
            made.append((file, options["dir"], stat.S_IMODE(os.fstat(file.fileno()).st_mode)))
        return file

    monkeypatch.setattr(tempfile, "TemporaryFile", watched)
    (spill := tmp_path / "spill").mkdir()
    truth, release = grid(4000, 5, 0), shuffled(grid(4000, 5, 1))
    options = {"memory": "1MB", "tmp": spill, "out": tmp_path / "out"}
    if fails:
        refusal(truth, pl.concat([release, release.head(1)]), **options)
    else:
        fs.score(truth, release, **KEYS, **options)
    assert {(file.closed, folder, mode) for file, folder, mode in made} == {(True, str(spill), 0o600)}
    assert list(spill.iterdir()) == []
