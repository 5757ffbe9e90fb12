"""A mechanism as the commands name it: one of ours with its options, or the user's own function."""

import inspect
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from fastscore import mechanisms
from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.validation import choice
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.accounting import sigma_of
from fastscore.mechanisms.common import Noise, Seed, branch
from fastscore.mechanisms.distributions import Distribution, Gaussian, Laplace

GAUSSIAN = ("gaussian", "discrete_gaussian")
PER_CELL = ("laplace", "geometric", *GAUSSIAN)
WHOLE = ("geometric", "discrete_gaussian")
MOST_AXES = 30
TWO_DIMENSIONAL = ("agrid", "dawa")
# Hill et al.'s names: the mechanism that each is, and how many times the sensitivity it assumes.
VARIANTS = {"cell": ("laplace", 1), "basic": ("laplace", 2), "adhoc": ("privelet", 2)}
_ONE_AT_A_TIME = threading.Lock()  # Nobody has promised that a user's function is safe on threads.


class Budget(NamedTuple):
    """What one release may spend."""

    epsilon: float  # With ρ, its equivalent at δ.
    sensitivity: float = 1.0
    rho: float | None = None
    delta: float | None = None
    l2_sensitivity: float | None = None

    @property
    def for_gaussian(self) -> dict[str, float | None]:
        """As keywords."""
        return {**self._asdict(), "epsilon": self.epsilon if self.rho is None else None}


@dataclass(frozen=True)
class Mechanism:
    """Such as `laplace`, or `kdtree:entropy_threshold=0.8`."""

    name: str
    options: tuple[tuple[str, str], ...] = ()
    function: Callable[..., object] | None = field(default=None, repr=False)  # The user's own.

    @classmethod
    def parse(cls, text: object) -> "Mechanism":
        """A name, and options after colons. A list in an option is joined with +."""
        if isinstance(text, Mechanism):
            return text
        if callable(text):
            return cls(str(getattr(text, "__name__", type(text).__name__)), (), text)
        name, *pairs = (part.strip() for part in str(text).split(":"))
        if "." in name and not pairs:
            return cls(name, (), _imported(name))
        choice("mechanism", name, [*mechanisms.__all__, *VARIANTS])
        known = [
            option
            for option in list(inspect.signature(getattr(mechanisms, name, mechanisms.laplace)).parameters)[4:]
            if option != "workload" and name not in GAUSSIAN
        ]
        options = {}
        for pair in pairs:
            option, _, value = pair.partition("=")
            if (option := option.replace("-", "_")) not in known or not value:
                raise InputError(
                    f"{name} takes {', '.join(f'{own}=…' for own in known) or 'no options'}, not {quoted(pair)}."
                    + did_you_mean(option, known)
                )
            options[option] = value
        mechanism = cls(name, tuple(sorted(options.items())))
        if options:  # Only the mechanism knows which values it takes, so try it on a table that costs nothing.
            mechanism.run(np.ones((1,) * (MOST_AXES if "plain_axes" in options else 2)), Budget(1), seed=0)
        return mechanism

    def run(self, counts: Floats, budget: Budget, seed: Seed) -> Floats:
        """Privatize an array. A 2-D mechanism sees all but the last axis as one."""
        if self.function:
            return _call(self.function, self.name, counts, budget, seed)
        if self.name in GAUSSIAN:
            return np.asarray(getattr(mechanisms, self.name)(counts, **budget.for_gaussian, seed=seed))
        epsilon, sensitivity = budget.epsilon, budget.sensitivity
        shaped = counts.reshape(-1, counts.shape[-1]) if self.name in TWO_DIMENSIONAL else counts
        options = {name: _option_value(value) for name, value in self.options}
        name, times = VARIANTS.get(self.name, (self.name, 1))
        if self.name == "adhoc":
            options["plain_axes"] = range(shaped.ndim)
        try:
            raw = getattr(mechanisms, name)(shaped, epsilon, seed=seed, sensitivity=times * sensitivity, **options)
        except InputError as error:
            spelling, _, complaint = str(error).partition(" ")
            if option := next((own for own in options if flag(own) == spelling), None):
                raise InputError(f"The option {option} of {self.name} {complaint}") from None
            raise
        return np.asarray(raw).reshape(counts.shape)

    def is_one_of(self, names: tuple[str, ...]) -> bool:
        """A user's function may have the name of one of ours."""
        return self.name in names and not self.function

    def distribution(self, budget: Budget) -> Distribution | None:
        """The noise of each cell, if that is all that it adds."""
        if self.options or not self.is_one_of(PER_CELL):
            return None
        if self.name not in GAUSSIAN:
            return Laplace(budget.sensitivity / budget.epsilon, is_whole=self.name in WHOLE)
        l2, is_whole = budget.l2_sensitivity or budget.sensitivity, self.name in WHOLE
        sigma = sigma_of(budget.for_gaussian["epsilon"], budget.rho, budget.delta, l2, is_discrete=is_whole)
        return Gaussian(sigma, is_whole=is_whole)

    @property
    def imitates_dpcomp(self) -> bool:
        """Then it is not private at its ε."""
        return any(name == "dpcomp" and _option_value(value) for name, value in self.options)

    @property
    def options_text(self) -> str:
        """The options as they are written."""
        return ":".join(f"{name}={value}" for name, value in self.options)

    def __str__(self) -> str:
        return f"{self.name}:{self.options_text}".rstrip(":")


def _option_value(text: str) -> Any:
    return {"true": True, "false": False, "none": None}.get(text.lower(), text.split("+") if "+" in text else text)


def _imported(path: str) -> Callable[..., object]:
    module, _, name = path.rpartition(".")
    try:
        function: Callable[..., object] = getattr(import_module(module), name)
    except Exception as error:  # The module is the user's, and may raise anything.
        raise InputError(
            f"--mechanism {quoted(path, 200)} cannot be imported: {type(error).__name__}: {error}"
        ) from error
    if not callable(function):
        raise InputError(f"--mechanism {quoted(path, 200)} is not a function.")
    return function


def _call(function: Callable[..., object], name: str, counts: Floats, budget: Budget, seed: Seed) -> Floats:
    """Whatever goes wrong is reported as the function's fault. Its own message could quote the truth."""
    assert not isinstance(seed, Noise)
    own_seed, fault = int(branch(seed, budget.epsilon).generate_state(1)[0]), f"The mechanism {quoted(name, 200)}"
    try:
        with _ONE_AT_A_TIME:
            answer = function(counts.copy(), budget.epsilon, seed=own_seed, sensitivity=budget.sensitivity)
    except Exception as error:
        raise InputError(
            f"{fault} raised {type(error).__name__}. It is called as f(counts, epsilon, seed=…, sensitivity=…). "
            "Set FASTSCORE_DEBUG=1 to see where."
        ) from error
    try:
        release = np.array(answer, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{fault} returned a {type(answer).__name__}, and not an array of numbers.") from None
    if release.shape != counts.shape:
        raise InputError(f"{fault} returned the shape {release.shape} for counts of the shape {counts.shape}.")
    if not (abs(release) < 2**53).all():
        raise InputError(f"{fault} returned a NaN, or a count that is infinite or beyond 2^53.")
    return release
