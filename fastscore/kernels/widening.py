"""Widening 32-bit floats to the decimals that they show."""

import math

import numpy as np
from numpy.typing import NDArray

from fastscore.kernels.jit import Floats, kernel

_POWERS = np.array([float(f"1e{exponent}") for exponent in range(60)])
_SURE_DIGITS = 6  # A 32-bit float keeps any decimal of so few digits.
_MOST_DIGITS = 9  # So many digits tell any two such floats apart.


@kernel
def widen(narrow: NDArray[np.float32], out: Floats) -> None:
    """Write the shortest decimal that rounds to each value, as printing and parsing would, but many times faster."""
    for line in range(len(narrow)):
        value = np.float64(narrow[line])
        out[line] = value
        if value == 0 or not math.isfinite(value):
            continue
        leading_power = math.floor(math.log10(abs(value)))
        for digits in range(_SURE_DIGITS, _MOST_DIGITS + 1):
            decimals = digits - 1 - leading_power
            power = _POWERS[abs(decimals)]
            rounded = np.rint(value * power) / power if decimals >= 0 else np.rint(value / power) * power
            if np.float32(rounded) == narrow[line]:
                out[line] = rounded
                break
