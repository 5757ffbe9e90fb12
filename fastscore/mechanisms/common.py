"""What every mechanism starts and ends with."""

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
    """The one draw that mechanisms make. NumPy's Generator has it."""

    def laplace(self, loc: float, scale: Any, size: Any) -> Any:
        """Independent Laplace values."""


Seed = int | np.random.SeedSequence | Noise | None


class Start(NamedTuple):
    """Checked arguments."""

    counts: Floats
    epsilon: float  # For one record.
    noise: Noise


def branch(seed: int | np.random.SeedSequence | None, *path: object) -> np.random.SeedSequence:
    """A stream of its own for each path, so that one seed never gives two releases the same noise."""
    if not isinstance(seed, np.random.SeedSequence):
        seed = np.random.SeedSequence(None if seed is None else whole_number("seed", seed, low=0))
    text = repr(path).encode()
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, zlib.crc32(text), *text))


def check_room(what: str, cells: int, bytes_each: int, memory: int | None = None, size: str | None = None) -> None:
    """Refuse a domain that would not fit, before anything is allocated. Without `memory`, half the machine is free."""
    if cells > 10_000 and (
        cells * bytes_each > (machine.memory() // 2 if memory is None else max(memory, SLACK)) or cells >= 1 << 31
    ):
        raise InputError(
            f"{size or f'The domain has {cells:,} cells, which is too large'} for {what} to hold in memory. "
            "Raise --memory, or use coarser keys or fewer categories. Noise that is added cell by cell streams at any "
            "size in privatize, and with --release-threshold needs no room for the empty cells."
        )


def start(
    name: str,
    counts: ArrayLike,
    epsilon: float,
    sensitivity: float,
    seed: Seed,
    *,
    axes: Sequence[int] = (),
    size: int = 64,
) -> Start:
    """Check the shared arguments. `axes` are the numbers of dimensions allowed, and `size` the bytes for a cell."""
    epsilon = number("epsilon", epsilon, LEAST_EPSILON, MOST_EPSILON)
    sensitivity = number("sensitivity", sensitivity, 1e-3, 1e6)
    try:
        array = np.asarray(counts)
    except ValueError:
        raise InputError(f"{name} needs a rectangular array of counts.") from None
    if array.dtype.kind not in "iufb" or not array.ndim or not array.size:
        raise InputError(f"{name} needs an array of counts, with at least one cell.")
    if axes and array.ndim not in axes:
        raise InputError(f"{name} needs a {' or '.join(f'{n}-D' for n in axes)} array, not one of shape {array.shape}.")
    check_room(name, array.size, size)
    if not (array.min() >= 0 and array.max() < 2**53):
        raise InputError(f"{name} needs counts that are finite, not negative, and below 2^53.")
    noise = seed if isinstance(seed, Noise) else np.random.default_rng(branch(seed, name, epsilon, sensitivity))
    return Start(np.ascontiguousarray(array, np.float64), epsilon / sensitivity, noise)


def noisy(values: Floats, scale: float, noise: Noise) -> Floats:
    """Values plus Laplace noise."""
    draws = np.asarray(noise.laplace(0.0, scale, values.shape), np.float64)
    return values + draws if not isinstance(noise, np.random.Generator) else np.add(values, draws, out=draws)


def release_groups(counts: Floats, groups: NDArray[np.integer], epsilon: float, noise: Noise) -> Floats:
    """Each group's true total plus noise, spread evenly over its cells."""
    totals = noisy(np.bincount(groups, counts.ravel()).astype(np.float64), 1 / epsilon, noise)
    return np.asarray((totals / np.bincount(groups))[groups].reshape(counts.shape))


def tidy(release: Floats, *, clip: bool, round_off: bool) -> Floats:
    """The steps after any mechanism, which cost no privacy."""
    release = np.maximum(release, 0.0) if clip else release
    return np.rint(release) + 0.0 if round_off else release
