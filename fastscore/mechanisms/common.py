"""The steps that mechanisms share: checking their arguments, seeding and drawing noise, and tidying a release."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.core import machine
from fastscore.core.errors import InputError
from fastscore.core.validation import number, whole_number
from fastscore.kernels.jit import Floats

LEAST_EPSILON, MOST_EPSILON = 1e-9, 1e9
SLACK = 50_000_000  # Bytes that are nothing beside what the libraries take.


@runtime_checkable
class Noise(Protocol):
    """A source of the one kind of draw that mechanisms need. NumPy's Generator is one."""

    def laplace(self, loc: float, scale: Any, size: Any) -> Any:
        """Draw independent Laplace values."""


Seed = int | np.random.SeedSequence | Noise | None


class CheckedArguments(NamedTuple):
    """The arguments that every mechanism takes, ready for use."""

    counts: Floats
    epsilon: float  # For one record: it has been divided by the sensitivity.
    noise: Noise


def branch(seed: int | np.random.SeedSequence | None, *path: object) -> np.random.SeedSequence:
    """Derive a separate stream from a seed for each path, so that one seed never gives two releases the same noise."""
    if seed is None:
        root = np.random.SeedSequence()
    elif isinstance(seed, np.random.SeedSequence):
        root = seed
    else:
        root = np.random.SeedSequence(whole_number("seed", seed, low=0))
    path_bytes = repr(path).encode()
    return np.random.SeedSequence(root.entropy, spawn_key=(*root.spawn_key, zlib.crc32(path_bytes), *path_bytes))


def check_room(what: str, cells: int, bytes_each: int, memory: int | None = None, size: str | None = None) -> None:
    """Refuse a domain that would not fit, before anything is allocated.

    `what` names the work that needs the room. Without `memory`, half the machine's is taken to be free. `size`
    replaces the opening of the message, which says how large the domain is.
    """
    if cells <= 10_000:
        return
    free_bytes = machine.memory() // 2 if memory is None else max(memory, SLACK)
    if cells * bytes_each > free_bytes or cells >= 1 << 31:
        opening = size or f"The domain has {cells:,} cells, which is too large"
        raise InputError(
            f"{opening} for {what} to hold in memory. "
            "Raise --memory, or use coarser keys or fewer categories. Noise that is added cell by cell streams at any "
            "size in privatize, and with --release-threshold needs no room for the empty cells."
        )


def check_arguments(
    name: str,
    counts: ArrayLike,
    epsilon: float,
    sensitivity: float,
    seed: Seed,
    *,
    axes: Sequence[int] = (),
    bytes_per_cell: int = 64,
) -> CheckedArguments:
    """Check the arguments that every mechanism takes, and seed its noise.

    `axes` lists the numbers of dimensions that the mechanism allows, and is empty if it allows any.
    """
    epsilon = number("epsilon", epsilon, LEAST_EPSILON, MOST_EPSILON)
    sensitivity = number("sensitivity", sensitivity, 1e-3, 1e6)
    checked_counts = _checked_counts(name, counts, axes, bytes_per_cell)
    noise = seed if isinstance(seed, Noise) else np.random.default_rng(branch(seed, name, epsilon, sensitivity))
    return CheckedArguments(checked_counts, epsilon / sensitivity, noise)


def _checked_counts(name: str, counts: ArrayLike, axes: Sequence[int], bytes_per_cell: int) -> Floats:
    try:
        array = np.asarray(counts)
    except ValueError:
        raise InputError(f"{name} needs a rectangular array of counts.") from None
    if array.dtype.kind not in "iufb" or not array.ndim or not array.size:
        raise InputError(f"{name} needs an array of counts, with at least one cell.")
    if axes and array.ndim not in axes:
        allowed = " or ".join(f"{dimensions}-D" for dimensions in axes)
        raise InputError(f"{name} needs a {allowed} array, not one of shape {array.shape}.")
    check_room(name, array.size, bytes_per_cell)
    if not (array.min() >= 0 and array.max() < 2**53):  # A NaN fails both comparisons.
        raise InputError(f"{name} needs counts that are finite, not negative, and below 2^53.")
    return np.ascontiguousarray(array, np.float64)


def noisy(values: Floats, scale: float, noise: Noise) -> Floats:
    """Return the values plus Laplace noise."""
    draws = np.asarray(noise.laplace(0.0, scale, values.shape), np.float64)
    if isinstance(noise, np.random.Generator):  # Only its draws are sure to be a new array, which may be overwritten.
        return np.add(values, draws, out=draws)
    return values + draws


def release_groups(counts: Floats, group_of_cell: NDArray[np.integer], epsilon: float, noise: Noise) -> Floats:
    """Add noise to each group's true total, and spread that evenly over the group's cells."""
    totals = noisy(np.bincount(group_of_cell, counts.ravel()).astype(np.float64), 1 / epsilon, noise)
    return spread_evenly(totals, group_of_cell, counts.shape)


def spread_evenly(totals: Floats, group_of_cell: NDArray[np.integer], shape: tuple[int, ...]) -> Floats:
    """Return an array in which each cell has an equal share of its group's total."""
    means = totals / np.bincount(group_of_cell)
    return np.asarray(means[group_of_cell].reshape(shape))


def tidy(release: Floats, *, clip: bool, round_off: bool) -> Floats:
    """Clip a release at 0 and round it, as asked. These steps can follow any mechanism, and cost no privacy."""
    if clip:
        release = np.maximum(release, 0.0)
    if round_off:
        release = np.rint(release) + 0.0  # Adding 0 turns -0 into 0.
    return release
