"""What is swept: mechanisms with their options, and values of ε."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from fastscore.core.errors import InputError, flag
from fastscore.core.settings import Section, keywords
from fastscore.core.validation import listed, number, switch, whole_number
from fastscore.kernels.jit import Floats
from fastscore.mechanisms.accounting import checked_delta, epsilon_of
from fastscore.mechanisms.common import LEAST_EPSILON, MOST_EPSILON, Seed, tidy
from fastscore.studies.comparisons import posthocs
from fastscore.studies.mechanism import GAUSSIAN, Budget, Mechanism

SHOWN_DELTA = 1e-6  # The δ at which ρ is shown as an ε, unless the user gives one.
COMPARED = ("sensitivity", "release_threshold")  # Beside the budget, a sweep takes lists of these.
SIMULATION = "This is a simulation, with seeded floating-point noise: do not publish it."
CAUTION = f"{SIMULATION} The keys and categories were read from the truth and taken as public."


@dataclass(frozen=True)
class Privacy(Section):
    """The settings by which releases are simulated."""

    mechanism: tuple[Mechanism, ...] = ()
    epsilon: tuple[float, ...] = ()
    sensitivity: tuple[float, ...] = (1.0,)
    clip: bool = False
    round: bool = False
    seed: int | None = None
    rho: tuple[float, ...] = ()  # In place of ε.
    delta: float | None = None
    l2_sensitivity: float | None = None
    release_threshold: tuple[float, ...] = ()
    is_range: bool = field(default=False, init=False)  # Whether the two budgets are the ends of a search.
    varied: tuple[str, ...] = field(default=(), init=False)  # The settings that have several values.

    def __post_init__(self) -> None:
        self._parse_budgets()
        gaussian_options = [name for name in ("delta", "l2_sensitivity") if getattr(self, name) is not None]
        self._parse_mechanisms(default="gaussian" if gaussian_options or self.rho else "laplace")

        sensitivities = {number("sensitivity", value, 1e-3, 1e6) for value in listed(self.sensitivity)}
        self._store(
            sensitivity=tuple(sorted(sensitivities)), clip=switch("clip", self.clip), round=switch("round", self.round)
        )
        if self.seed is not None:
            self._store(seed=whole_number("seed", self.seed, low=0))
        if self.delta is not None:
            self._store(delta=checked_delta(self.delta))
        if self.l2_sensitivity is not None:
            self._store(l2_sensitivity=number("l2_sensitivity", self.l2_sensitivity, 1e-3, 1e6))
        thresholds = {number("release_threshold", value, 1e-9) for value in listed(self.release_threshold)}
        self._store(release_threshold=tuple(sorted(thresholds)))
        self._store(varied=tuple(name for name in COMPARED if len(getattr(self, name)) > 1))
        self._check_combination(gaussian_options)

    def _parse_budgets(self) -> None:
        """Store the values of ε or of ρ in rising order, and leave the other of the two empty."""
        if listed(self.rho) and listed(self.epsilon):
            raise InputError("Give the budget as --epsilon or as --rho, and not both.")
        name = "rho" if listed(self.rho) else "epsilon"
        given = getattr(self, name)
        is_range = isinstance(given, str) and ".." in given
        values = given.split("..") if is_range else listed(given)
        budgets = sorted({number(name, value, LEAST_EPSILON, MOST_EPSILON) for value in values})
        has_two_ends = len(values) == len(budgets) == 2
        if not budgets or (is_range and not has_two_ends):
            raise InputError(
                f"Give {flag(name)} one value, several with commas, or two ends to search between, as in 0.1..8."
            )
        self._store(epsilon=(), rho=(), is_range=is_range)
        self._store(**{name: tuple(budgets)})

    def _parse_mechanisms(self, default: str) -> None:
        wanted = [default] if self.mechanism == () else listed(self.mechanism)
        self._store(mechanism=tuple(dict.fromkeys(map(Mechanism.parse, wanted))))

    def _check_combination(self, gaussian_options: list[str]) -> None:
        """Refuse settings that do not go together. `gaussian_options` are the given ones that need Gaussian noise."""
        for name in ("mechanism", "sensitivity"):
            if not getattr(self, name):
                raise InputError(f"Give {flag(name)} one value, or several with commas.")
        if len(set(map(str, self.mechanism))) < len(self.mechanism):
            raise InputError("Two mechanisms have one name, so their runs could not be told apart. Rename one.")
        is_gaussian = [mechanism.is_one_of(GAUSSIAN) for mechanism in self.mechanism]
        if self.rho:
            for mechanism in self.mechanism:
                mechanism.check_takes_rho()
        elif gaussian_options and not any(is_gaussian):
            raise InputError(
                f"{flag(gaussian_options[-1])} is for gaussian and discrete_gaussian. To compare them with other "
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
        """A budget for every combination of a sensitivity and a release threshold with an ε or a ρ."""
        epsilons_and_rhos: list[tuple[float, float | None]]
        if self.rho:
            delta = self.delta or SHOWN_DELTA
            epsilons_and_rhos = [(max(epsilon_of(rho, delta), LEAST_EPSILON), rho) for rho in self.rho]
        else:
            epsilons_and_rhos = [(epsilon, None) for epsilon in self.epsilon]
        return [
            Budget(epsilon, sensitivity, rho, self.delta, self.l2_sensitivity, threshold)
            for sensitivity, threshold in product(self.sensitivity, self.release_threshold or [None])
            for epsilon, rho in epsilons_and_rhos
        ]

    def labels(self, budget: Budget) -> dict[str, object]:
        """Return a run's labels, beside its mechanism and ε. A seed's noise follows from these, so they are few."""
        names = ["rho", *self.varied] if self.rho else self.varied
        return {name: getattr(budget, name) for name in names}

    def narrowed_to(self, mechanism: Mechanism, value: float, **settings: float) -> "Privacy":
        """Return a copy that has one mechanism, one value of ε or ρ, and one of each of some varied settings."""
        chosen = {"mechanism": mechanism, "rho" if self.rho else "epsilon": value, **settings}
        narrowed = copy.copy(self)
        narrowed._store(is_range=False, **{name: (one,) for name, one in chosen.items()})
        return narrowed

    def release(self, counts: Floats, mechanism: Mechanism, budget: Budget, seed: Seed) -> Floats:
        """Privatize an array. Then clip it, round it and drop its small counts, if that was asked for."""
        release = tidy(mechanism.run(counts, budget, seed), clip=self.clip, round_off=self.round)
        if budget.release_threshold:
            release[release < budget.release_threshold] = 0.0
        return release

    def warnings(self, caution: str = CAUTION) -> list[str]:
        """Return the warnings that whoever reads a simulated release has to see."""
        warnings = [caution]
        if any(mechanism.imitates_dpcomp for mechanism in self.mechanism):
            warnings.append("dawa with dpcomp=true is not differentially private at the stated ε.")
        return warnings

    def equivalents(self) -> list[dict[str, float]]:
        """Return each ρ with the ε that it amounts to, and the δ at which it does."""
        delta = self.delta or SHOWN_DELTA
        return [{"rho": rho, "epsilon": epsilon_of(rho, delta), "delta": delta} for rho in self.rho]


PRIVACY_KEYWORDS = [name for name in keywords(Privacy) if name not in ("is_range", "varied")]
SWEEP_KEYWORDS = [*PRIVACY_KEYWORDS, "repeats"]


class SweepDesign(NamedTuple):
    """A sweep's whole design."""

    privacy: Privacy
    repeats: int
    seed: int

    @classmethod
    def pick(cls, options: Mapping[str, object], repeats: int) -> "SweepDesign":
        """Build the design from a command's keywords. `repeats` is the default number of repeats.

        A seed is drawn if none is given, so that it can be recorded.
        """
        privacy = Privacy.pick(options)
        if privacy.is_range and not listed(options.get("gate")):
            raise InputError("A search needs to know what is good enough: give it a --gate.")
        if len(privacy.mechanism) > 2:
            posthocs()  # Fail before the work, not after it.
        seed = secrets.randbits(48) if privacy.seed is None else privacy.seed
        return cls(privacy, whole_number("repeats", options.get("repeats", repeats), high=100_000), seed)

    def recorded(self) -> dict[str, object]:
        """Return the design in the form in which a summary holds it."""
        privacy = self.privacy
        settings = {name: getattr(privacy, name) for name in PRIVACY_KEYWORDS}
        for name in COMPARED:
            if name not in privacy.varied:
                settings[name] = next(iter(settings[name]), None)
        return settings | {
            "mechanism": list(map(str, privacy.mechanism)),
            "search": privacy.is_range,
            "seed": self.seed,
            "repeats": self.repeats,
        }


def refuse_comparing(options: Mapping[str, object]) -> None:
    """Refuse the lists that only `sweep` takes."""
    for name in COMPARED:
        if len(set(listed(options.get(name)))) > 1:
            raise InputError(f"Only sweep compares several values of {flag(name)}. Give one.")


def choose_sweep(options: Mapping[str, object], mechanism: Sequence[str], repeats: int) -> SweepDesign | None:
    """Return the sweep that the options ask for, with these defaults, or None if the user brings a release."""
    if options.get("release") is not None:
        unused = [name for name in SWEEP_KEYWORDS if name in options and name != "seed"]
        if unused:
            raise InputError(
                f"{flag(unused[0])} is for simulating releases, and --release brings one. Give one of them."
            )
        return None
    if "epsilon" not in options and "rho" not in options:
        raise InputError("Give a release with --release, or values of ε to simulate with --epsilon.")
    refuse_comparing(options)
    is_gaussian = "rho" in options or "delta" in options
    return SweepDesign.pick({"mechanism": ["gaussian"] if is_gaussian else mechanism, **options}, repeats)
