"""`-` stands for standard input, and pipes serve commands that open their tables more than once."""

import io
import os
import sys
from contextlib import ExitStack

import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEY_FLAGS, KEYS
from tests.tables.support import RELEASE, TRUTH, assert_same, assert_says, finish, python, refusal, save


@pytest.fixture
def piped(monkeypatch):
    return lambda frame: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(frame.write_csv().encode())))


def test_either_side(piped):
    piped(TRUTH)
    assert_same(fs.score("-", RELEASE, **KEYS))
    piped(RELEASE)
    assert_same(fs.score(TRUTH, "-", **KEYS))


def test_parquet_on_the_command_line(tmp_path):
    TRUTH.write_parquet(path := tmp_path / "t")
    with path.open("rb") as file:
        run = finish(python("-m", "fastscore", "score", path, "-", *KEY_FLAGS, "--gate", "score>=1", stdin=file))
    assert run.returncode == 0, run.stderr


def test_a_lookup(piped):
    lookup = pl.DataFrame({"area": ["01001", "north", "Zürich"], "region": ["a", "b", "c"]})
    options = {"map_keys": "region", "time_keys": "month"}
    piped(lookup)
    assert_same(fs.score(TRUTH, RELEASE, lookup="-", **options), fs.score(TRUTH, RELEASE, lookup=lookup, **options))


def test_a_holdout(piped):
    truth, release, holdout = (pl.DataFrame({"a": list(letters * 20), "b": "x"}) for letters in ("pq", "pp", "qqp"))
    piped(holdout)
    assert_same(fs.marginals(truth, release, holdout="-"), fs.marginals(truth, release, holdout=holdout))


@pytest.mark.parametrize(("release", "options"), [("-", {}), (RELEASE, {"lookup": "-"})])
def test_only_one_table(piped, release, options):
    piped(TRUTH)
    assert_says(refusal("-", release, **options), "only one table", "standard input")


def test_a_terminal_is_not_waited_for(monkeypatch):
    keyboard, terminal = os.openpty()
    with open(keyboard, "rb"), open(terminal) as typed:
        monkeypatch.setattr(sys, "stdin", typed)
        assert_says(refusal("-", RELEASE), "nothing is piped")


@pytest.mark.parametrize("setting", [{"truth": "-"}, {"lookup": ["-"]}])
def test_a_jobs_file_cannot_name_it(tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "-", TRUTH.write_csv())
    (job,) = fs.score_batch({"job": [{"name": "j", "truth": "./-", "release": "./-", "map": "area"} | setting]}).jobs
    (message,) = job.messages
    assert_says(message, "standard input")


def pipe_of(frame, exits):
    reading, writing = os.pipe()
    exits.callback(os.close, reading)
    with open(writing, "w") as file:
        file.write(frame.write_csv())
    return f"/dev/fd/{reading}"


def test_check_reads_pipes_once(piped):
    piped(RELEASE)
    with ExitStack() as exits:
        findings = fs.check(pipe_of(TRUTH, exits), "-")
    assert (findings["problem"], findings["overlap"]["rows"]) == (None, 6)
    piped(RELEASE)
    with pytest.raises(fs.InputError, match="only one table"):
        fs.check("-", "-")
