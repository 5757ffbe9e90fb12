"""Checks of the values that users give to options."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence

from fastscore.core.errors import InputError, did_you_mean, flag, quoted

MIN_MEMORY = 1_000_000


def number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Check for a finite number in a closed range. A Float32 keeps the decimal that it shows."""
    try:
        result = math.nan if isinstance(value, bool) else float(str(value))
    except ValueError:
        result = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (math.isfinite(result) and low <= result <= high):
        limits = f"from {low:,.15g} to {high:,.15g}" if high < math.inf else f"of at least {low:,.15g}"
        raise InputError(f"{flag(name)} must be a number {limits}, not {quoted(value)}.")
    return result


def whole_number(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Check for an integer in a closed range."""
    result = number(name, value, low, high)
    if not result.is_integer():
        raise InputError(f"{flag(name)} must be a whole number, not {quoted(value)}.")
    return int(value) if isinstance(value, numbers.Integral) else int(result)


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    """Check for one of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{flag(name)} must be one of {', '.join(choices)}, not {quoted(value)}.")
    return value


def switch(name: str, value: object) -> bool:
    """Check for true or false, and not a word that merely looks like one."""
    if value not in (True, False):
        raise InputError(f"{flag(name)} must be true or false, not {quoted(value)}.")
    return bool(value)


def listed(value: object) -> tuple[object, ...]:
    """Turn a comma-separated text, a list or one value into a tuple."""
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",")) if value.strip() else ()
    if isinstance(value, Iterable):
        return tuple(value)
    return () if value is None else (value,)


def names(value: object) -> tuple[str, ...]:
    """Read some names of columns. A name that holds a comma has to come in a list."""
    return tuple(str(name).strip() for name in listed(value))


def size_in_bytes(value: object) -> int:
    """Read a size such as '2GB' or '512 MiB', or a number of bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(value).strip().lower())
    if not match:
        raise InputError(f"--memory must be a size such as 500MB or 2GB, not {quoted(value)}.")
    amount, prefix, binary = match.groups()
    size = int(float(amount) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
    if size < MIN_MEMORY:
        raise InputError(f"--memory must be at least 1MB, not {quoted(value)}.")
    return size


def reject_unknown(options: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a misspelt setting, which must not fall back to its default."""
    for name in options:
        if name not in known:
            raise InputError(f"There is no setting {quoted(name)}.{did_you_mean(name, known)}")


def location(name: str, value: object) -> str | None:
    """Check for a path or a URL, if one is given."""
    if value is not None and not isinstance(value, str | os.PathLike):
        raise InputError(f"{flag(name)} must be a path, not {quoted(value)}.")
    return None if value is None else str(os.fspath(value))


def repeated(value: object) -> tuple[object, ...]:
    """Return the values of a repeatable flag, whether one was given or a list."""
    if isinstance(value, list | tuple | set):
        return tuple(value)
    return () if value is None else (value,)


def assignments(name: str, value: object, *, joins_lists: bool = False) -> tuple[str, ...]:
    """Read texts of the form COLUMN=VALUE from one, a list, or a mapping whose values may be lists."""
    if isinstance(value, Mapping):
        assigned = []
        for column, given in value.items():
            values = list(map(str, repeated(given)))
            if joins_lists:
                values = [",".join(values)]
            assigned += [f"{column}={text}" for text in values]
        return tuple(assigned)
    texts = tuple(map(str, repeated(value)))
    for text in texts:
        if not text.partition("=")[0].strip() or "=" not in text:
            raise InputError(f"{flag(name)} must have the form COLUMN=VALUE, not {quoted(text)}.")
    return texts


def by_column(texts: Iterable[str]) -> dict[str, list[str]]:
    """Gather the values that some `assignments` give each column."""
    values: dict[str, list[str]] = {}
    for text in texts:
        column, _, value = text.partition("=")
        values.setdefault(column.strip(), []).append(value.strip())
    return values
