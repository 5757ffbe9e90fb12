"""What is swept: mechanisms with their options, and values of ε."""

import inspect
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from fastscore import mechanisms
from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.settings import Section, keywords
from fastscore.core.validation import choice, listed, number, switch, whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON, Seed, tidy
from fastscore.studies.comparisons import posthocs

PER_CELL = ("laplace", "geometric")
MOST_AXES = 30
TWO_DIMENSIONAL = ("agrid", "dawa")
# Hill et al.'s names: the mechanism that each is, and how many times the sensitivity it assumes.
VARIANTS = {"cell": ("laplace", 1), "basic": ("laplace", 2), "adhoc": ("privelet", 2)}
SIMULATION = "This is a simulation, with seeded floating-point noise: do not publish it."
CAUTION = f"{SIMULATION} The keys and categories were read from the truth and taken as public."


@dataclass(frozen=True)
class Mechanism:
    """Such as `laplace`, or `kdtree:entropy_threshold=0.8`."""

    name: str
    options: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: object) -> "Mechanism":
        """A name, and options after colons. A list in an option is joined with +."""
        name, *pairs = (part.strip() for part in str(text).split(":"))
        choice("mechanism", name, [*mechanisms.__all__, *VARIANTS])
        known = [
            option
            for option in list(inspect.signature(getattr(mechanisms, name, mechanisms.laplace)).parameters)[4:]
            if option != "workload"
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
            mechanism.run(np.ones((1,) * (MOST_AXES if "plain_axes" in options else 2)), 1, seed=0, sensitivity=1)
        return mechanism

    def run(self, counts: Floats, epsilon: float, seed: Seed, sensitivity: float) -> Floats:
        """Privatize an array. A 2-D mechanism sees all but the last axis as one."""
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

    @property
    def options_text(self) -> str:
        """The options as they are written."""
        return ":".join(f"{name}={value}" for name, value in self.options)

    def __str__(self) -> str:
        return f"{self.name}:{self.options_text}".rstrip(":")


def _option_value(text: str) -> Any:
    return {"true": True, "false": False, "none": None}.get(text.lower(), text.split("+") if "+" in text else text)


@dataclass(frozen=True)
class Privacy(Section):
    """How releases are made."""

    mechanism: tuple[Mechanism, ...] = (Mechanism("laplace"),)
    epsilon: tuple[float, ...] = ()
    sensitivity: float = 1.0
    clip: bool = False
    round: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        epsilons = sorted({number("epsilon", value, LEAST_EPSILON, MOST_EPSILON) for value in listed(self.epsilon)})
        for name, values in (("epsilon", epsilons), ("mechanism", listed(self.mechanism))):
            if not values:
                raise InputError(f"Give {flag(name)} one value, or several with commas.")
        self._store(
            mechanism=tuple(dict.fromkeys(map(Mechanism.parse, listed(self.mechanism)))),
            epsilon=tuple(epsilons),
            sensitivity=number("sensitivity", self.sensitivity, 1e-3, 1e6),
            clip=switch("clip", self.clip),
            round=switch("round", self.round),
            seed=None if self.seed is None else whole_number("seed", self.seed, low=0),
        )

    def release(self, counts: Floats, mechanism: Mechanism, epsilon: float, seed: Seed) -> Floats:
        """Privatize an array, and clip and round it if that was asked for."""
        return tidy(mechanism.run(counts, epsilon, seed, self.sensitivity), clip=self.clip, round_off=self.round)

    def warnings(self, caution: str = CAUTION) -> list[str]:
        """What whoever reads the output has to know."""
        imitates = any(
            name == "dpcomp" and _option_value(value) for own in self.mechanism for name, value in own.options
        )
        return [caution, *["dawa with dpcomp=true is not differentially private at the stated ε."] * imitates]


SWEEP_KEYWORDS = [*keywords(Privacy), "repeats"]


class Sweeping(NamedTuple):
    """A sweep's whole design."""

    privacy: Privacy
    repeats: int
    seed: int

    @classmethod
    def pick(cls, options: Mapping[str, object], repeats: int) -> "Sweeping":
        """From flat keywords. A seed is drawn if none is given, so that it can be recorded."""
        privacy = Privacy.pick(options)
        if len(privacy.mechanism) > 2:
            posthocs()  # Fail before the work, not after it.
        seed = secrets.randbits(48) if privacy.seed is None else privacy.seed
        return cls(privacy, whole_number("repeats", options.get("repeats", repeats), high=100_000), seed)

    def recorded(self) -> dict[str, object]:
        """As a summary holds it."""
        mechanism = list(map(str, self.privacy.mechanism))
        return asdict(self.privacy) | {"mechanism": mechanism, "seed": self.seed, "repeats": self.repeats}


def choose_sweep(options: Mapping[str, object], mechanism: Sequence[str], repeats: int) -> Sweeping | None:
    """A sweep with these defaults, or None if the user brings a release."""
    if options.get("release") is None:
        if "epsilon" not in options:
            raise InputError("Give a release with --release, or values of ε to simulate with --epsilon.")
        return Sweeping.pick({"mechanism": mechanism, **options}, repeats)
    if unused := [name for name in SWEEP_KEYWORDS if name in options and name != "seed"]:
        raise InputError(f"{flag(unused[0])} is for simulating releases, and --release brings one. Give one of them.")
    return None
