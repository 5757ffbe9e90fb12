"""What is swept: mechanisms with their options, and values of ε."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fastscore.core.errors import InputError, flag
from fastscore.core.settings import Section, keywords
from fastscore.core.validation import listed, number, switch, whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.accounting import checked_delta, epsilon_of
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON, Seed, tidy
from fastscore.studies.comparisons import posthocs
from fastscore.studies.mechanism import GAUSSIAN, Budget, Mechanism

SHOWN_DELTA = 1e-6  # At which ρ is shown as an ε, unless the user gives one.
SIMULATION = "This is a simulation, with seeded floating-point noise: do not publish it."
CAUTION = f"{SIMULATION} The keys and categories were read from the truth and taken as public."


@dataclass(frozen=True)
class Privacy(Section):
    """How releases are made."""

    mechanism: tuple[Mechanism, ...] = ()
    epsilon: tuple[float, ...] = ()
    sensitivity: tuple[float, ...] = (1.0,)
    clip: bool = False
    round: bool = False
    seed: int | None = None
    rho: tuple[float, ...] = ()  # In place of ε.
    delta: float | None = None
    l2_sensitivity: float | None = None
    release_threshold: float | None = None
    is_range: bool = field(default=False, init=False)  # Whether the two budgets are the ends of a search.

    def __post_init__(self) -> None:
        name, given = ("rho", self.rho) if listed(self.rho) else ("epsilon", self.epsilon)
        if listed(self.rho) and listed(self.epsilon):
            raise InputError("Give the budget as --epsilon or as --rho, and not both.")
        is_range = isinstance(given, str) and ".." in given
        values = str(given).split("..") if is_range else listed(given)
        budgets = sorted({number(name, value, LEAST_EPSILON, MOST_EPSILON) for value in values})
        if not budgets or (is_range and (len(values), len(budgets)) != (2, 2)):
            raise InputError(
                f"Give {flag(name)} one value, several with commas, or two ends to search between, as in 0.1..8."
            )
        for_gaussian = [own for own in ("delta", "l2_sensitivity") if getattr(self, own) is not None] + ["rho"] * (
            name == "rho"
        )
        wanted = ["gaussian" if for_gaussian else "laplace"] if self.mechanism == () else listed(self.mechanism)
        self._store(**{"epsilon": (), "rho": (), name: tuple(budgets)}, is_range=is_range)
        self._store(
            mechanism=tuple(dict.fromkeys(map(Mechanism.parse, wanted))),
            sensitivity=tuple(sorted({number("sensitivity", own, 1e-3, 1e6) for own in listed(self.sensitivity)})),
            clip=switch("clip", self.clip),
            round=switch("round", self.round),
            seed=None if self.seed is None else whole_number("seed", self.seed, low=0),
            delta=None if self.delta is None else checked_delta(self.delta),
            l2_sensitivity=None
            if self.l2_sensitivity is None
            else number("l2_sensitivity", self.l2_sensitivity, 1e-3, 1e6),
            release_threshold=None
            if self.release_threshold is None
            else number("release_threshold", self.release_threshold, 1e-9),
        )
        self._check(for_gaussian)

    def _check(self, for_gaussian: list[str]) -> None:
        for name in ("mechanism", "sensitivity"):
            if not getattr(self, name):
                raise InputError(f"Give {flag(name)} one value, or several with commas.")
        if len(set(map(str, self.mechanism))) < len(self.mechanism):
            raise InputError("Two mechanisms have one name, so their runs could not be told apart. Rename one.")
        is_gaussian = [own.is_one_of(GAUSSIAN) for own in self.mechanism]
        if for_gaussian and not (all(is_gaussian) if self.rho else any(is_gaussian)):
            raise InputError(
                f"{flag(for_gaussian[-1])} is for gaussian and discrete_gaussian. To compare them with other "
                "mechanisms, give --epsilon and --delta."
            )
        if any(is_gaussian) and not (self.rho or self.delta):
            raise InputError("Gaussian noise needs either --rho, or --epsilon with --delta.")
        if self.l2_sensitivity and len(self.sensitivity) > 1:
            raise InputError(
                "--l2-sensitivity cannot serve several values of --sensitivity. Leave it out, and each is its own."
            )

    @property
    def budgets(self) -> list[Budget]:
        """For each sensitivity, each ε or ρ."""
        spent = [(max(epsilon_of(rho, self.delta or SHOWN_DELTA), LEAST_EPSILON), rho) for rho in self.rho]
        return [
            Budget(epsilon, sensitivity, rho, self.delta, self.l2_sensitivity)
            for sensitivity in self.sensitivity
            for epsilon, rho in [*spent, *((epsilon, None) for epsilon in self.epsilon)]
        ]

    @property
    def varied(self) -> list[str]:
        """The label that tells runs apart, beside their mechanism and ε."""
        return ["sensitivity"] * (len(self.sensitivity) > 1)

    def labels(self, budget: Budget) -> dict[str, object]:
        """What a run has, beside its mechanism and ε. A seed's noise follows from these, so they are few."""
        return {name: getattr(budget, name) for name in (*["rho"] * bool(self.rho), *self.varied)}

    def at(self, mechanism: Mechanism, value: float) -> "Privacy":
        """With one mechanism, and one ε or ρ."""
        one = copy.copy(self)
        one._store(mechanism=(mechanism,), is_range=False, **{"rho" if self.rho else "epsilon": (value,)})
        return one

    def release(self, counts: Floats, mechanism: Mechanism, budget: Budget, seed: Seed) -> Floats:
        """Privatize an array. Then clip it, round it and drop its small counts, if that was asked for."""
        release = tidy(mechanism.run(counts, budget, seed), clip=self.clip, round_off=self.round)
        if self.release_threshold:
            release[release < self.release_threshold] = 0.0
        return release

    def warnings(self, caution: str = CAUTION) -> list[str]:
        """What whoever reads the output has to know."""
        imitates = any(own.imitates_dpcomp for own in self.mechanism)
        return [caution, *["dawa with dpcomp=true is not differentially private at the stated ε."] * imitates]

    def equivalents(self) -> list[dict[str, float]]:
        """Each ρ as an ε."""
        delta = self.delta or SHOWN_DELTA
        return [{"rho": rho, "epsilon": epsilon_of(rho, delta), "delta": delta} for rho in self.rho]


