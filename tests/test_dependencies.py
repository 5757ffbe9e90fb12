"""What we use of libraries that they do not promise to keep: that it is still there, and what happens without it."""

import json
import subprocess
import sys
import tomllib

import numba
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from polars.testing import assert_frame_equal, assert_series_equal

import fastscore as fs
from fastscore.kernels.jit import step
from fastscore.kernels.native import compiling
from fastscore.runtime import buffers, frames
from tests.helpers import ROOT, environment

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ALLOWED = {own.name: own.specifier for own in map(Requirement, PROJECT["dependencies"])}
SAMPLE = [ROOT / "data" / "truth.csv", ROOT / "data" / "release.csv"]


def test_only_the_next_major_version_of_polars_is_shut_out():
    bounds = [f"{name}{own}" for name, allowed in ALLOWED.items() for own in allowed if own.operator != ">="]
    assert bounds == ["polars<3"]


@pytest.mark.parametrize("name", ALLOWED)
def test_the_oldest_environment_has_each_floor(name):
    lines = (ROOT / "scripts" / "requirements" / "oldest.txt").read_text().splitlines()
    (pinned,) = (line.partition("==")[2] for line in lines if line.startswith(f"{name}=="))
    assert [Version(own.version) for own in ALLOWED[name] if own.operator == ">="] == [Version(pinned)]


