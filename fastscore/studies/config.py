"""Flags from a TOML file, for a study that either judges a release or simulates some."""

from collections.abc import Mapping, Sequence

from fastscore.core.config import with_config

_SIMULATING = (
    "mechanism",
    "epsilon",
    "sensitivity",
    "clip",
    "round",
    "repeats",
    "entropy_threshold",
    "rho",
    "delta",
    "l2_sensitivity",
    "release_threshold",
)


def with_study_config(options: Mapping[str, object], known: Sequence[str]) -> dict[str, object]:
    """Add the flags of the config file to those that were given.

    A `release` that is given sets aside the file's sweep, and an ε or ρ that is given sets aside the file's release.
    """
    given = {name for name, value in options.items() if value is not None}
    set_aside: set[str] = set()
    if "release" in given:
        set_aside = set(_SIMULATING) - given
    elif "epsilon" in given or "rho" in given:
        set_aside = {"release"}
    return {name: value for name, value in with_config(options, known).items() if name not in set_aside}
