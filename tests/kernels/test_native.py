"""A kernel's signature, its entry from Python, and its cache."""

import importlib
import math
import os
import pickle
import pkgutil
import platform
import shutil
import subprocess
import sys
import threading
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fastscore
from fastscore.kernels.dense import score_columns
from fastscore.kernels.grouping import look_up
from fastscore.kernels.jit import Floats, Floats2, Ints, kernel
from fastscore.kernels.native import building, compiling, functions, plain, targets
from fastscore.kernels.native.functions import Kernel
from fastscore.kernels.native.targets import Target
from tests.helpers import ROOT, environment

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has levels")


class Weights(NamedTuple):
    by_column: Ints
    scale: float
    is_negated: bool


@kernel
def weigh(table: Floats2, weights: Weights, first_row: int, out: Floats) -> tuple[int, float, bool]:
    total = 0.0
    for row in range(first_row, len(table)):
        for column in range(table.shape[1]):
            out[row] += table[row, column] * weights.by_column[column] * weights.scale
        if weights.is_negated:
            out[row] = -out[row]
        total += out[row]
    return len(table) - first_row, total, total < 0


plainly_compiled = cache(plain.entry_of)


@pytest.fixture(params=["usual", "plain"])
def entry(request):
    """`weigh`, as each of the two ways compiles it."""
    return weigh if request.param == "usual" else plainly_compiled(weigh)


def frozen(array):
    array.flags.writeable = False
    return array


def arguments(**changes):
    usual = {"table": np.arange(6.0).reshape(3, 2), "weights": Weights(np.array([1, 10]), 0.5, True), "first_row": 1}
    return list((usual | {"out": np.zeros(3)} | changes).values())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"table": frozen(np.arange(6.0).reshape(3, 2))},
        {"first_row": np.uint8(1)},
        {"weights": Weights(np.array([1, 10], np.longlong), np.float32(0.5), np.True_)},
    ],
)
def test_arguments_arrive_and_results_return(changes, entry):
    given = arguments(**changes)
    result = entry(*given)
    assert result == (2, -43.0, True)
    assert [type(item) for item in result] == [int, float, bool]
    assert given[-1].tolist() == [0, -16, -27]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"table": np.zeros(6)}, "2-D array of float64 as `table`, but got a writable contiguous 1-D"),
        ({"table": np.zeros((3, 2), np.float32)}, "`table`, but got .* of float32"),
        ({"table": np.zeros((3, 2), np.dtype(float).newbyteorder())}, "`table`, but got .*f8"),
        ({"table": np.zeros((2, 3)).T}, "`table`, but got a writable strided"),
        ({"table": [[0.0, 1.0]]}, "`table`, but got a value of type list"),
        ({"weights": Weights(np.zeros(2), 0.5, True)}, "`weights.by_column`"),
        ({"weights": Weights(np.array([1, 10]), None, True)}, "`weights.scale`"),
        ({"weights": (1, 2)}, "a Weights of 3 fields"),
        ({"weights": None}, "a Weights of 3 fields"),
        ({"first_row": 1.0}, "int as `first_row`"),
        ({"first_row": 2**63}, "64-bit int as `first_row`"),
        ({"out": frozen(np.zeros(3))}, "writable .* as `out`, but got a read-only"),
        ({"spare": 0}, "takes 4 arguments, not 5"),
    ],
)
def test_an_argument_that_does_not_fit_is_named(changes, words, entry):
    with pytest.raises(TypeError, match=words):
        entry(*arguments(**changes))


def test_a_call_keeps_no_reference():
    given = arguments()
    before = [sys.getrefcount(item) for item in (given[0], given[1], given[3])]
    for _ in range(100):
        weigh(*given)
    assert [sys.getrefcount(item) for item in (given[0], given[1], given[3])] == before


def test_a_kernel_that_cannot_be_built_says_why():
    @kernel
    def unannotated(values, out: Floats):
        out[0] = values[0]

    with pytest.raises(TypeError, match="`values` must be annotated"):
        unannotated(np.zeros(1), np.zeros(1))


def test_a_kernel_that_needs_numbas_own_library_is_compiled_plainly(monkeypatch):
    @kernel
    def needs_numba(x: float):
        return math.frexp(x)[0]

    monkeypatch.setattr(functions, "_slow_way_warning", threading.Lock())
    with pytest.warns(RuntimeWarning, match="needs numba_frexp"):
        assert needs_numba(3.0) == 0.75


def test_a_closure_is_no_kernel():
    factor = 2
    with pytest.raises(TypeError, match="closure"):
        kernel(lambda x: x * factor)


def test_an_exception_in_a_kernel_is_not_lost():
    @kernel
    def failing(x: int):
        if x:
            raise ValueError

    assert failing(0) is None
    with pytest.raises(RuntimeError, match="failing raised"):
        failing(1)


def test_a_kernel_pickles_by_name():
    assert pickle.loads(pickle.dumps(look_up)) is look_up


