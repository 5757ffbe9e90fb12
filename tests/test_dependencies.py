"""What we use of libraries that they do not promise to keep. pyproject.toml bounds their versions for these."""

import subprocess
import sys
import tomllib
from importlib.metadata import version

import numba
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from packaging.requirements import Requirement
from polars.testing import assert_series_equal

from fastscore.kernels.jit import step
from fastscore.kernels.native import compiling
from fastscore.runtime import frames
from tests.helpers import ROOT


@pytest.mark.parametrize("name", ["numba", "llvmlite", "polars"])
def test_the_next_minor_version_is_not_allowed_untested(name):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (own.specifier for own in map(Requirement, listed) if own.name == name)
    major, minor = map(int, version(name).split(".")[:2])
    assert version(name) in allowed
    assert f"{major}.{minor + 1}" not in allowed


def test_numba_still_compiles_without_its_runtime():
    def allocate(size):
        return np.empty(size)

    numba.njit(allocate).compile("(int64,)")
    with pytest.raises(numba.NumbaError):
        step(allocate).dispatcher.compile("(int64,)")


def test_numba_still_has_the_methods_that_we_replace():
    for ours in (compiling._Library, compiling._Pipeline, compiling._Dispatcher):
        replaced = [name for name in vars(ours) if not name.startswith("__") and name != "_abc_impl"]
        assert replaced
        assert [name for name in replaced if not hasattr(ours.__base__, name)] == []


def test_python_still_runs_its_exit_functions_on_request():
    program = "import atexit, os; atexit.register(os.write, 1, b'ran'); atexit._run_exitfuncs(); os._exit(0)"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"ran"


def test_polars_still_streams_a_query_in_order_and_in_batches_of_our_size():
    batches = list(pl.LazyFrame({"a": range(1000)}).collect_batches(chunk_size=100))
    assert max(map(len, batches)) == 100
    assert pl.concat(batches)["a"].to_list() == list(range(1000))


@pytest.mark.parametrize("dtype", frames._CONSTRUCTORS)
@pytest.mark.parametrize("shape", [(0,), (5,), (0, 2), (5, 2)])
def test_polars_still_makes_a_column_in_the_way_that_we_shorten(dtype, shape):
    values = np.arange(np.prod(shape)).astype(dtype).reshape(shape)[::-1]
    assert_series_equal(frames.column_of("a", values), pl.Series("a", values))


def test_polars_still_streams_a_struct_in_its_chunks():
    frame = pl.DataFrame({"a": [1, 2]})
    assert list(map(len, pa.chunked_array(frame.vstack(frame).to_struct()).chunks)) == [2, 2]


def test_polars_still_hands_over_text_as_views():
    assert pa.table(pl.DataFrame({"a": ["text"]})).schema.types == [pa.string_view()]


def test_polars_still_wraps_an_arrow_array_in_the_way_that_we_shorten():
    array = pa.array(["text", None], pa.string_view())
    assert_series_equal(frames._from_arrow("a", array), pl.Series("a", array))
