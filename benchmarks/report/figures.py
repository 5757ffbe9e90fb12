"""What a benchmark reports."""

from dataclasses import dataclass

GB = 1e9


@dataclass(frozen=True)
class Target:
    """A bound on a figure's ratio or, where it has no peer, on its value."""

    bound: float
    is_floor: bool

    def holds(self, value: float) -> bool:
        """Say whether a value is on the right side of the bound."""
        return value >= self.bound if self.is_floor else value <= self.bound


def at_least(bound: float) -> Target:
    """Return a floor. Against a peer, the ratio is how many times faster we are."""
    return Target(bound, is_floor=True)


def at_most(bound: float) -> Target:
    """Return a ceiling. Against a peer, the ratio is how many times longer we take."""
    return Target(bound, is_floor=False)


@dataclass(frozen=True)
class Timing:
    """A peer's name and best time."""

    name: str
    seconds: float


@dataclass(frozen=True)
class Figure:
    """A line of a table or, if it names a column, a cell of that line. Its unit is a key of `tables.FORMATS`."""

    name: str
    value: float
    unit: str = "s"
    peer: Timing | None = None
    target: Target | None = None
    column: str | None = None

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
