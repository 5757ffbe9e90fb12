"""Flags from a TOML file."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from fastscore.core import stores
from fastscore.core.errors import InputError, did_you_mean, quoted
from fastscore.core.validation import location, repeated

_ALIASES = {"map": "map_keys", "time": "time_keys", "gates": "gate"}
_TABLES = ("truth", "release", "lookup", "domain", "holdout")
_PATHS = (*_TABLES, "out", "records_out", "tmp", "history", "junit", "config")
_MAPPINGS = ("value", "tolerance", "where", "exclude", "cut", "level", "table")


def read_toml(path: str | os.PathLike[str]) -> dict[str, object]:
    """Read a whole file, or raise one clear error."""
    try:
        return tomllib.loads(Path(path).expanduser().read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML has to be.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def as_keywords(table: Mapping[str, object], known: Sequence[str], path: str | os.PathLike[str]) -> dict[str, object]:
    """Turn the flags of a TOML table into keywords. Its paths are relative to its file."""
    options: dict[str, object] = {}
    for written, value in table.items():
        name = written.lstrip("-").replace("-", "_")
        name = _ALIASES.get(name, name)
        if name not in known:
            spellings = [keyword.removesuffix("_keys") for keyword in known]
            raise InputError(f"In {path}, there is no setting {quoted(written)}.{did_you_mean(name, spellings)}")
        if name in options:
            raise InputError(f"In {path}, {quoted(written)} is set twice, in two spellings.")
        if name in _TABLES and stores.STANDARD_INPUT in repeated(value):
            raise InputError(
                f"In {path}, {quoted(written)} is -, but only the command line can name standard input. Give a path."
            )
        if name == "lookup":
            options[name] = [_beside(path, lookup, written) for lookup in repeated(value)]
        elif name in _PATHS:
            options[name] = _beside(path, value, written)
        elif isinstance(value, dict) and name not in _MAPPINGS:
            raise InputError(f"In {path}, {quoted(written)} must be a value or a list.")
        else:
            options[name] = value
    return options


def _beside(file: str | os.PathLike[str], given: object, setting: str) -> str:
    """Resolve a path that a setting of a file gives. A URL stays as it is."""
    if not isinstance(given, str) or not given:
        raise InputError(f"In {file}, {quoted(setting)} must be a path.")
    if stores.is_url(given):
        return given
    return os.path.join(Path(file).expanduser().parent, stores.local_path(given))


def layered(below: Mapping[str, object], above: Mapping[str, object]) -> dict[str, object]:
    """Lay options over others, where they are not None. Gates add up instead, so that giving one loses none."""
    lower = {name: value for name, value in below.items() if value is not None}
    upper = {name: value for name, value in above.items() if value is not None}
    if "epsilon" in upper:  # ε and ρ are two ways to state one budget.
        lower.pop("rho", None)
    if "rho" in upper:
        lower.pop("epsilon", None)
    options = lower | upper
    if gates := [*repeated(lower.get("gate")), *repeated(upper.get("gate"))]:
        options["gate"] = gates
    return options


def with_config(options: Mapping[str, object], known: Sequence[str]) -> dict[str, object]:
    """Lay options over those of the file that their `config` names, if it names one."""
    path = location("config", options.get("config"))
    from_file = {}
    if path is not None:
        from_file = as_keywords(read_toml(path), [name for name in known if name != "config"], path)
    return layered(from_file, {**options, "config": None})
