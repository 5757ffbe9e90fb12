"""Every kind of file, folder and frame gives the same numbers."""

import bz2
import gzip
import io
import lzma
import os
import threading
import zipfile

import duckdb
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, TRUTH, assert_same, assert_says, grid, long, refusal, save, shuffled


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def written(method, **options):
    def encode(frame):
        data = io.BytesIO()
        getattr(frame, method)(data, **options)
        return data.getvalue()

    return encode


csv = written("write_csv")
FORMATS = {
    "parquet": written("write_parquet"),
    "csv": csv,
    "tsv": written("write_csv", separator="\t"),
    "csv.gz": lambda frame: gzip.compress(csv(frame)),
    "csv.zst": lambda frame: pa.compress(csv(frame), "zstd", asbytes=True),
    "csv.bz2": lambda frame: bz2.compress(csv(frame), 1),
    "csv.xz": lambda frame: lzma.compress(csv(frame)),
    "zip": lambda frame: zipped({"counts.csv": csv(frame), "__MACOSX/._counts.csv": b"\0", "README.txt": "Hello"}),
    "arrow": written("write_ipc", compression="zstd"),
    "arrows": written("write_ipc_stream"),
    "ndjson": written("write_ndjson"),
    "ndjson.gz": lambda frame: gzip.compress(frame.write_ndjson().encode()),
    "xlsx": lambda frame: workbook(
        {"Notes": [["About", "this"]], "Data": [["Title"], [], frame.columns, *frame.rows()]}
    ),
}
OBJECTS = {
    "lazy": pl.DataFrame.lazy,
    "pandas": pl.DataFrame.to_pandas,
    "pandas with an index": lambda frame: frame.to_pandas().set_index(["area", "month"]),
    "pandas with categories": lambda frame: frame.to_pandas().astype({"area": "category"}),
    "arrow table": pl.DataFrame.to_arrow,
    "arrow reader": lambda frame: frame.to_arrow().to_reader(2),
    "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow()),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_formats(tmp_path, suffix):
    truth = save(tmp_path / f"truth.{suffix}", FORMATS[suffix](TRUTH))
    release_without_suffix = save(tmp_path / "release", FORMATS[suffix](long(RELEASE)))
    assert_same(fs.score(truth, str(release_without_suffix), **LONG))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    whole = FORMATS[suffix](TRUTH)
    assert_says(refusal(save(tmp_path / f"cut.{suffix}", whole[:-12]), RELEASE), "truth", f"cut.{suffix}", "cut short")


@pytest.mark.parametrize("kind", OBJECTS)
def test_objects(kind):
    assert_same(fs.score(OBJECTS[kind](TRUTH), OBJECTS[kind](long(RELEASE)), **LONG))


@pytest.mark.parametrize("dtype", [pl.Int16, pl.UInt16, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2), pl.String])
def test_count_types(dtype):
    counts = pl.exclude("area", "month").cast(dtype)
    assert_same(fs.score(TRUTH.with_columns(counts), RELEASE.with_columns(counts), **KEYS))


@pytest.mark.parametrize("suffix", ["parquet", "csv.gz", "arrow", "ndjson"])
def test_a_glob_of_parts_whose_columns_differ_in_order_and_type(tmp_path, suffix):
    second = RELEASE.tail(4).select(reversed(RELEASE.columns)).cast({"theft": pl.Float64, "month": pl.Float64})
    for name, part in {"part-0": RELEASE.clear(), "part-1": RELEASE.head(2), "part-2": second, "old": TRUTH}.items():
        save(tmp_path / f"{name}.{suffix}", FORMATS[suffix](part))
    assert_same(fs.score(TRUTH, tmp_path / "part-*", **KEYS))


@pytest.mark.parametrize("pattern", ["", "*/*/part-*", "**/part-*"])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_hive_folders_keep_zeros_and_skip_markers(tmp_path, suffix, pattern):
    for (area, month), part in RELEASE.partition_by("area", "month", as_dict=True, include_key=False).items():
        folder = tmp_path / f"area={area.replace('ü', '%C3%BC')}" / f"month={month}"
        save(folder / f"part-0.{suffix}", FORMATS[suffix](part))
        save(folder / f".part-0.{suffix}.crc", b"crc\0")
    save(tmp_path / "_SUCCESS", b"")
    save(tmp_path / "_temporary" / "0" / f"part-9.{suffix}", FORMATS[suffix](TRUTH))
    assert_same(fs.score(TRUTH, tmp_path / pattern, **KEYS))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_many_small_files(tmp_path, suffix):
    truth, release = grid(100, 4, 0), grid(100, 4, 1)
    for number, part in enumerate(release.iter_slices(3)):
        save(tmp_path / f"part-{number}.{suffix}", FORMATS[suffix](part))
    assert_same(fs.score(truth, tmp_path, **KEYS), fs.score(truth, release, **KEYS))


@pytest.mark.slow
def test_one_row_group_and_one_gzip_stream_larger_than_memory(tmp_path):
    truth, release = grid(3000, 10, 0), shuffled(grid(3000, 10, 1))
    truth.write_parquet(tmp_path / "truth.parquet", row_group_size=truth.height)
    path = save(tmp_path / "release.csv.gz", gzip.compress(csv(release), 1))
    assert_same(fs.score(tmp_path / "truth.parquet", path, **KEYS, memory="1MB"), fs.score(truth, release, **KEYS))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_name_with_brackets_is_not_a_glob(tmp_path, suffix):
    path = save(tmp_path / "run [1]" / f"counts [a].{suffix}", FORMATS[suffix](RELEASE))
    assert_same(fs.score(TRUTH, path, **KEYS))
    assert_same(fs.score(TRUTH, path.parent, **KEYS))


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[csv(RELEASE)], daemon=True).start()
    assert_same(fs.score(TRUTH, pipe, **KEYS))


def test_ndjson_may_leave_zeros_out(tmp_path):
    text = RELEASE.write_ndjson().replace(',"arson":0}', "}")
    assert "arson" not in text.splitlines()[0]
    assert fs.score(TRUTH, save(tmp_path / "r.ndjson", text), **KEYS).score == fs.score(TRUTH, RELEASE, **KEYS).score


def test_a_table_on_two_sheets_is_refused(tmp_path):
    rows = [TRUTH.columns, *TRUTH.rows()]
    assert_says(refusal(save(tmp_path / "t.xlsx", workbook({"Old": rows, "New": rows})), RELEASE), "'Old'", "'New'")


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_parts_with_other_columns_are_refused(tmp_path, suffix):
    save(tmp_path / f"a.{suffix}", FORMATS[suffix](RELEASE.head(3)))
    save(tmp_path / f"b.{suffix}", FORMATS[suffix](RELEASE.tail(3).drop("fraud")))
    assert_says(refusal(TRUTH, tmp_path), f"b.{suffix}", "'fraud'")


def test_a_first_parquet_part_without_columns_is_refused(tmp_path):
    pq.write_table(pa.table({}), tmp_path / "a.parquet")
    RELEASE.write_parquet(tmp_path / "b.parquet")
    assert_says(refusal(TRUTH, tmp_path), "b.parquet", "other columns")
