"""From 32-bit floats to the decimals that they show."""

import math

import numpy as np
from numpy.typing import NDArray

from fastscore.kernels.jit import Floats, kernel

_POWERS = np.array([float(f"1e{exponent}") for exponent in range(60)])
_SURE_DIGITS, _MOST_DIGITS = 6, 9  # A 32-bit float keeps any decimal of so few digits, and so many tell it apart.


@kernel
def widen(narrow: NDArray[np.float32], out: Floats) -> None:
    """Write the shortest decimal that rounds to each value, as printing and parsing would, but many times faster."""
    for line in range(len(narrow)):
        value = out[line] = np.float64(narrow[line])
        if value == 0 or not math.isfinite(value):
            continue
        first_digit = math.floor(math.log10(abs(value)))
        for digits in range(_SURE_DIGITS, _MOST_DIGITS + 1):
            decimals = digits - 1 - first_digit
            power = _POWERS[abs(decimals)]
            rounded = np.rint(value * power) / power if decimals >= 0 else np.rint(value / power) * power
            if np.float32(rounded) == narrow[line]:
                out[line] = rounded
                break
