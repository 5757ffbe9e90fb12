"""As much of Thrift's compact protocol as Parquet's headers need."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Field: TypeAlias = "bool | int | str | bytes | Sequence[Field] | Mapping[int, Field]"


class Int64(int):
    """Thrift tells these from 32-bit integers."""


_TRUE, _FALSE, _INT32, _INT64, _BINARY, _LIST, _STRUCT = 1, 2, 5, 6, 8, 9, 12
_TYPE_CODES = {bool: _TRUE, int: _INT32, Int64: _INT64, str: _BINARY, bytes: _BINARY, list: _LIST, dict: _STRUCT}
_LONG_LIST = 15  # From this length on, a list's length follows its header.


def _add_varint(written: bytearray, number: int) -> None:
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    written.append(number)


def varint(number: int) -> bytes:
    """Write a number with seven bits to a byte, the lowest first."""
    written = bytearray()
    _add_varint(written, number)
    return bytes(written)


def _add_value(written: bytearray, type_code: int, value: Any) -> None:
    """Add a value. A boolean needs nothing, since its field's header holds it."""
    if type_code in (_INT32, _INT64):
        _add_varint(written, value << 1)
    elif type_code == _STRUCT:
        previous = 0
        for number, field in sorted(value.items()):
            field_type = _FALSE if field is False else _TYPE_CODES[type(field)]
            written.append((number - previous) << 4 | field_type)
            _add_value(written, field_type, field)
            previous = number
        written.append(0)
    elif type_code == _BINARY:
        data = value.encode() if isinstance(value, str) else value
        _add_varint(written, len(data))
        written += data
    elif type_code == _LIST:
        item_type = _TYPE_CODES[type(value[0])] if value else _STRUCT
        written.append(min(len(value), _LONG_LIST) << 4 | item_type)
        if len(value) >= _LONG_LIST:
            _add_varint(written, len(value))
        for item in value:
            _add_value(written, item_type, item)


def struct_bytes(fields: Mapping[int, Field]) -> bytes:
    """Write a struct from its fields by number. A dict among them is a struct too, and no integer may be negative."""
    written = bytearray()
    _add_value(written, _STRUCT, fields)
    return bytes(written)