def test_compile_finds_every_kernel_of_the_package():
    names = [found.name for found in pkgutil.walk_packages(fastscore.__path__, "fastscore.")]
    modules = [importlib.import_module(name) for name in names if name != "fastscore.__main__"]
    members = [member for module in modules for member in vars(module).values()]
    kernels = {member.name for member in members if type(member) is Kernel}
    assert sorted(kernel.name for kernel in building.all_kernels()) == sorted(kernels)
    assert {"fastscore.kernels.dense.score_columns", "fastscore.mechanisms.kdtree.partition"} <= kernels


def test_only_the_compiler_imports_numba():
    """Any other use would be compiled on a first run, whatever `fastscore compile` had done."""
    sources = (ROOT / "fastscore").rglob("*.py")
    users = {path.name for path in sources if "import numba" in path.read_text() or "from numba" in path.read_text()}
    assert users == {"compiling.py", "entry.py", "intrinsics.py", "plain.py"}


@on_x86
@pytest.mark.slow
def test_each_level_uses_its_widest_registers_and_no_wider():
    levels = targets.all_targets()
    modules = compiling.optimised(score_columns.function, levels, keeps_gil=False)
    listings = [level.machine().emit_assembly(module) for level, module in zip(levels, modules, strict=True)]
    widest = [max(name for name in ("%xmm", "%ymm", "%zmm") if name in listing) for listing in listings]
    assert widest == ["%xmm", "%xmm", "%ymm", "%zmm"]


NEHALEM = "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3"
HASWELL = NEHALEM + " avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
SKYLAKE_SERVER = HASWELL + " avx512bw avx512cd avx512dq avx512f avx512vl"


@on_x86
@pytest.mark.parametrize(
    ("features", "settings", "level"),
    [
        ("sse3", {}, "x86-64"),
        (NEHALEM + " avx", {}, "x86-64-v2"),
        (HASWELL + " avx512f avx512cd", {}, "x86-64-v3"),
        (SKYLAKE_SERVER, {}, "x86-64-v4"),
        (SKYLAKE_SERVER.replace("popcnt", ""), {}, "x86-64"),
        (SKYLAKE_SERVER, {"NUMBA_CPU_NAME": "generic"}, "x86-64"),
        (SKYLAKE_SERVER, {"NUMBA_CPU_NAME": "x86-64-v3"}, "x86-64-v3"),
        (SKYLAKE_SERVER, {"NUMBA_CPU_FEATURES": "+" + NEHALEM.replace(" ", ",+")}, "x86-64-v2"),
        (NEHALEM, {"NUMBA_CPU_NAME": "x86-64-v4"}, "x86-64-v2"),
    ],
)
def test_a_processor_gets_the_best_level_that_it_can_run(features, settings, level, monkeypatch):
    llvm = targets.llvm()
    has_feature = llvm.FeatureMap({name: name in features.split() for name in SKYLAKE_SERVER.split()})
    monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: has_feature)
    monkeypatch.setattr(os, "environ", settings)
    assert targets.best_target.__wrapped__() == Target(level)


LOOKING_UP = """
import sys, numpy as np
from fastscore.kernels.grouping import look_up
out = np.zeros(2, np.int32)
look_up(np.array([5, 7], np.int32), np.array([1, 0], np.int32), out)
assert out.tolist() == [7, 5]
print("numba" in sys.modules)
"""


def compiles(cache, package=ROOT):
    """Call a small kernel in a new process, and tell whether it had to be compiled."""
    env = environment(NUMBA_CACHE_DIR=str(cache), PYTHONPATH=str(package))
    return subprocess.check_output([sys.executable, "-P", "-c", LOOKING_UP], env=env, text=True) == "True\n"


@pytest.mark.slow
def test_a_damaged_file_is_built_again(tmp_path):
    assert compiles(tmp_path)
    (path,) = tmp_path.rglob("*.nbc")
    sound = path.read_bytes()
    middle = len(sound) // 2
    for damaged in (b"", sound[:middle], sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]):
        path.write_bytes(damaged)
        assert compiles(tmp_path)
    assert not compiles(tmp_path)


@pytest.mark.slow
def test_a_cache_moves_with_the_package_and_goes_stale_only_with_a_kernels_own_sources(tmp_path):
    copy = shutil.copytree(ROOT / "fastscore", tmp_path / "fastscore", ignore=shutil.ignore_patterns("__pycache__"))
    cache = tmp_path / "cache"
    assert compiles(cache)
    for name, is_needed in [("dense.py", False), ("grouping.py", True), ("lanes.py", True), ("intrinsics.py", True)]:
        with (copy / "kernels" / name).open("a") as source:
            source.write("# Changed.\n")
        assert compiles(cache, tmp_path) == is_needed, name


@pytest.mark.slow
def test_code_from_another_numba_or_llvmlite_is_not_loaded(tmp_path):
    cache = tmp_path / "cache"
    assert compiles(cache)
    (path,) = cache.rglob("*.nbc")
    assert f".numba-{version('numba')}.llvmlite-{version('llvmlite')}." in path.name
    (tmp_path / "numba").symlink_to(Path(find_spec("numba").origin).parent)
    (tmp_path / "numba-0.99.0.dist-info").mkdir()
    assert compiles(cache, f"{tmp_path}{os.pathsep}{ROOT}")
    assert not compiles(cache)
