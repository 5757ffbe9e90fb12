"""fastscore as a guest in someone else's program."""

import logging
import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import fastscore as fs
from tests import oracle
from tests.helpers import KEYS, assert_same_figures, environment, noisy_pair, wide, write_pair
from tests.rows import assert_rows_match_the_oracle, by_arrays, by_expression


def global_state():
    umask = os.umask(0o022)
    os.umask(umask)
    return {
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "umask": umask,
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "numpy": np.geterr(),
        "polars": pl.Config.state(),
    }


def test_calls_from_several_threads_do_not_mix():
    start = threading.Barrier(6, timeout=120)

    def job(seed):
        truth, release = noisy_pair(seed=seed)
        arrays = np.random.default_rng(seed).integers(0, 30, (2, 20, 4))
        threshold = seed / 20
        start.wait()
        summary = fs.score(wide(truth), wide(release), **KEYS, threshold=threshold).summary
        assert_same_figures(summary, oracle.summary(truth, release, threshold=threshold))
        for scorer in (by_arrays, by_expression):
            assert_rows_match_the_oracle(scorer(*arrays, threshold=threshold), *arrays, threshold=threshold)

    with ThreadPoolExecutor(start.parties) as pool:
        list(pool.map(job, range(start.parties)))


def test_it_prints_nothing_even_when_it_has_warnings(tmp_path, capfd):
    result = fs.score(*write_pair(tmp_path, *noisy_pair()), **KEYS)
    fs.score_arrays(np.array([[np.nan, 1]]), np.array([[-1.0, 1]]))
    assert result.summary["warnings"]
    assert capfd.readouterr() == ("", "")


def test_it_changes_no_global_state(tmp_path):
    paths = write_pair(tmp_path, *noisy_pair())
    fs.score(*paths, **KEYS)  # other libraries set themselves up when first imported
    before = global_state()
    fs.score(*paths, **KEYS, threads=3, memory="5MB", out=tmp_path / "result")
    assert global_state() == before


def test_importing_it_is_cheap():
    code = "import sys, fastscore; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True).split()
    assert not {"numba", "scipy", "pandas", "pyarrow", "typer", "rich"} & set(modules)


def test_every_public_name_exists():
    assert {"score", "score_arrays", "row_score", "load", "FastscoreError", "InputError"} <= set(fs.__all__)
    assert all(hasattr(fs, name) for name in fs.__all__)


def test_bad_input_is_both_a_fastscore_error_and_a_value_error():
    assert {fs.FastscoreError, ValueError} <= set(fs.InputError.__mro__)


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(fs.InputError, match="'threshold'"):
        fs.score_arrays([[1]], [[1]], treshold=0.1)
