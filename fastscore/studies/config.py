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
    """A `release` that is given sets aside the file's sweep, and an `epsilon` that is given the file's release."""
    given = {name for name, value in options.items() if value is not None}
    set_aside = _SIMULATING if "release" in given else ("release",) if given & {"epsilon", "rho"} else ()
    return {
        name: value for name, value in with_config(options, known).items() if name in given or name not in set_aside
    }
