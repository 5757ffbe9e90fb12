"""A truth that is prepared once gives each release the figures and the tables that `score` gives it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.core.settings import Metric, Settings
from fastscore.engine.cells.encoding import Encoder
from fastscore.engine.in_memory import LongFrameScorer, MatrixScorer
from fastscore.results.parts import MemoryStore
from fastscore.tables.arranging.table import Key
from tests.helpers import assert_same_figures

OPTIONS = {"map_keys": "area", "time_keys": "month", "category": "kind", "count": "n", "errors": True, "drop_top": 5}
KEPT = {"rows": ["area", "month"], "by_map": ["area"], "by_category": ["category"]}  # Each table's keys.
METRICS = [Metric(), Metric(threshold=0.2, bins=4)]
MONTHS = 3
# The areas, the categories, and the share of the cells that a table lists.
SHAPES = {
    "nearly full": (range(40), ["a", "b", "c", "d"], 0.95),
    "sparse": ([f"area {number}" for number in range(30)], range(20), 0.2),
    "long tail": (["north", "south"], [f"page {number}" for number in range(300)], 0.3),
    "fractional categories": (range(9), [1.0, 2.0, 3.0, 3.5], 0.8),
}


def every_cell(areas, kinds):
    cells = [(area, month, kind) for area in areas for month in range(MONTHS) for kind in kinds]
    return pl.DataFrame(cells, ["area", "month", "kind"], orient="row")


def draw(cells, share, seed, least=0):
    rng = np.random.default_rng(seed)
    counts = pl.Series("n", rng.integers(least, 30, cells.height), pl.Float64)
    return cells.hstack([counts]).filter(rng.random(cells.height) < share)


def assert_same_as_score(computed, store, truth, release, metric):
    expected = fs.score(truth, release, **OPTIONS, **asdict(metric))
    unchecked = ("warnings", "warning_codes")
    assert_same_figures(
        computed.summary, {name: value for name, value in expected.summary.items() if name not in unchecked}
    )
    assert {part.table for part in computed.parts} == set(KEPT)
    for table, keys in KEPT.items():
        lines = store.scan(computed.parts, table).sort(keys).collect()
        assert_frame_equal(lines, getattr(expected, table).sort(keys).collect())


@pytest.mark.parametrize(("areas", "kinds", "share"), SHAPES.values(), ids=SHAPES)
def test_long_frames_are_scored_from_any_thread_as_score_does(areas, kinds, share):
    cells = every_cell(areas, kinds)
    without_last_kind = cells.filter(pl.col("kind") != kinds[-1])
    truth = draw(without_last_kind, share, seed=0)
    # A category that only the first release has must not be counted for the second.
    releases = [draw(cells, 1, seed=1, least=-2), draw(without_last_kind, share, seed=2)]
    scorer = LongFrameScorer(truth, Settings.from_options(OPTIONS), KEPT)
    trials = [(release, metric, MemoryStore()) for release, metric in zip(releases, METRICS, strict=True)] * 2
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(lambda trial: scorer.compute(*trial), trials))
    for computed, (release, metric, store) in zip(results, trials, strict=True):
        assert_same_as_score(computed, store, truth, release, metric)


def test_a_long_truth_is_encoded_once(monkeypatch):
    sides_encoded = []
    encode_lines = Encoder.encode_lines

    def watched(encoder, table, *arguments, **options):
        sides_encoded.append(table.name)
        return encode_lines(encoder, table, *arguments, **options)

    monkeypatch.setattr(Encoder, "encode_lines", watched)
    cells = every_cell(range(5), "abc")
    scorer = LongFrameScorer(draw(cells, 0.8, seed=0), Settings.from_options(OPTIONS), kept=())
    for seed in (1, 2):
        assert scorer.compute(draw(cells, 0.8, seed), Metric(), MemoryStore()).parts == []
    assert sides_encoded == ["truth", "release", "release"]


def test_matrices_are_scored_as_score_does():
    kinds = ["a", "b", "c", "d"]
    cells = every_cell(range(12), kinds)
    truth = draw(cells, 1, seed=0)
    names = [
        Key("map", "area", "map0", pl.Int64()),
        Key("time", "month", "time0", pl.Int64()),
        Key("category", "kind", "category0", pl.String()),
    ]
    row_keys = cells.gather_every(len(kinds)).select(map0="area", time0="month")
    matrix = truth["n"].to_numpy().reshape(-1, len(kinds))
    settings = Settings.from_options(OPTIONS)
    scorer = MatrixScorer(row_keys, pl.DataFrame({"category0": kinds}), matrix, names, settings, KEPT)
    for seed, metric in enumerate(METRICS, start=1):
        release, store = draw(cells, 1, seed, least=-2), MemoryStore()
        computed = scorer.compute(release["n"].to_numpy(), metric, store)
        assert_same_as_score(computed, store, truth, release, metric)
