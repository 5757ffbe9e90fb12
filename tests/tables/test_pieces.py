"""A piece of a source can be read in another process, and the splitter of text agrees with Python's own."""

import csv
import io
import pickle

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fastscore.core.settings import Reading, Resources
from fastscore.runtime.workspace import Workspace
from fastscore.tables.formats.fields import split_fields
from fastscore.tables.formats.opening import open_source
from fastscore.tables.source import OpenOptions, PieceRequest
from tests.tables.support import finish, grid, python

READ_THEM = """
import pickle, sys
from pathlib import Path
path = Path(sys.argv[1])
answers = []
for pieces in pickle.loads(path.read_bytes()):
    answers.append([(piece.read(), piece.locate(0)) for piece in pieces])
path.write_bytes(pickle.dumps(answers))
"""


def test_pieces_are_read_in_another_process(tmp_path):
    table = grid(700, 3, 0)
    table.write_parquet(tmp_path / "groups.parquet", row_group_size=300)
    table.write_parquet(tmp_path / "hive", partition_by="month")
    table.write_ipc(tmp_path / "table.arrow")
    table.write_ndjson(tmp_path / "table.ndjson")
    table.write_csv(tmp_path / "table.csv.gz", compression="gzip")
    for month in range(3):
        (folder := tmp_path / "text" / f"month={month}").mkdir(parents=True)
        table.filter(month=month).drop("month").write_csv(folder / "part.csv")
    open_options = OpenOptions("truth", Reading(), ("area",))
    sources = [table, table.lazy(), *tmp_path.iterdir()]
    with Workspace(Resources()) as workspace:
        readings = [
            list(open_source(source, open_options, workspace).pieces(PieceRequest(table.columns, size)))
            for source in sources
            for size in (20_000, 10**8)
        ]
    (tmp_path / "pieces").write_bytes(pickle.dumps(readings))
    assert finish(python("-c", READ_THEM, tmp_path / "pieces")).stderr == ""
    answers = pickle.loads((tmp_path / "pieces").read_bytes())
    for pieces, answer in zip(readings, answers, strict=True):
        frames, places = zip(*answer, strict=True)
        got = pl.concat(frames).cast(pl.Int64)
        assert_frame_equal(got, table, check_row_order=False, check_column_order=False)
        assert list(places) == [piece.locate(0) for piece in pieces]


FRAGMENTS = st.sampled_from(['"', ",", "\n", " ", "é", "7", "-", "\t", "eleven more", "x" * 31])
FIELDS = st.lists(FRAGMENTS, max_size=5).map(lambda fragments: "".join(fragments).strip())


@settings(max_examples=10 * settings().max_examples)
@given(
    st.lists(st.lists(FIELDS, min_size=3, max_size=3).filter(any), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_fields_are_those_that_were_written(records, quoting, ending):
    text = io.StringIO()
    csv.writer(text, quoting=quoting, lineterminator=ending).writerows(records)
    fields = split_fields(text.getvalue().encode(), ",", [2, 0], width=3)
    assert fields.texts(2).to_list() == [record[column] or None for column in (2, 0) for record in records]


@pytest.mark.parametrize("number", ["0", "-12", "007", "999999999", "2147483648", "1.0", "", "-", "1e3", "1:", "+1"])
def test_only_short_whole_numbers_are_parsed_by_the_splitter(number):
    parsed = split_fields(f"a,5\nb,{number}".encode(), ",", [1], width=2).whole_numbers(1)
    is_short = number.removeprefix("-").isdigit() and len(number) < 10
    assert (None if parsed is None else parsed.to_list()) == ([5, int(number)] if is_short else None)
