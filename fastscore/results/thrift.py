"""As much of Thrift's compact protocol as Parquet's headers need.

A struct is given as a dict of its fields by number, and no integer may be negative.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import TypeAlias

_TRUE, _FALSE, _INT32, _INT64, _BINARY, _LIST, _STRUCT = 1, 2, 5, 6, 8, 9, 12
_LONG_LIST = 15  # From this length on, a list's length follows its header.

Field: TypeAlias = "bool | int | str | Struct | Blank | Sequence[Field] | Mapping[int, Field]"


class Int64(int):
    """Thrift tells these from 32-bit integers."""


class Struct(bytes):
    """A struct that has been written."""


class Blank(Enum):
    """A place in a `Form` for a value of some type."""

    INT32 = _INT32
    INT64 = _INT64
    BINARY = _BINARY


_TYPE_CODES = {int: _INT32, Int64: _INT64, str: _BINARY, list: _LIST, dict: _STRUCT, Struct: _STRUCT}


class Form:
    """A struct with blanks. Every column of every part has several structs, and filling these in is far quicker."""

    def __init__(self, fields: Mapping[int, Field]) -> None:
        pieces = (b"%b" if isinstance(piece, Blank) else piece.replace(b"%", b"%%") for piece in _pieces(fields))
        self._format = b"".join(pieces)

    def fill(self, *values: int | str | bytes) -> Struct:
        """Write the struct, with these values in its blanks in order of their fields' numbers."""
        return Struct(self._format % tuple(map(_scalar_bytes, values)))


def struct_of(fields: Mapping[int, Field]) -> Struct:
    """Write a struct that has no blanks."""
    return Form(fields).fill()


def varint(number: int) -> bytes:
    """Write a number with seven bits to a byte, the lowest first."""
    written = []
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    return bytes([*written, number])


@lru_cache(maxsize=1024)  # Most values come again in every column of every part.
def _scalar_bytes(value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(value << 1)
    data = value.encode() if isinstance(value, str) else value
    return varint(len(data)) + data


def _type_code(value: Field) -> int:
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    return value.value if isinstance(value, Blank) else _TYPE_CODES[type(value)]


def _pieces(value: Field) -> Iterator[bytes | Blank]:
    if isinstance(value, Struct | Blank):
        yield value
    elif isinstance(value, int | str):
        if not isinstance(value, bool):  # Its field's header holds that.
            yield _scalar_bytes(value)
    elif isinstance(value, Mapping):
        previous = 0
        for number in sorted(value):
            yield bytes([(number - previous) << 4 | _type_code(value[number])])
            yield from _pieces(value[number])
            previous = number
        yield b"\0"
    else:
        yield bytes([min(len(value), _LONG_LIST) << 4 | (_type_code(value[0]) if value else _STRUCT)])
        if len(value) >= _LONG_LIST:
            yield varint(len(value))
        for item in value:
            yield from _pieces(item)
