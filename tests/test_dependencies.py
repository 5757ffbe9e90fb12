"""What we use of libraries that they do not promise to keep. pyproject.toml bounds their versions for these."""

import inspect
import tomllib
from importlib.metadata import version

import numba
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numba.core.caching import FunctionCache
from packaging.requirements import Requirement

from fastscore.kernels.jit import step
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
        step(allocate).compile("(int64,)")


def test_numba_still_reads_its_cache_in_the_way_that_we_shorten():
    assert list(inspect.signature(FunctionCache._load_overload).parameters) == ["self", "sig", "target_context"]
    assert "self._load_overload(sig, target_context)" in inspect.getsource(FunctionCache.load_overload)


def test_polars_still_streams_a_query_in_order_and_in_batches_of_our_size():
    batches = list(pl.LazyFrame({"a": range(1000)}).collect_batches(chunk_size=100))
    assert max(map(len, batches)) == 100
    assert pl.concat(batches)["a"].to_list() == list(range(1000))


def test_polars_still_hands_over_text_as_views():
    assert pa.table(pl.DataFrame({"a": ["text"]})).schema.types == [pa.string_view()]
