"""As much of Thrift's compact protocol as Parquet's headers need."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

Field: TypeAlias = "bool | int | str | bytes | Sequence[Field] | Mapping[int, Field]"

_INT32, _INT64, _BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12


class Int64(int):
    """Thrift tells these from 32-bit integers."""


def varint(number: int) -> bytes:
    """Seven bits to a byte, the lowest first."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def _typed(value: Field) -> tuple[int, bytes]:
    if isinstance(value, bool):
        return 2 - value, b""
    if isinstance(value, int):
        return _INT64 if isinstance(value, Int64) else _INT32, varint(value << 1)
    if isinstance(value, Mapping):
        return _STRUCT, struct_bytes(value)
    if isinstance(value, str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return _BINARY, varint(len(data)) + data
    kinds, items = zip(*map(_typed, value), strict=True) if value else ((_STRUCT,), ())
    size = bytes([min(len(items), 15) << 4 | kinds[0]]) + (varint(len(items)) if len(items) >= 15 else b"")
    return _LIST, size + b"".join(items)


def struct_bytes(fields: Mapping[int, Field]) -> bytes:
    """A struct, from its fields by number. A dict among them is a struct too, and no integer may be negative."""
    data, previous = b"", 0
    for number in sorted(fields):
        kind, own = _typed(fields[number])
        data, previous = data + bytes([number - previous << 4 | kind]) + own, number
    return data + b"\0"
