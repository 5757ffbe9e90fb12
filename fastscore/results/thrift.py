"""As much of Thrift's compact protocol as Parquet's headers need."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

Field: TypeAlias = "bool | int | str | bytes | Sequence[Field] | Mapping[int, Field]"


class Int64(int):
    """Thrift tells these from 32-bit integers."""


_TRUE, _FALSE, _INT32, _INT64, _BINARY, _LIST, _STRUCT = 1, 2, 5, 6, 8, 9, 12
_TYPE_CODES = {bool: _TRUE, int: _INT32, Int64: _INT64, str: _BINARY, bytes: _BINARY, list: _LIST, dict: _STRUCT}
_LONG_LIST = 15  # From this length on, a list's length follows its header.


def varint(number: int) -> bytes:
    """Write a number with seven bits to a byte, the lowest first."""
    written = []
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    return bytes([*written, number])


@lru_cache(maxsize=1024, typed=True)  # Most values come again in every column of every part.
def _scalar_bytes(value: int | str | bytes) -> bytes:
    if isinstance(value, bool):  # Its field's header holds it.
        return b""
    if isinstance(value, int):
        return varint(value << 1)
    data = value.encode() if isinstance(value, str) else value
    return varint(len(data)) + data


def _list_bytes(items: Sequence[Any]) -> bytes:
    item_type = _TYPE_CODES[type(items[0])] if items else _STRUCT
    header = bytes([min(len(items), _LONG_LIST) << 4 | item_type])
    if len(items) >= _LONG_LIST:
        header += varint(len(items))
    return header + b"".join(map(_WRITERS[item_type], items))


def struct_bytes(fields: Mapping[int, Field]) -> bytes:
    """Write a struct from its fields by number. A dict among them is a struct too, and no integer may be negative."""
    written = bytearray()
    previous = 0
    for number in sorted(fields):
        value = fields[number]
        type_code = _FALSE if value is False else _TYPE_CODES[type(value)]
        written.append((number - previous) << 4 | type_code)
        written += _WRITERS[type_code](value)
        previous = number
    return bytes(written) + b"\0"


_WRITERS: dict[int, Callable[[Any], bytes]] = {
    **dict.fromkeys([_TRUE, _FALSE, _INT32, _INT64, _BINARY], _scalar_bytes),
    _LIST: _list_bytes,
    _STRUCT: struct_bytes,
}
