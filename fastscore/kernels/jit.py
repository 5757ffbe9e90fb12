"""The decorators that compile and cache every kernel, and the array types that kernels share."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from fastscore.kernels.stamping import stamp_of

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Ids = NDArray[np.int32]
Halves = NDArray[np.uint32]  # Halves of a word.
Shorts = NDArray[np.uint16]
Words = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

Item = TypeVar("Item", bound=np.generic)
Function = TypeVar("Function", bound=Callable[..., Any])

# Callers allocate, so kernels need not count references to the arrays that they slice.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _load_or_forget(cache: Any, *signature: object) -> object:
    """Load a kernel from its cache. If a crash or a full disk has damaged that, empty it, to be filled again."""
    try:
        return cache._load_overload(*signature)
    except Exception:  # Unpickling can raise anything.
        with suppress(OSError):
            cache.flush()
        return None


def kernel(function: Function, *, is_brief: bool = False) -> Function:
    """Compile an entry point on first use, and keep it on disk where there is a place for it.

    Call it with one signature only: processes that fill a cold cache together can
    mix up the entries of a function that has several.
    """
    function.__qualname__ += f"_{stamp_of(Path(function.__code__.co_filename))}"
    options = _OPTIONS | {"no_cfunc_wrapper": True, "nogil": not is_brief}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        compiled = numba.njit(**options)(function)
    # Before reading its cache, Numba imports all that it needs to compile, SciPy too: a third of a small job's
    # time. Kernels that allocate nothing need none of it.
    cache = getattr(compiled, "_cache", None)
    if cache is not None and hasattr(cache, "_load_overload"):
        cache.load_overload = partial(_load_or_forget, cache)
    return cast(Function, compiled)


def brief_kernel(function: Function) -> Function:
    """Compile a kernel that keeps the GIL, since getting the GIL back would take longer than the kernel does."""
    return kernel(function, is_brief=True)


def step(function: Function) -> Function:
    """Compile a step that only kernels call."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


def inline(function: Function) -> Function:
    """Compile a step into its caller, so that lanes stay in registers."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))


def read_only(array: NDArray[Item]) -> NDArray[Item]:
    """Give NumPy's and Arrow's arrays one Numba type, so that a kernel has one signature."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
