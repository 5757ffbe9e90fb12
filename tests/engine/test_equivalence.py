"""Every layout, format, order and memory limit gives the oracle's result."""

import gzip
import tempfile
from functools import cache
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscore as fs
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, assert_same_table, keyed, noisy_pair, wide
from tests.tables.support import LAYOUTS, LONG, shuffled

WRITERS = {
    "parquet": lambda frame, path: frame.write_parquet(path, row_group_size=max(frame.height // 3, 1)),
    "csv": pl.DataFrame.write_csv,
    "semicolons": lambda frame, path: frame.write_csv(path, separator=";", decimal_comma=True),
    "tsv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv(separator="\t").encode())),
    "arrow": pl.DataFrame.write_ipc,
    "ndjson": pl.DataFrame.write_ndjson,
}
FORMATS = ["frame", *WRITERS]
ORDERS = {"given": lambda frame: frame, "reversed": pl.DataFrame.reverse, "shuffled": shuffled}

rows = st.tuples(st.sampled_from(["a", "NA", "01", "1", "x, y"]), st.integers(1, 4))
kinds = st.sampled_from(["theft", "score", "7", "café"])
forms = st.tuples(st.sampled_from(FORMATS), st.sampled_from(list(ORDERS)))


@st.composite
def sides(draw, is_release):
    """A layout, and a table that it can hold: records have no zeros, and a wide table has no gaps."""
    layout = draw(st.sampled_from(list(LAYOUTS)))
    counts = st.integers(layout == "records", 40)
    if layout != "records":
        counts |= st.integers(0, 4000).map(lambda n: n / 4) | st.integers(-9 * is_release, 0)
    cells = st.dictionaries(kinds, counts, min_size=1)
    if layout == "wide":
        cells = st.fixed_dictionaries(dict.fromkeys(draw(st.lists(kinds, min_size=1, unique=True)), counts))
    return layout, draw(st.dictionaries(rows, cells, max_size=10)) | {("a", 1): draw(cells) | {"theft": 3}}


def laid_out(layout, table):
    if layout == "wide":
        return wide(table)
    lines = [(*key, kind, count) for key, cells in table.items() for kind, count in cells.items()]
    if layout == "records":
        lines = [line[:3] for line in lines for _ in range(line[3])]
    return pl.DataFrame(lines, ["area", "month", "kind", "count"][: len(lines[0])], orient="row")


def score(folder, layouts, tables, forms, **options):
    inputs = []
    for side, (layout, table, (kind, order)) in enumerate(zip(layouts, tables, forms, strict=True)):
        frame, path = ORDERS[order](laid_out(layout, table)), Path(folder, f"{side}.{kind}")
        if kind != "frame":
            WRITERS[kind](frame, path)
        inputs.append(frame if kind == "frame" else path)
    return fs.score(*inputs, **KEYS if set(layouts) == {"wide"} else LONG, **options)


@settings(max_examples=2 * settings().max_examples)
@given(sides(False), sides(True), st.tuples(forms, forms), st.sampled_from(["1MB", "1GB"]), st.integers(1, 3))
def test_small_tables(truth, release, forms, memory, threads):
    layouts, tables = zip(truth, release, strict=True)
    with tempfile.TemporaryDirectory() as folder:
        result = score(folder, layouts, tables, forms, memory=memory, threads=threads)
    assert_same_figures(result.summary, oracle.summary(*tables))
    areas = result.rows.with_columns(pl.col("area").cast(pl.String))
    assert_same_table(keyed(areas, "area", "month"), oracle.tables(*tables)["rows"])


@cache
def large_job():
    """Tables with many categories, so that few rows outgrow 1MB and the oracle stays quick."""
    tables = [
        {key: {kind: abs(count) + 1 for kind, count in cells.items()} for key, cells in list(table.items())[part]}
        for table, part in zip(noisy_pair(50, 6, 40), [slice(-7), slice(4, None)], strict=True)
    ]
    return tables, oracle.summary(*tables)


# Twenty cases, in which each format comes on each side, and each order of rows meets each other order.
LARGE_LAYOUTS = [("wide", "wide"), ("long", "long"), ("records", "wide"), ("wide", "long")]
LARGE_CASES = [
    (layouts, ((truth_format, truth_order), (release_format, release_order)))
    for layouts, truth_format, release_format, (truth_order, release_order) in zip(
        islice(cycle(LARGE_LAYOUTS), 20),
        cycle(FORMATS),
        cycle(FORMATS[3:] + FORMATS[:3]),
        cycle(product(ORDERS, ORDERS)),
        strict=False,
    )
]


@pytest.mark.parametrize(("layouts", "forms"), LARGE_CASES, ids=lambda value: "-".join(np.ravel(value)))
@pytest.mark.slow
def test_tables_in_many_batches(layouts, forms, tmp_path):
    tables, expected = large_job()
    assert_same_figures(score(tmp_path, layouts, tables, forms, memory="1MB").summary, expected)
