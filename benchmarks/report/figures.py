"""What a benchmark reports."""

from dataclasses import dataclass

GB = 1e9
FORMATS = {
    "s": "{:,.3f} s",
    "GB": "{:.2f} GB",
    "MB": "{:.1f} MB",
    "B": "{:.2f} B",
    "x": "{:,.2f}×",
    "%": "{:.1f}%",
    "": "{:,.0f}",
}


@dataclass(frozen=True, order=True)
class Section:
    """A heading of the page, with a fixed note under it. Lower positions come first."""

    position: int
    title: str
    note: str = ""


@dataclass(frozen=True)
class Target:
    """A bound on a figure's ratio or, where it has no peer, on its value."""

    bound: float
    is_floor: bool

    def holds(self, value: float) -> bool:
        """Whether a value is on the right side of the bound."""
        return value >= self.bound if self.is_floor else value <= self.bound


def at_least(bound: float) -> Target:
    """A floor. Against a peer, the ratio is how many times faster we are."""
    return Target(bound, is_floor=True)


def at_most(bound: float) -> Target:
    """A ceiling. Against a peer, the ratio is how many times longer we take."""
    return Target(bound, is_floor=False)


@dataclass(frozen=True)
class Timing:
    """Someone's best time."""

    name: str
    seconds: float


@dataclass(frozen=True)
class Figure:
    """A line of a section's table. The unit is a key of `FORMATS`."""

    name: str
    value: float
    unit: str = "s"
    peer: Timing | None = None
    target: Target | None = None

    @property
    def is_speedup(self) -> bool:
        """Whether the ratio is the peer's time over ours, rather than ours over the peer's."""
        if self.target:
            return self.target.is_floor
        return self.peer is not None and self.peer.seconds >= self.value

    @property
    def judged(self) -> float:
        """The number that the target applies to."""
        if self.peer is None:
            return self.value
        return self.peer.seconds / self.value if self.is_speedup else self.value / self.peer.seconds

    @property
    def missed(self) -> bool:
        """Whether it has a target and falls short of it."""
        return self.target is not None and not self.target.holds(self.judged)


@dataclass(frozen=True)
class Point:
    """A point of its section's chart of time and memory against rows."""

    series: str
    rows: int
    seconds: float
    resident_gb: float
    anonymous_gb: float


Findings = dict[Section, list[Figure | Point]]