def score_after(change, **variables):
    """Score the sample on the command line, in a process that first makes a change to a library."""
    program = f"{change}\nfrom fastscore.cli.main import run\nrun()"
    command = [sys.executable, "-c", program, "score", *SAMPLE, "--map", "dest", "--time", "month", "--json"]
    run = subprocess.run(command, env=environment(**variables), capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return run


def assert_usual_figures(summary):
    usual = fs.score(*SAMPLE, map_keys="dest", time_keys="month").summary
    for section in ("score", "penalties", "coverage"):
        assert summary[section] == pytest.approx(usual[section], rel=1e-12)
    assert summary["trend"]["by_map"] == pytest.approx(usual["trend"]["by_map"], rel=1e-12)


class TestNumba:
    def test_it_still_compiles_without_its_runtime(self):
        def allocate(size):
            return np.empty(size)

        numba.njit(allocate).compile("(int64,)")
        with pytest.raises(numba.NumbaError):
            step(allocate).dispatcher.compile("(int64,)")

    def test_it_still_has_the_methods_that_we_replace(self):
        for ours in (compiling._Library, compiling._Pipeline, compiling._Dispatcher):
            replaced = [name for name in vars(ours) if not name.startswith("__") and name != "_abc_impl"]
            assert replaced
            assert [name for name in replaced if not hasattr(ours.__base__, name)] == []

    @pytest.mark.slow
    def test_a_private_part_that_has_gone_costs_a_warning_and_no_figure(self, tmp_path):
        change = "import numba.core.compiler, numba.core.untyped_passes as passes; del passes.InlineClosureLikes"
        (tmp_path / "sitecustomize.py").write_text(change)  # So that it reaches the helping processes too.
        run = score_after("", PYTHONPATH=f"{tmp_path}:{ROOT}", NUMBA_CACHE_DIR=str(tmp_path))
        assert run.stderr.count("every run compiles its kernels again") == 1
        assert "InlineClosureLikes" in run.stderr
        assert list(tmp_path.rglob("*.nbc")) == []
        assert_usual_figures(json.loads(run.stdout))


class TestPython:
    def test_it_still_runs_its_exit_functions_on_request(self):
        program = "import atexit, os; atexit.register(os.write, 1, b'ran'); atexit._run_exitfuncs(); os._exit(0)"
        assert subprocess.check_output([sys.executable, "-c", program]) == b"ran"

    def test_a_command_leaves_in_the_ordinary_way_without_that(self):
        run = score_after("import atexit, os; atexit.register(os.write, 2, b'ran'); del atexit._run_exitfuncs")
        assert run.stderr == "ran"
        assert_usual_figures(json.loads(run.stdout))


def stream_as(monkeypatch, change):
    """Have Polars hand over its columns as some later version might."""
    usual = pl.Series.__arrow_c_stream__

    def changed(column, requested_schema=None):
        source = type("Source", (), {"__arrow_c_stream__": lambda _self, _schema=None: usual(column)})
        return change(pa.chunked_array(source())).__arrow_c_stream__(requested_schema)

    monkeypatch.setattr(pl.Series, "__arrow_c_stream__", changed)


class TestPolars:
    @pytest.fixture(autouse=True)
    def _forget_the_layouts_that_were_checked(self):
        buffers._check_layout.cache_clear()
        buffers._types_and_sizes.cache_clear()

    @pytest.fixture(params=["private", "public"])
    def _either_way(self, request, monkeypatch):
        """Take away one of the two ways to make a column, so that only the other can have made it."""
        if request.param == "public":
            monkeypatch.delattr(pl, "_plr")
        else:
            stand_in = type("Series", (), {"_from_pyseries": pl.Series._from_pyseries})  # It takes no arguments.
            monkeypatch.setattr(frames, "pl", type("Polars", (), {"_plr": pl._plr, "Series": stand_in}))

    @pytest.mark.usefixtures("_either_way")
    @pytest.mark.parametrize("dtype", frames._CONSTRUCTORS, ids=str)
    @pytest.mark.parametrize("shape", [(0,), (5,), (0, 2), (5, 2)])
    def test_an_array_becomes_the_same_column(self, dtype, shape):
        values = np.arange(np.prod(shape)).astype(dtype).reshape(shape)[::-1]
        if dtype.kind == "f":
            values[:1] = np.nan
        assert_series_equal(frames.column_of("a", values), pl.Series("a", values))

    @pytest.mark.usefixtures("_either_way")
    def test_an_arrow_array_becomes_the_same_column(self):
        array = pa.array(["text", None], pa.string_view())
        assert_series_equal(frames._from_arrow("a", array), pl.Series("a", ["text", None]))

    def test_a_command_gives_the_same_figures_without_the_private_constructors(self):
        assert_usual_figures(json.loads(score_after("import polars; del polars._plr").stdout))

    @pytest.mark.parametrize("taken_away", ["collect", "collect_batches"])
    def test_a_query_comes_in_order_and_in_batches_of_our_size_either_way(self, taken_away, monkeypatch):
        frame = pl.DataFrame({"a": range(1000)})
        query = frame.lazy()
        with monkeypatch.context() as patch:
            patch.delattr(pl.LazyFrame, taken_away)
            batches = list(frames.batches_of(query, 100))
        assert max(map(len, batches)) == 100
        assert_frame_equal(pl.concat(batches), frame)

    def test_it_still_streams_a_struct_in_its_chunks(self):
        frame = pl.DataFrame({"a": [1, 2]})
        assert list(map(len, pa.chunked_array(frame.vstack(frame).to_struct()).chunks)) == [2, 2]

    def test_chunks_that_come_joined_are_read_rightly(self, monkeypatch):
        numbers = pl.concat([pl.Series("a", np.arange(start, start + 5000)) for start in (0, 5000)], rechunk=False)
        stream_as(monkeypatch, lambda chunks: pa.chunked_array([chunks.combine_chunks()]))
        with buffers.Chunks(numbers) as table:
            assert (numbers.n_chunks(), len(table)) == (2, 1)
        assert frames.take(numbers.to_frame(), np.arange(10_000))["a"].to_list() == list(range(10_000))

    @pytest.mark.parametrize(
        ("values", "change"),
        [
            (["a", "b"], lambda chunks: chunks.cast(pa.large_string()) if chunks.type == "string_view" else chunks),
            ([1, 2], lambda chunks: chunks.cast(pa.int32()) if chunks.type == "int64" else chunks),
            ([7, 7], lambda chunks: chunks.dictionary_encode() if len(chunks) else chunks),
            (
                [7, 7],
                lambda chunks: pa.chunked_array([pa.RunEndEncodedArray.from_arrays([2], [7])]) if chunks else chunks,
            ),
            ([1, 2], lambda chunks: pa.chunked_array([*chunks[:1].chunks, *chunks[1:].chunks]) if chunks else chunks),
        ],
        ids=["text with offsets", "narrower", "a dictionary", "runs", "more chunks"],
    )
    def test_another_layout_is_refused(self, values, change, monkeypatch):
        stream_as(monkeypatch, change)
        with pytest.raises(fs.FastscoreError, match=r"layout .* older Polars"), buffers.Chunks(pl.Series(values)):
            pass

    def test_lists_in_another_layout_are_refused(self, monkeypatch):
        monkeypatch.setattr(pl.Series, "to_arrow", lambda _column: pa.array([[1]], pa.large_list_view(pa.uint32())))
        with pytest.raises(fs.FastscoreError, match="layout"):
            frames.list_parts(pl.Series([[1]], dtype=pl.List(pl.UInt32)))
