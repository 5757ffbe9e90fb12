"""A mechanism as the commands name it: one of ours with its options, or the user's own function."""

import inspect
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from fastscore import mechanisms
from fastscore.core.errors import InputError, did_you_mean, flag, in_flags, quoted
from fastscore.core.validation import choice
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.accounting import sigma_of
from fastscore.mechanisms.common import Noise, Seed, branch
from fastscore.mechanisms.distributions import Distribution, Gaussian, Laplace

GAUSSIAN = ("gaussian", "discrete_gaussian")
PER_CELL = ("laplace", "geometric", *GAUSSIAN)
WHOLE = ("geometric", "discrete_gaussian")  # These release whole numbers.
MOST_AXES = 30
SHARED_PARAMETERS = 4  # Every mechanism takes the counts, ε, a seed and a sensitivity before its options.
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
    release_threshold: float | None = None

    @property
    def for_gaussian(self) -> dict[str, float | None]:
        """The budget as keywords of the Gaussian mechanisms, which take either ε or ρ."""
        keywords = {name: getattr(self, name) for name in ("sensitivity", "rho", "delta", "l2_sensitivity")}
        return keywords | {"epsilon": self.epsilon if self.rho is None else None}


@dataclass(frozen=True)
class Mechanism:
    """A mechanism with its options, such as `laplace` or `kdtree:entropy_threshold=0.8`."""

    name: str
    options: tuple[tuple[str, str], ...] = ()
    function: Callable[..., object] | None = field(default=None, repr=False)  # The user's own.

    @classmethod
    def parse(cls, text: object) -> "Mechanism":
        """Read a function, its path as module.function or module:function, or a name with options after colons.

        A list in an option is joined with +.
        """
        if isinstance(text, Mechanism):
            return text
        if callable(text):
            return cls(str(getattr(text, "__name__", type(text).__name__)), function=text)
        name, *pairs = (part.strip() for part in str(text).split(":"))
        our_names = [*mechanisms.__all__, *VARIANTS]
        if "." in name and not pairs:
            return cls(name, function=_import_function(name))
        if name not in our_names and len(pairs) == 1 and pairs[0].isidentifier():
            path = f"{name}:{pairs[0]}"
            return cls(path, function=_import_function(path))
        choice("mechanism", name, our_names)
        options = _parse_options(name, pairs)
        mechanism = cls(name, tuple(sorted(options.items())))
        if options:  # Only the mechanism knows which values it takes, so try it on a table that costs nothing.
            axes = MOST_AXES if "plain_axes" in options else 2
            mechanism.run(np.ones((1,) * axes), Budget(1), seed=0)
        return mechanism

    def run(self, counts: Floats, budget: Budget, seed: Seed) -> Floats:
        """Privatize an array. A 2-D mechanism sees all but the last axis as one."""
        if self.function:
            return _call_users_function(self.function, self.name, counts, budget, seed)
        if self.name in GAUSSIAN:
            return np.asarray(getattr(mechanisms, self.name)(counts, **budget.for_gaussian, seed=seed))
        shaped = counts.reshape(-1, counts.shape[-1]) if self.name in TWO_DIMENSIONAL else counts
        options = {name: _option_value(value) for name, value in self.options}
        if self.name == "adhoc":
            options["plain_axes"] = range(shaped.ndim)
        function_name, sensitivity_factor = VARIANTS.get(self.name, (self.name, 1))
        function = getattr(mechanisms, function_name)
        sensitivity = sensitivity_factor * budget.sensitivity
        try:
            release = function(shaped, budget.epsilon, seed=seed, sensitivity=sensitivity, **options)
        except InputError as error:
            # A complaint about a value starts with a flag, but the user gave that value as an option.
            first_word, _, complaint = in_flags(error).partition(" ")
            for option in options:
                if flag(option) == first_word:
                    raise InputError(f"The option {option} of {self.name} {complaint}") from None
            raise
        return np.asarray(release).reshape(counts.shape)

    def is_one_of(self, names: tuple[str, ...]) -> bool:
        """Say whether this is one of our mechanisms with these names. A user's function may have such a name too."""
        return self.name in names and not self.function

    def l2_sensitivity(self, budget: Budget) -> float | None:
        """Return the Δ₂ that the user stated, if this mechanism's noise relies on it."""
        return budget.l2_sensitivity if budget.rho or self.is_one_of(GAUSSIAN) else None

    def check_takes_rho(self) -> None:
        """Refuse a mechanism that cannot spend ρ. A user's function must name it, or it might spend ρ as an ε."""
        if self.function is None and self.name not in GAUSSIAN:
            raise InputError(
                "--rho is for gaussian, discrete_gaussian and your own function. To compare Gaussian noise with other "
                "mechanisms, give --epsilon and --delta."
            )
        if self.function and "rho" not in _parameters_of(self.function):
            raise InputError(
                f"The mechanism {quoted(self.name, 200)} has no parameter rho. Under --rho it is called as "
                "f(counts, rho=…, seed=…, sensitivity=…)."
            )

    def distribution(self, budget: Budget) -> Distribution | None:
        """Return the distribution of each cell's noise, or None if the mechanism does more than add noise."""
        if self.options or not self.is_one_of(PER_CELL):
            return None
        is_whole = self.name in WHOLE
        if self.name not in GAUSSIAN:
            return Laplace(budget.sensitivity / budget.epsilon, is_whole=is_whole)
        l2_sensitivity = budget.l2_sensitivity or budget.sensitivity
        sigma = sigma_of(budget.for_gaussian["epsilon"], budget.rho, budget.delta, l2_sensitivity, is_discrete=is_whole)
        return Gaussian(sigma, is_whole=is_whole)

    @property
    def imitates_dpcomp(self) -> bool:
        """Whether it follows DPComp's code, in which case it is not private at its ε."""
        return any(name == "dpcomp" and _option_value(value) for name, value in self.options)

    @property
    def options_text(self) -> str:
        """The options as the user writes them, joined with colons."""
        return ":".join(f"{name}={value}" for name, value in self.options)

    def __str__(self) -> str:
        return f"{self.name}:{self.options_text}".rstrip(":")


