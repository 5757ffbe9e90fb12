"""Each way from lines to cells gives the oracle's result for any type of key, and the same when it spills.

A table's shape and the public options choose the way. The tests only watch, to assert that it was taken.
"""

import datetime as dt
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import fastscore as fs
from fastscore.engine import driver
from fastscore.runtime.workspace import Workspace
from tests import oracle
from tests.helpers import assert_same_figures, assert_same_table, figures, keyed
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
    "full": Shape(70, 1, 3, 0.9, 1, "tile"),
    "full, over time": Shape(24, 3, 4, 0.9, 1, "tile"),
    "sparse": Shape(12, 3, 24, 0.08, 1, "row lines"),
    "many cells a row": Shape(32, 2, 19, 1.0, 1, "tile"),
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


def split_count(count, lines_per_cell):
    """The counts of a cell's lines: ones, and then the rest."""
    if not lines_per_cell:
        return [1] * count
    if count is None or count <= 0:
        return [count]
    ones = min(lines_per_cell - 1, int(count))
    return [1] * ones + [count - ones]


def as_lines(table, shape, seed):
    lines = [
        (*area, month, *kind, part)
        for (area, month), cells in table.items()
        for kind, count in cells.items()
        for part in split_count(count, shape.lines_per_cell)
    ]
    names = ["state", "area", "month", "project", "page", "count"]
    frame = pl.DataFrame(lines, names, orient="row", infer_schema_length=None)
    if shape.months == 1:
        frame = frame.drop("month")
    if not shape.lines_per_cell:
        frame = frame.drop("count")
    return shuffled(frame, seed)


def options_for(shape):
    return OPTIONS | {"time_keys": ["month"] if shape.months > 1 else [], "sum_duplicates": shape.lines_per_cell > 1}


def extras_for(shape):
    return {"errors": True, "trend_window": 2 if shape.months > 1 else None}


@contextmanager
def watching():
    """Count the partitions that take each way, the turns in which groups are paired, and the spill files."""
    seen = Counter()
    score_as_tile, pair_cells, scratch_file = driver.score_as_tile, driver.pair_cells, Workspace.scratch_file

    def tiling(*arguments):
        is_tile = True  # A tile that finds a fault has been filled too.
        try:
            is_tile = score_as_tile(*arguments)
        finally:
            seen["tile"] += is_tile
        return is_tile

    def pairing(partition, encoder, *arguments):
        forms = {"lists" if pl.List in frame.dtypes else "lines" for frame in partition if frame is not None}
        seen.update(f"{encoder.major} {form}" for form in forms)
        batches = list(pair_cells(partition, encoder, *arguments))
        seen["later batches"] += len(batches) - 1
        seen["later turns"] += len({batch.groups for batch in batches}) - 1
        return iter(batches)

    def spilling(workspace):
        seen["spill"] += 1
        return scratch_file(workspace)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "score_as_tile", tiling)
        patch.setattr(driver, "pair_cells", pairing)
        patch.setattr(Workspace, "scratch_file", spilling)
        yield seen


