"""A kernel's one signature, as its annotations give it."""

import inspect
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple, SupportsFloat, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

OUTPUT = "out"  # The arrays in a parameter of this name must be writable.


class Array(NamedTuple):
    """A C-contiguous array."""

    dtype: np.dtype[Any]
    axes: int
    is_written: bool


class Record(NamedTuple):
    """A tuple. Its class is `tuple` itself if its fields have no names."""

    cls: type
    fields: dict[str, "Kind"]


Kind: TypeAlias = Array | Record | type  # The types are int, float and bool.


@cache
def parameters_of(function: Callable[..., Any]) -> dict[str, Kind]:
    """Return the kind of each parameter."""
    hints = get_type_hints(function, include_extras=True)
    return {
        name: _kind_of(hints.get(name), f"{function.__name__}: `{name}`", is_written=name == OUTPUT)
        for name in inspect.signature(function).parameters
    }


def _kind_of(hint: Any, place: str, *, is_written: bool) -> Kind:
    if hint in (int, float, bool):
        return hint  # type: ignore[no-any-return]
    axes = 1
    if get_origin(hint) is Annotated:
        hint, axes = get_args(hint)
    for item in np.sctypeDict.values():
        if hint == NDArray[item]:  # type: ignore[valid-type]  # What that is made of depends on NumPy's version.
            return Array(np.dtype(item), axes, is_written)
    if hasattr(hint, "_fields"):
        cls, hints = hint, get_type_hints(hint, include_extras=True)
    elif get_origin(hint) is tuple:
        cls, hints = tuple, {str(index): item for index, item in enumerate(get_args(hint))}
    else:
        raise TypeError(f"{place} must be annotated as int, float, bool, an array of `jit.py`, or a tuple of these.")
    fields = {name: _kind_of(item, f"{place}.`{name}`", is_written=is_written) for name, item in hints.items()}
    return Record(cls, fields)


def check(function: Callable[..., Any], arguments: Sequence[object]) -> None:
    """Raise a TypeError that names the first argument that is not as the kernel's annotations say."""
    parameters = parameters_of(function)
    if len(arguments) != len(parameters):
        raise TypeError(f"The kernel {function.__name__} takes {len(parameters)} arguments, not {len(arguments)}.")
    for (name, kind), argument in zip(parameters.items(), arguments, strict=True):
        _check(kind, argument, function.__name__, name)


def _check(kind: Kind, value: Any, kernel: str, name: str) -> None:
    if isinstance(kind, Record):
        wanted = f"a {kind.cls.__name__} of {len(kind.fields)} fields"
        is_fit = isinstance(value, tuple) and len(value) == len(kind.fields)
        if is_fit:
            for (field, field_kind), item in zip(kind.fields.items(), value, strict=True):
                _check(field_kind, item, kernel, f"{name}.{field}")
    elif isinstance(kind, Array):
        wanted = f"a {'writable ' if kind.is_written else ''}contiguous {kind.axes}-D array of {kind.dtype}"
        is_fit = isinstance(value, np.ndarray) and _is_array_fit(kind, value)
    else:
        wanted = f"a 64-bit {kind.__name__}"
        is_fit = _is_scalar_fit(kind, value)
    if not is_fit:
        raise TypeError(f"The kernel {kernel} is annotated to take {wanted} as `{name}`, but got {_described(value)}.")


def _is_array_fit(kind: Array, array: np.ndarray[Any, Any]) -> bool:
    if kind.is_written and not array.flags.writeable:
        return False
    return array.dtype == kind.dtype and array.ndim == kind.axes and array.flags.c_contiguous


def _is_scalar_fit(kind: type, value: Any) -> bool:
    if kind is float:
        return np.ndim(value) == 0 and isinstance(value, SupportsFloat)
    if kind is bool:
        return np.ndim(value) == 0
    try:
        return -(2**63) <= operator.index(value) < 2**63
    except TypeError:
        return False


def _described(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return f"a value of type {type(value).__name__}"
    access = "writable" if value.flags.writeable else "read-only"
    layout = "contiguous" if value.flags.c_contiguous else "strided"
    return f"a {access} {layout} {value.ndim}-D array of {value.dtype}"