def _parameters_of(function: Callable[..., object]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # Some compiled functions have no signature.
        return []


def _options_of(name: str) -> list[str]:
    """Return the options that one of our mechanisms takes. Hill et al.'s variants and Gaussian noise take none."""
    if name in VARIANTS or name in GAUSSIAN:
        return []
    parameters = _parameters_of(getattr(mechanisms, name))
    return [option for option in parameters[SHARED_PARAMETERS:] if option != "workload"]


def _parse_options(name: str, pairs: list[str]) -> dict[str, str]:
    """Read texts such as `entropy_threshold=0.8`, and refuse those that the named mechanism does not take."""
    known = _options_of(name)
    options = {}
    for pair in pairs:
        spelling, _, value = pair.partition("=")
        option = spelling.replace("-", "_")
        if option not in known or not value:
            offered = ", ".join(f"{known_option}=…" for known_option in known) or "no options"
            raise InputError(f"{name} takes {offered}, not {quoted(pair)}.{did_you_mean(option, known)}")
        options[option] = value
    return options


def _option_value(text: str) -> Any:
    """Read a constant or a list. Any other text, a number included, is left for the mechanism to read."""
    constants = {"true": True, "false": False, "none": None}
    if text.lower() in constants:
        return constants[text.lower()]
    return text.split("+") if "+" in text else text


def _import_function(path: str) -> Callable[..., object]:
    module, _, name = path.replace(":", ".").rpartition(".")
    try:
        function: Callable[..., object] = getattr(import_module(module), name)
    except Exception as error:  # The module is the user's, and may raise anything.
        raise InputError(
            f"--mechanism {quoted(path, 200)} cannot be imported: {type(error).__name__}: {error}"
        ) from error
    if not callable(function):
        raise InputError(f"--mechanism {quoted(path, 200)} is not a function.")
    return function


def _call_users_function(
    function: Callable[..., object], name: str, counts: Floats, budget: Budget, seed: Seed
) -> Floats:
    """Call a user's mechanism, and check its answer.

    Whatever goes wrong is reported as the function's fault, without its own message, which could quote the truth.
    """
    assert not isinstance(seed, Noise)
    integer_seed = int(branch(seed, budget.epsilon).generate_state(1)[0])
    culprit = f"The mechanism {quoted(name, 200)}"
    keywords: dict[str, float] = {"seed": integer_seed, "sensitivity": budget.sensitivity}
    if budget.rho:
        keywords = {"rho": budget.rho, **keywords}
        if budget.l2_sensitivity:
            keywords["l2_sensitivity"] = budget.l2_sensitivity
    epsilon = {} if budget.rho else {"epsilon": budget.epsilon}
    try:
        with _ONE_AT_A_TIME:
            answer = function(counts.copy(), *epsilon.values(), **keywords)
    except Exception as error:
        arguments = ", ".join(["counts", *epsilon, *(f"{keyword}=…" for keyword in keywords)])
        raise InputError(
            f"{culprit} raised {type(error).__name__}. It is called as f({arguments}). "
            "Set FASTSCORE_DEBUG=1 to see where."
        ) from error
    try:
        release = np.array(answer, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{culprit} returned a {type(answer).__name__}, and not an array of numbers.") from None
    if release.shape != counts.shape:
        raise InputError(f"{culprit} returned the shape {release.shape} for counts of the shape {counts.shape}.")
    if not (abs(release) < 2**53).all():
        raise InputError(f"{culprit} returned a NaN, or a count that is infinite or beyond 2^53.")
    return release
