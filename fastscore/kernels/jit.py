"""The decorators that mark compiled code, and the array types from which a kernel gets its signature."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastscore.kernels.native.functions import Intrinsic, Kernel, Step

# In a kernel's signature these have one axis. Elsewhere they may have any number.
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Ids = NDArray[np.int32]
Halves = NDArray[np.uint32]  # Halves of a word.
Shorts = NDArray[np.uint16]
Words = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

# Any other array is spelt out in the same way, as in `Annotated[Shorts, 2]`.
Floats2 = Annotated[Floats, 2]
Floats3 = Annotated[Floats, 3]
Floats4 = Annotated[Floats, 4]
Ints2 = Annotated[Ints, 2]
Ints3 = Annotated[Ints, 3]
Ids2 = Annotated[Ids, 2]
Ids3 = Annotated[Ids, 3]
Bytes2 = Annotated[Bytes, 2]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Mark a function that Python calls. It is compiled for its annotations, and runs without the GIL."""
    return cast(Function, Kernel(function, keeps_gil=False))


def brief_kernel(function: Function) -> Function:
    """Mark a kernel that keeps the GIL, since getting the GIL back would take longer than the kernel does."""
    return cast(Function, Kernel(function, keeps_gil=True))


def step(function: Function) -> Function:
    """Mark a step that only kernels call. It is compiled for whatever they pass."""
    return cast(Function, Step(function, is_inlined=False))


def inline(function: Function) -> Function:
    """Mark a step that is compiled into its caller, so that lanes stay in registers."""
    return cast(Function, Step(function, is_inlined=True))


def intrinsic(name: str) -> Callable[..., Any]:
    """Stand for a function of `intrinsics.py`, without importing Numba."""
    return cast(Callable[..., Any], Intrinsic(name))
