"""Reading plain values of flags without Pydantic, which Typer would take a tenth of a second to import."""

import re
from functools import partial
from typing import Any

from typer.core import TyperCommand, TyperGroup

_NUMBERS = {int: re.compile(r"-?[0-9]{1,18}"), float: re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")}


class PlainCommand(TyperCommand):
    """A command that leaves to Typer only the values that are not plain, and so every message about a bad one."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _read_plainly(super().get_params(ctx))


class PlainGroup(TyperGroup):
    """The same, for the flags that come before a command."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _read_plainly(super().get_params(ctx))


def _read_plainly(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if hasattr(parameter, "type_descriptor"):
            parameter.process_value = partial(_read, parameter)
    return parameters


def _read(parameter: Any, context: object, value: object) -> object:
    wanted = parameter.type_descriptor.annotation
    is_repeatable = parameter.multiple or parameter.nargs == -1
    if value is None and not parameter.required:  # No callback of ours or Typer's acts on a flag that is not given.
        return () if is_repeatable else None
    if parameter.callback is None:
        if type(value) is wanted:
            return value
        if wanted == list[str] and isinstance(value, list | tuple) and value:
            return list(value)
        if wanted in _NUMBERS and isinstance(value, str) and _NUMBERS[wanted].fullmatch(value):
            return wanted(value)
    return type(parameter).process_value(parameter, context, value)
