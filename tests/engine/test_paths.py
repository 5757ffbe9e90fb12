"""Each way from lines to cells gives the oracle's result, for any type of key, in memory and spilled."""

import datetime as dt
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscore as fs
from fastscore.engine import driver, sink
from fastscore.engine.cells import reading
from fastscore.engine.cells.listing import CELLS
from fastscore.engine.consumers import tiles
from fastscore.runtime import exchange, workspace
from tests import oracle
from tests.helpers import assert_same_figures, assert_same_table, keyed
from tests.strategies import seeds
from tests.tables.support import assert_says, refusal, shuffled


class Shape(NamedTuple):
    areas: int
    months: int
    categories: int
    filled: float
    lines_per_cell: int  # 0 for records.
    path: str


SHAPES = {
    "full": Shape(34, 1, 3, 0.9, 1, "tile"),
    "full, over time": Shape(8, 3, 4, 0.9, 1, "tile"),
    "sparse": Shape(12, 3, 24, 0.08, 1, "row lines"),
    "many cells a row": Shape(5, 2, 19, 1.0, 1, "tile"),
    "many cells a row, of far more": Shape(9, 5, 85, 0.22, 1, "row lists"),
    "records": Shape(34, 1, 4, 0.5, 0, "row lists"),
    "repeats": Shape(6, 2, 5, 0.7, 3, "row lists"),
    "long tail": Shape(2, 3, 60, 0.3, 1, "category lines"),
    "long tail with repeats": Shape(2, 2, 60, 0.3, 2, "category lists"),
}
# Each makes the two parts of a key from its number.
SPELLINGS = {
    "small": lambda n: (n % 2, n // 2),
    "too wide for a word": lambda n: ((-1) ** n * 2**62, n // 2 * 3**33 - 2**61),
    "text": lambda n: (["en.wikipedia", "é"][n % 2], f"{'a title of some length ' * (n % 3)}x{n // 2}"),
    "dates and blanks": lambda n: (dt.date(1969, 12, 31) + dt.timedelta(n % 2), f"p{n // 2}" if n > 1 else None),
}
OPTIONS = {"map_keys": ["state", "area"], "category": ["project", "page"]}
TABLE_KEYS = {
    "rows": lambda line: ((line["state"], line["area"]), line.get("month")),
    "by_map": lambda line: (line["state"], line["area"]),
    "by_category": lambda line: (line["project"], line["page"]),
    "by_category_time": lambda line: ((line["project"], line["page"]), line["month"]),
    "category_series": lambda line: ((line["project"], line["page"]), line["window"]),
}


def draw_table(shape, spell_area, spell_category, rng, is_release):
    unusual = [0, 40_000, 2**25 + 1] + [2.5, None, *[-3] * is_release] * (rng.random() < 0.5)

    def count():
        is_unusual = shape.lines_per_cell and rng.random() < 0.1
        return unusual[rng.integers(len(unusual))] if is_unusual else int(rng.integers(1, 9))

    table = {}
    for area, month in np.ndindex(shape.areas, shape.months):
        kinds = np.flatnonzero(rng.random(shape.categories) < shape.filled).tolist() or [0]
        if not area or shape.filled == 1 or rng.random() < 0.95:
            key = spell_area(area), month if shape.months > 1 else None
            table[key] = {spell_category(kind): count() for kind in kinds}
    return table


def as_lines(table, shape, seed):
    def counts(count):
        if not shape.lines_per_cell:
            return [1] * count
        ones = shape.lines_per_cell - 1 if count and count > 0 else 0
        return [1] * min(ones, int(count or 0)) + [count and count - min(ones, int(count)) * (count > 0)]

    lines = [
        (*area, month, *kind, own)
        for (area, month), cells in table.items()
        for kind, count in cells.items()
        for own in counts(count)
    ]
    names = ["state", "area", "month", "project", "page", "count"]
    frame = pl.DataFrame(lines, names, orient="row", infer_schema_length=None)
    return shuffled(frame.drop(["month"] * (shape.months == 1) + ["count"] * (not shape.lines_per_cell)), seed)


def options_for(shape):
    return OPTIONS | {"time_keys": ["month"] * (shape.months > 1), "sum_duplicates": shape.lines_per_cell > 1}


def watch(patch, is_cramped):
    """Count the paths taken. A cramped run spills everything, in tiny runs, partitions and parts."""
    seen, add, tile, write = Counter(), exchange.Exchange.add, driver.score_as_tile, workspace.Workspace._write
    read = reading.CellReader.read

    def reading_of(reader, pool):
        def look(cells):
            seen[f"{reader.encoder.major} {'lists' if CELLS in cells.columns else 'lines'}"] += 1

        read(reader, pool, look)

    def tiling(*arguments):
        seen["tile"] += (is_tile := tile(*arguments))
        return is_tile

    def spilling(*arguments):
        seen["spill"] += 1
        return write(*arguments)

    def in_halves(self, frame, side=0):
        for half in frame.iter_slices(frame.height // 2 + 1):
            add(self, half, side)

    patch.setattr(reading.CellReader, "read", reading_of)
    patch.setattr(driver, "score_as_tile", tiling)
    patch.setattr(tiles, "LEAST_ROWS", 1)
    if is_cramped:
        patch.setattr(workspace.Workspace, "_write", spilling)
        patch.setattr(workspace.MemoryBudget, "claim", lambda *_: False)
        patch.setattr(exchange.Exchange, "add", in_halves)
        patch.setattr(exchange, "RUN_BYTES", 1)
        patch.setattr(reading, "PARTITION_BYTES", {"row": 4000, "category": 4000})
        patch.setattr("fastscore.engine.cells.pairing.BYTES_PER_CELL", 10**7)
        patch.setattr(sink, "LEAST_PART_BYTES", 1000)
    return seen


spellings = st.sampled_from(list(SPELLINGS.values()))


@pytest.mark.parametrize("is_cramped", [False, True], ids=["in memory", "spilled"])
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@settings(max_examples=settings().max_examples // 3)
@given(seed=seeds, spell_area=spellings, spell_category=spellings, has_extras=st.booleans())
def test_every_table(shape, is_cramped, seed, spell_area, spell_category, has_extras):
    rng = np.random.default_rng(seed)
    tables = [draw_table(shape, spell_area, spell_category, rng, is_release) for is_release in (False, True)]
    extras = {"errors": True, "trend_window": 2 if shape.months > 1 else None} if has_extras else {}
    with pytest.MonkeyPatch.context() as patch:
        seen = watch(patch, is_cramped)
        result = fs.score(*(as_lines(own, shape, seed) for own in tables), **options_for(shape), **extras)
    assert seen[shape.path]
    assert bool(seen["spill"]) == is_cramped

    summary, want = oracle.summary(*tables, **extras), oracle.tables(*tables, **extras)
    if has_extras:
        median = summary["errors"].pop("median_relative_error")
        assert result.summary["errors"]["median_relative_error"] == pytest.approx(median, rel=0.01)
    assert_same_figures(result.summary, summary)
    for name in TABLE_KEYS.keys() & want.keys():
        lines = getattr(result, name).collect().to_dicts()
        assert len(lines) == len(want[name])
        assert_same_table({TABLE_KEYS[name](line): line for line in lines}, want[name])


@pytest.mark.parametrize("is_cramped", [False, True], ids=["in memory", "spilled"])
@pytest.mark.parametrize("name", ["full", "many cells a row", "records", "long tail"])
@settings(max_examples=settings().max_examples // 5)
@given(seed=seeds, spell=spellings, shares_truth=st.booleans())
def test_groups(name, is_cramped, seed, spell, shares_truth):
    shape, rng = SHAPES[name], np.random.default_rng(seed)
    truths, releases = ({run: draw_table(shape, spell, spell, rng, side) for run in "ab"} for side in (False, True))
    frames = [
        pl.concat(
            (as_lines(table, shape, seed).with_columns(run=pl.lit(run)) for run, table in side.items()),
            how="vertical_relaxed",
        )
        for side in (truths, releases)
    ]
    if shares_truth:
        truths, frames[0] = truths["a"], as_lines(truths["a"], shape, seed)
    with pytest.MonkeyPatch.context() as patch:
        watch(patch, is_cramped)
        patch.setattr("fastscore.engine.cells.pairing.LEAST_AT_ONCE", 1 if is_cramped else 10**6)
        result = fs.score(*frames, **options_for(shape), by="run")
    assert_same_figures(result.summary, oracle.grouped_summary(truths, releases, by="run"))
    assert len(keyed(result.by_category, "run", "project", "page")) == 2 * result.summary["categories"]


@pytest.mark.parametrize("name", ["full", "sparse", "many cells a row", "long tail"])
@pytest.mark.parametrize("fault", ["repeated", "negative", "infinite"])
def test_bad_lines_are_placed(name, fault, monkeypatch):
    shape, spell = SHAPES[name], SPELLINGS["text"]
    release = as_lines(draw_table(shape, spell, spell, np.random.default_rng(1), False), shape, 0)
    release = release.with_columns(pl.col("count").cast(pl.Float64).fill_null(0))
    last = release.tail(1).with_columns(count={"repeated": 0.0, "negative": -1.0, "infinite": np.inf}[fault])
    truth = pl.concat([release if fault == "repeated" else release.head(-1), last])
    watch(monkeypatch, is_cramped=False)
    assert_says(refusal(truth, release, **options_for(shape)), fault, f"the truth, row {truth.height}")
