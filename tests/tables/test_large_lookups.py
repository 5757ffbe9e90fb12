"""A lookup that does not fit in memory gives what a small one does."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from fastscore.core.settings import Resources
from fastscore.engine.cluster.in_process import InProcess
from fastscore.runtime.exchange import Sizes
from fastscore.tables.deriving import keyed_lines, lookups, mapped
from tests.tables.support import assert_says, warned

LINES = 36_000
NUMBERS = np.random.default_rng(0).permutation(LINES)
CROSSWALK = pl.DataFrame({"number": NUMBERS}).select(
    block=pl.format("Block number {}", "number"), place=pl.format("Place {}", pl.col("number") % 7)
)
TRUTH = pl.DataFrame({"block": CROSSWALK["block"][::3], "kind": "a", "count": NUMBERS[::3] % 11 + 1})


@pytest.fixture
def mapped_frames(monkeypatch):
    """Make some thousands of lines too many for memory, and list the frames that go to disk."""
    monkeypatch.setattr(lookups, "LEAST_MEMORY", 1_000_000)
    monkeypatch.setattr(lookups, "SEARCH_BYTES", 1_000_000)
    monkeypatch.setattr(keyed_lines, "FEW_LINES", 10)
    monkeypatch.setattr(keyed_lines, "PARTITION_SIZES", Sizes(1_000_000, 2_000_000))
    frames, to_disk = [], mapped._mapped

    def spy(*arguments):
        on_disk = to_disk(*arguments)
        frames.extend(on_disk)
        return on_disk

    monkeypatch.setattr(mapped, "_mapped", spy)
    return frames


def tabulated(lookup, truth=TRUTH, **options):
    return fs.tabulate(truth, truth, level="place", lookup=lookup, memory="1MB", **options)


def totals_by_place(lookup):
    return dict(TRUTH.join(lookup.unique(), on="block").group_by("place").agg(pl.sum("count")).rows())


def test_each_command_finds_the_values(mapped_frames):
    lookup = pl.concat([CROSSWALK[100:], CROSSWALK[2000:3000]])  # It lacks some keys, and repeats others.
    want = totals_by_place(lookup)
    result = tabulated(lookup)
    assert dict(result.by_area.filter(level="place").select("area", "truth_total").collect().rows()) == want
    assert result.summary["unmatched"]["truth"]["place"] == TRUTH["count"].sum() - sum(want.values())
    assert sum(frame.height for frame in mapped_frames) > LINES

    options = {"lookup": lookup, "memory": "1MB"}
    scored = fs.score(TRUTH, TRUTH, map_keys="place", category="kind", sum_duplicates=True, **options)
    assert dict(scored.by_map.select("place", "truth_total").collect().rows()) == want
    release = TRUTH.with_columns(block=pl.lit(lookup["block"][0]))
    compared = fs.marginals(TRUTH[34:], release, columns="place", **options)
    want_share = totals_by_place(CROSSWALK[100:])[lookup["place"][0]] / sum(want.values())
    assert compared.by_marginal.collect()["tvd"].to_list() == pytest.approx([1 - want_share])


@pytest.mark.usefixtures("mapped_frames")
def test_tasks_of_a_cluster_get_a_copy(tmp_path):
    path = tmp_path / "truth.parquet"
    TRUTH.write_parquet(path, row_group_size=4000)
    result = tabulated(CROSSWALK, path, engine=InProcess(slots=2), out=tmp_path / "out")
    got = result.by_area.filter(level="place").select("area", "truth_total").collect()
    assert dict(got.rows()) == totals_by_place(CROSSWALK)


@pytest.mark.usefixtures("mapped_frames")
def test_faults_are_found_between_lines_that_are_far_apart():
    disputed = CROSSWALK.vstack(CROSSWALK[:1].with_columns(place=pl.lit("Elm")))
    with pytest.raises(fs.InputError, match="repeated with different values of 'place'"):
        tabulated(disputed)
    respelt = CROSSWALK.vstack(pl.DataFrame({"block": ["Elsewhere"], "place": ["PLACE 3"]}))
    assert_says(warned(tabulated(respelt)), "'PLACE 3'", "'Place 3'")
    shouted = TRUTH.vstack(TRUTH[-1:].with_columns(pl.col("block").str.to_uppercase()))
    assert_says(warned(tabulated(CROSSWALK, shouted)), "Upper and lower case")


def test_keys_whose_hashes_collide_stay_apart(monkeypatch, mapped_frames):
    monkeypatch.setattr(keyed_lines, "row_hashes", lambda keys: np.zeros(keys.height, np.uint64))
    got = tabulated(CROSSWALK).by_area.filter(level="place").select("area", "truth_total").collect()
    assert dict(got.rows()) == totals_by_place(CROSSWALK)
    assert mapped_frames


def test_frames_come_back_from_disk_as_they_were(tmp_path):
    frame = CROSSWALK.with_columns(
        pl.col("place").cast(pl.Categorical), day=pl.date(2020, 1, 1), share=NUMBERS / 7, blank=None
    )
    kept = mapped.kept_frames(frame.iter_slices(1000), Resources(memory=1_000_000, tmp=str(tmp_path)))
    assert pl.concat(kept).equals(frame)
    assert pl.concat(kept).schema == frame.schema
    assert not list(tmp_path.iterdir())
