"""A workbook's first sheet, Excel's limits, and what a kill leaves."""

import datetime as dt
import signal
import subprocess
import sys

import openpyxl
import polars as pl

import fastscore as fs
from fastscore.diagnostics.reporting import sheets
from tests.helpers import KEYS, environment, noisy_pair, wide

KILLED_AT_THE_END = """
import os, signal, sys, openpyxl, fastscore as fs
openpyxl.Workbook.save = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
fs.build_report(sys.argv[1], sys.argv[2])
"""


def book_of(result, folder):
    fs.build_report(result, folder / "book.xlsx")
    return openpyxl.load_workbook(folder / "book.xlsx")


def test_it_opens_on_the_verdict(tmp_path):
    result = fs.score(*map(wide, noisy_pair()), **KEYS, gate=["score>0.999", "rows>1"])
    rows = [row[:2] for row in book_of(result, tmp_path).active.values]
    assert rows[0][0].startswith("The release ")
    assert rows[1][0] == "FAILED 1 of 2 gates."
    assert round(dict(rows)["Score"], 9) == round(result.score, 9)
    assert {("score>0.999", "FAILED"), ("rows>1", "passed")} < set(rows[:20])


def test_early_dates_and_long_names_fit_their_cells(tmp_path):
    days = [dt.date(1790, 8, 2), dt.date(1899, 12, 31), dt.date(1950, 4, 1)]
    table = pl.DataFrame({"area": "😀" * 20_000, "month": days, "a": [1, 2, 3], "b": 4})
    lines = list(book_of(fs.score(table, table, **KEYS), tmp_path)["rows"].values)[1:]
    assert [line[1] for line in lines] == ["1790-08-02", "1899-12-31", dt.datetime(1950, 4, 1)]
    assert lines[0][0] == "😀" * (32_767 // 2)


def test_every_sheet_is_cut_to_the_most_rows_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 40)
    book = book_of(fs.score(*map(wide, noisy_pair(areas=9, months=7)), **KEYS), tmp_path)
    assert max(sheet.max_row for sheet in book) == 40
    for name in ("summary", "rows"):
        note = book[name].cell(40, 1).value
        assert note.startswith("Cut: these are the first 38 of ")
        assert note in [row[0] for row in book.active.values]


def test_a_kill_leaves_nothing_in_the_temporary_folder_and_the_next_writer_clears_the_rest(tmp_path):
    result = fs.score(*map(wide, noisy_pair()), **KEYS, out=tmp_path / "result")
    temporary, out = tmp_path / "tmp", tmp_path / "out"
    temporary.mkdir()
    out.mkdir()
    command = [sys.executable, "-c", KILLED_AT_THE_END, result.path, out / "book.xlsx"]
    assert subprocess.run(command, env=environment(TMPDIR=str(temporary)), check=False).returncode == -signal.SIGKILL
    assert list(temporary.iterdir()) == []
    fs.build_report(result, out / "book.xlsx")
    assert list(out.iterdir()) == [out / "book.xlsx"]


def test_a_study_opens_on_its_answer(tmp_path):
    study = fs.sweep(wide(noisy_pair()[0]), **KEYS, epsilon=[0.01, 1000], repeats=2, seed=0, gate="score>0.8")
    assert book_of(study, tmp_path).active["A1"].value.startswith("Choose ")
