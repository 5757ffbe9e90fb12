"""Flags from a TOML file."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from fastscore.core import stores
from fastscore.core.errors import InputError, did_you_mean, quoted
from fastscore.core.validation import location, repeated

_ALIASES = {"map": "map_keys", "time": "time_keys", "gates": "gate"}
_PATHS = ("truth", "release", "out", "records_out", "tmp", "history", "junit", "config", "domain")
_MAPPINGS = ("where", "exclude", "cut", "level", "table")


def read_toml(path: str | os.PathLike[str]) -> dict[str, object]:
    """A whole file, or one clear error."""
    try:
        return tomllib.loads(Path(path).expanduser().read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML has to be.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def as_keywords(table: Mapping[str, object], known: Sequence[str], path: str | os.PathLike[str]) -> dict[str, object]:
    """A TOML table's flags as keywords. Its paths are relative to its file."""
    options: dict[str, object] = {}
    for written, value in table.items():
        name = written.lstrip("-").replace("-", "_")
        name = _ALIASES.get(name, name)
        if name not in known:
            spellings = [keyword.removesuffix("_keys") for keyword in known]
            raise InputError(f"In {path}, there is no setting {quoted(written)}.{did_you_mean(name, spellings)}")
        if name in options:
            raise InputError(f"In {path}, {quoted(written)} is set twice, in two spellings.")
        paths = repeated(value) if name == "lookup" else [value] * (name in _PATHS)
        if (isinstance(value, dict) and name not in _MAPPINGS) or not all(
            isinstance(own, str) and own for own in paths
        ):
            raise InputError(f"In {path}, {quoted(written)} must be {'a path' if paths else 'a value or a list'}.")
        folder = Path(path).expanduser().parent
        found = [own if stores.is_url(own) else os.path.join(folder, stores.local_path(str(own))) for own in paths]
        options[name] = found if name == "lookup" else found[0] if found else value
    return options


def layered(below: Mapping[str, object], above: Mapping[str, object]) -> dict[str, object]:
    """`above` wins, where it is not None. Gates add up instead, so that none is lost by giving another."""
    layers = [{name: value for name, value in layer.items() if value is not None} for layer in (below, above)]
    given = [layer["gate"] for layer in layers if "gate" in layer]
    gates = [gate for some in given for gate in (some if isinstance(some, list | tuple | set) else [some])]
    for given_name, other in (("epsilon", "rho"), ("rho", "epsilon")):  # Two ways to state one budget.
        if given_name in layers[1]:
            layers[0].pop(other, None)
    return layers[0] | layers[1] | ({"gate": gates} if gates else {})


def with_config(options: Mapping[str, object], known: Sequence[str]) -> dict[str, object]:
    """Options laid over those of the file that their `config` names, if any."""
    path = location("config", options.get("config"))
    from_file = {} if path is None else as_keywords(read_toml(path), [name for name in known if name != "config"], path)
    return layered(from_file, {**options, "config": None})
