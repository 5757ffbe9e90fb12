"""As much of Thrift's compact protocol as Parquet's headers need."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

Field: TypeAlias = "bool | int | str | bytes | Sequence[Field] | Mapping[int, Field]"

_TRUE, _FALSE, _INT32, _INT64, _BINARY, _LIST, _STRUCT = 1, 2, 5, 6, 8, 9, 12
_LONG_LIST = 15  # From this length on, a list's length follows its header.


class Int64(int):
    """Thrift tells these from 32-bit integers."""


def varint(number: int) -> bytes:
    """Write a number with seven bits to a byte, the lowest first."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def _typed(value: Field) -> tuple[int, bytes]:
    """Return the code of a value's type, and its bytes."""
    if isinstance(value, bool):
        return _TRUE if value else _FALSE, b""
    if isinstance(value, int):
        return _INT64 if isinstance(value, Int64) else _INT32, varint(value << 1)
    if isinstance(value, Mapping):
        return _STRUCT, struct_bytes(value)
    if isinstance(value, str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return _BINARY, varint(len(data)) + data
    items = [_typed(item) for item in value]
    item_type = items[0][0] if items else _STRUCT
    header = bytes([min(len(items), _LONG_LIST) << 4 | item_type])
    if len(items) >= _LONG_LIST:
        header += varint(len(items))
    return _LIST, header + b"".join(data for _, data in items)


def struct_bytes(fields: Mapping[int, Field]) -> bytes:
    """Write a struct from its fields by number. A dict among them is a struct too, and no integer may be negative."""
    written = b""
    previous = 0
    for number in sorted(fields):
        type_code, data = _typed(fields[number])
        written += bytes([(number - previous) << 4 | type_code]) + data
        previous = number
    return written + b"\0"
