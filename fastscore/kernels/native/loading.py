"""Turning a kernel's machine code into a function of this process."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from fastscore.kernels.native.targets import best_target, llvm

_FAST_CALL = 0x80  # CPython's METH_FASTCALL: the arguments come as a pointer and a count.


class _MethodDefinition(ctypes.Structure):
    """CPython's PyMethodDef."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
_lock = threading.Lock()


def load(code: bytes, name: str, refuse: Callable[..., object]) -> Callable[..., Any]:
    """Link an object file that defines `name`. The function calls `refuse` with any arguments that it cannot take."""
    with _lock:
        engine = llvm().create_mcjit_compiler(llvm().parse_assembly(""), best_target().machine())
        engine.add_object_file(llvm().ObjectFileRef.from_data(code))
        engine.finalize_object()
        definition = _MethodDefinition(name.encode(), engine.get_function_address(name), _FAST_CALL)
    # `entry.py` reads the first two. The others must only live as long as the function does.
    closure = (np.ndarray, refuse, engine, definition)
    function: Callable[..., Any] = _new_function(ctypes.addressof(definition), closure, None)
    return function