spellings = st.sampled_from(list(SPELLINGS.values()))


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@settings(max_examples=settings().max_examples // 3)
@given(seed=seeds, spell_area=spellings, spell_category=spellings, has_extras=st.booleans())
def test_every_table(shape, seed, spell_area, spell_category, has_extras):
    rng = np.random.default_rng(seed)
    tables = [draw_table(shape, spell_area, spell_category, rng, is_release) for is_release in (False, True)]
    extras = extras_for(shape) if has_extras else {}
    with watching() as seen:
        result = fs.score(*(as_lines(table, shape, seed) for table in tables), **options_for(shape), **extras)
    assert seen[shape.path]

    summary, want = oracle.summary(*tables, **extras), oracle.tables(*tables, **extras)
    if has_extras:
        median = summary["errors"].pop("median_relative_error")
        assert result.summary["errors"]["median_relative_error"] == pytest.approx(median, rel=0.01)
    assert_same_figures(result.summary, summary)
    for name in TABLE_KEYS.keys() & want.keys():
        lines = getattr(result, name).collect().to_dicts()
        assert len(lines) == len(want[name])
        assert_same_table({TABLE_KEYS[name](line): line for line in lines}, want[name])


def enlarged(shape, spell, is_release, cells):
    """Copies of a small table, told apart by one more part of the major key, with about so many cells in all."""
    small = as_lines(draw_table(shape, spell, spell, np.random.default_rng(is_release), is_release), shape, 0)
    copies = pl.DataFrame(
        {"copy": range(round(cells / (shape.areas * shape.months * shape.categories * shape.filled)))}
    )
    return copies.join(small, how="cross", maintain_order="left_right")


# A shape, a spelling, enough cells to outgrow 1MB, and the ways that they take in so little memory.
LARGE_TABLES = {
    "tiles": (SHAPES["full"], "small", 24_000, ["tile"]),
    "lines of wide keys": (SHAPES["full, over time"], "too wide for a word", 6000, ["row lines"]),
    "lines of text": (SHAPES["sparse"], "text", 6000, ["row lines"]),
    "long lists": (Shape(2, 2, 90, 0.23, 1, "row lists"), "small", 30_000, ["row lists", "later batches"]),
    "records": (SHAPES["records"], "dates and blanks", 12_000, ["row lists"]),
    "long tail": (SHAPES["long tail"], "dates and blanks", 6000, ["category lines"]),
    "long tail with repeats": (SHAPES["long tail with repeats"], "small", 6000, ["category lists"]),
}


@pytest.mark.parametrize(("shape", "spelling", "cells", "paths"), LARGE_TABLES.values(), ids=LARGE_TABLES)
def test_tables_larger_than_memory(shape, spelling, cells, paths):
    """The oracle would be too slow for these, so they are compared with a run that has room."""
    tables = [enlarged(shape, SPELLINGS[spelling], is_release, cells) for is_release in (False, True)]
    options = options_for(shape) | extras_for(shape)
    major = "category" if shape.path.startswith("category") else "map_keys"
    options[major] = [*options[major], "copy"]
    with watching() as seen:
        result = fs.score(*tables, **options, memory="1MB", threads=1)
    assert all(seen[path] > 1 for path in paths), seen
    assert seen["spill"]
    with watching() as seen:
        expected = fs.score(*tables, **options)
    assert not seen["spill"]

    assert_same_figures(figures(result.summary), figures(expected.summary))
    names = ["rows", "by_map", "by_category"]
    if shape.months > 1:
        names += ["by_category_time", "category_series"]
    for name in names:
        assert_frame_equal(in_key_order(getattr(result, name)), in_key_order(getattr(expected, name)))


def in_key_order(table):
    lines = table.collect()
    keys = ["copy", "state", "area", "project", "page", "month", "window"]
    return lines.sort([name for name in keys if name in lines.columns])


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("full", "row lines"),
        ("many cells a row", "row lists"),
        ("records", "row lists"),
        ("long tail", "category lines"),
    ],
)
@settings(max_examples=settings().max_examples // 5)
@given(seed=seeds, spell=spellings, shares_truth=st.booleans())
def test_groups(name, path, seed, spell, shares_truth):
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
    with watching() as seen:
        result = fs.score(*frames, **options_for(shape), by="run")
    assert seen[path]
    assert_same_figures(result.summary, oracle.grouped_summary(truths, releases, by="run"))
    assert len(keyed(result.by_category, "run", "project", "page")) == 2 * result.summary["categories"]


@pytest.mark.parametrize(("memory", "sign"), [("1GB", "later turns"), ("2MB", "spill")])
def test_a_large_truth_serves_many_groups(memory, sign):
    shape, spell = SHAPES["many cells a row"], SPELLINGS["small"]
    truth = enlarged(shape, spell, is_release=False, cells=60_000)
    release = enlarged(shape, spell, is_release=True, cells=6000)
    releases = {run: release.slice(1000 * run, 3000) for run in range(3)}
    stacked = pl.concat(lines.with_columns(run=run) for run, lines in releases.items())
    options = options_for(shape) | {"map_keys": ["state", "area", "copy"]}
    with watching() as seen:
        groups = fs.score(truth, stacked, **options, by="run", memory=memory, threads=1).summary["groups"]
    assert seen[sign]
    for group, lines in zip(groups, releases.values(), strict=True):
        alone = fs.score(truth, lines, **options).summary
        assert_same_figures(
            group, {name: alone[name] for name in ("rows", "score", "penalties", "confusion", "coverage")}
        )


@pytest.mark.parametrize("name", ["full", "sparse", "many cells a row", "long tail"])
@pytest.mark.parametrize("fault", ["repeated", "negative", "infinite"])
def test_bad_lines_are_placed(name, fault):
    shape, spell = SHAPES[name], SPELLINGS["text"]
    release = as_lines(draw_table(shape, spell, spell, np.random.default_rng(1), False), shape, 0)
    release = release.with_columns(pl.col("count").cast(pl.Float64).fill_null(0))
    last = release.tail(1).with_columns(count={"repeated": 0.0, "negative": -1.0, "infinite": np.inf}[fault])
    truth = pl.concat([release if fault == "repeated" else release.head(-1), last])
    with watching() as seen:
        message = refusal(truth, release, **options_for(shape))
    assert_says(message, fault, f"the truth, row {truth.height}")
    assert seen[shape.path]
