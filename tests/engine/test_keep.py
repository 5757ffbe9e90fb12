"""--keep chooses the tables, and changes nothing else."""

import os

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.results.parts import PartStore
from tests.helpers import KEY_FLAGS, KEYS, assert_same_figures, noisy_pair, wide, write_pair
from tests.tables.support import assert_says, refusal

TABLES = [wide(side) for side in noisy_pair()]
OPTIONS = KEYS | {"errors": True, "trend_window": 3, "gate": ["by_time.score>0.99", "by_category.fp<=0"]}


@pytest.mark.parametrize("keep", ["none", "rows,by_map", ["category_series"], "by_size"])
def test_the_summary_and_the_kept_tables_are_the_same(tmp_path, keep):
    whole = fs.score(*TABLES, **OPTIONS)
    kept = keep.split(",") if isinstance(keep, str) else keep
    for _ in range(2):
        fs.score(*TABLES, **OPTIONS, keep=keep, out=tmp_path / "out", overwrite=True)
    result = fs.load(tmp_path / "out")
    assert_same_figures(result.summary, whole.summary, 1e-12)
    assert result.tables == sorted(set(kept) - {"none"})
    assert sorted(os.listdir(result.path)) == ["_parts.json", *result.tables, "summary.json"]
    for name in whole.tables:
        if name in kept:
            assert_frame_equal(getattr(result, name), getattr(whole, name), check_row_order=False)
        else:
            with pytest.raises(fs.InputError, match=f"no {name} table: keep= left it out"):
                getattr(result, name)


def test_a_misspelt_table_is_refused():
    assert_says(refusal(*TABLES, keep="rows,by_mpa"), "--keep", "by_map")


def test_the_command_without_out_writes_only_what_gates_read(cli, tmp_path, monkeypatch):
    written = set()
    write = PartStore.write

    def watched(part_store, table, frame):
        written.add(table)
        return write(part_store, table, frame)

    monkeypatch.setattr(PartStore, "write", watched)
    paths = write_pair(tmp_path, *noisy_pair())
    assert cli("score", *paths, *KEY_FLAGS, "--gate", "score>=0").returncode == 0
    assert written == set()
    assert cli("score", *paths, *KEY_FLAGS, "--gate", "by_map.score>1").returncode == 1
    assert written == {"by_map"}


def test_diff_uses_what_there_is():
    a, b = fs.score(*TABLES, **KEYS), fs.score(TABLES[0], TABLES[0], **KEYS, keep="by_map")
    changes = fs.diff(a, b)
    assert changes["by_map"] == fs.diff(a, fs.score(TABLES[0], TABLES[0], **KEYS))["by_map"]
    assert changes["by_time"] is changes["by_category"] is None
    assert_says("\n".join(changes["warnings"]), "by_time is not compared", "--keep left it out of B")


def test_a_batch_runs_again_when_other_tables_are_wanted(cli, tmp_path):
    write_pair(tmp_path, *noisy_pair())
    job = '[[jobs]]\nname = "a"\ntruth = "truth.csv"\nrelease = "release.csv"\nmap_keys = "area"\ntime_keys = "month"\n'
    for keep in ("by_map", "rows"):
        (tmp_path / "jobs.toml").write_text(f'{job}keep = "{keep}"\n')
        assert cli("batch", tmp_path / "jobs.toml").returncode == 0
        assert fs.load(tmp_path / "jobs-results" / "a").tables == [keep]


def test_the_small_batches_of_a_stage_share_a_part(tmp_path):
    truth = pl.DataFrame({"area": range(20_000), "a": 1, "b": 2})
    result = fs.score(truth, truth, map_keys="area", memory="1MB", out=tmp_path / "out")
    assert [len(os.listdir(f"{result.path}/{table}")) for table in ("rows", "by_map")] == [1, 1]


def test_key_types_settle_in_tables_that_are_written_early():
    truth = pl.DataFrame({"area": [*map(str, range(20_000)), "007"], "a": 1, "b": 2})
    result = fs.score(truth, truth, map_keys="area", memory="1MB")
    for table in (result.rows, result.by_map):
        assert table.collect()["area"].sort().equals(truth["area"].sort())