PRIVACY_KEYWORDS = [name for name in keywords(Privacy) if name != "is_range"]
SWEEP_KEYWORDS = [*PRIVACY_KEYWORDS, "repeats"]


class Sweeping(NamedTuple):
    """A sweep's whole design."""

    privacy: Privacy
    repeats: int
    seed: int

    @classmethod
    def pick(cls, options: Mapping[str, object], repeats: int) -> "Sweeping":
        """From flat keywords. A seed is drawn if none is given, so that it can be recorded."""
        privacy = Privacy.pick(options)
        if privacy.is_range and not listed(options.get("gate")):
            raise InputError("A search needs to know what is good enough: give it a --gate.")
        if len(privacy.mechanism) > 2:
            posthocs()  # Fail before the work, not after it.
        seed = secrets.randbits(48) if privacy.seed is None else privacy.seed
        return cls(privacy, whole_number("repeats", options.get("repeats", repeats), high=100_000), seed)

    def recorded(self) -> dict[str, object]:
        """As a summary holds it."""
        own = {name: getattr(self.privacy, name) for name in PRIVACY_KEYWORDS}
        sensitivity = own["sensitivity"] if self.privacy.varied else own["sensitivity"][0]
        mechanism, search = list(map(str, own["mechanism"])), self.privacy.is_range
        return own | {
            "mechanism": mechanism,
            "sensitivity": sensitivity,
            "search": search,
            "seed": self.seed,
            "repeats": self.repeats,
        }


def choose_sweep(options: Mapping[str, object], mechanism: Sequence[str], repeats: int) -> Sweeping | None:
    """A sweep with these defaults, or None if the user brings a release."""
    if options.get("release") is None:
        if "epsilon" not in options and "rho" not in options:
            raise InputError("Give a release with --release, or values of ε to simulate with --epsilon.")
        if len(listed(options.get("sensitivity"))) > 1:
            raise InputError("Only sweep compares several values of --sensitivity. Give one.")
        is_gaussian = options.keys() & {"rho", "delta"}
        return Sweeping.pick({"mechanism": ["gaussian"] if is_gaussian else mechanism, **options}, repeats)
    if unused := [name for name in SWEEP_KEYWORDS if name in options and name != "seed"]:
        raise InputError(f"{flag(unused[0])} is for simulating releases, and --release brings one. Give one of them.")
    return None
