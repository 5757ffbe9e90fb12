"""Kernels by Numba's public `njit`, for versions of Numba or llvmlite with which `compiling.py` fails.

They give the same figures, but are slower to compile and to call, and are not cached.
"""

import dis
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np

from fastscore.kernels import intrinsics
from fastscore.kernels.native import signatures
from fastscore.kernels.native.functions import Intrinsic, Kernel, Step
from fastscore.kernels.native.signatures import Array, Kind, Record


def numba_type(kind: Kind) -> Any:
    """Return Numba's type for a kind of parameter."""
    if isinstance(kind, Array):
        return numba.types.Array(numba.from_dtype(kind.dtype), kind.axes, "C")
    if isinstance(kind, Record):
        return numba.types.BaseTuple.from_types([numba_type(field) for field in kind.fields.values()], kind.cls)
    return {int: numba.int64, float: numba.float64, bool: numba.boolean}[kind]


def entry_of(kernel: Kernel) -> Callable[..., Any]:
    """Compile a kernel, and return a function that takes and refuses the same arguments as its usual entry."""
    parameters = list(signatures.parameters_of(kernel.function).values())
    dispatcher = _dispatcher_of(kernel)
    dispatcher.compile(tuple(map(numba_type, parameters)))

    def enter(*arguments: object) -> Any:
        signatures.check(kernel.function, arguments)
        return dispatcher(*map(_as_annotated, parameters, arguments))

    return enter


@cache
def _dispatcher_of(step: Step) -> Any:
    """Give Numba a copy of a function, in which the steps and intrinsics that it names are Numba's own objects."""
    function = step.function
    names = {own.argval for own in dis.get_instructions(function) if own.opname == "LOAD_GLOBAL"}
    namespace = {name: _translated(value) if name in names else value for name, value in function.__globals__.items()}
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, function.__closure__)
    keeps_gil = isinstance(step, Kernel) and step.keeps_gil
    return numba.njit(copy, error_model="numpy", nogil=not keeps_gil, forceinline=step.is_inlined)


def _translated(value: object) -> object:
    if isinstance(value, Step):
        return _dispatcher_of(value)
    if isinstance(value, Intrinsic):
        return getattr(intrinsics, value.name)
    if isinstance(value, ModuleType) and value.__name__.startswith("fastscore."):
        module = ModuleType(value.__name__)
        vars(module)["__getattr__"] = lambda name: _translated(getattr(value, name))
        return module
    return value


def _as_annotated(kind: Kind, value: Any) -> object:
    """Give an argument the very type that was compiled for. To Numba, a read-only array is of another type."""
    if isinstance(kind, Record):
        fields = map(_as_annotated, kind.fields.values(), value)
        return tuple(fields) if kind.cls is tuple else kind.cls(*fields)
    if isinstance(kind, Array):
        writable = value.__array_interface__ | {"data": (value.ctypes.data, False)}
        return np.asarray(SimpleNamespace(__array_interface__=writable))
    return kind(value)
