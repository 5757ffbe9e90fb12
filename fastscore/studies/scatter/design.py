"""What a scatter study is told."""

from dataclasses import dataclass
from typing import Any

from fastscore.core.errors import InputError, flag
from fastscore.core.settings import Section
from fastscore.core.validation import choice, listed, number, whole_number
from fastscore.studies.scatter.scales import SCALES, checked_scale
from fastscore.studies.tasks import TASKS

OF_PICTURES = ("utility", "ms_ssim")  # Only these can tell grid sizes and colour scales apart.
OF_COUNTS = ("apqe", "emd", "ks", "scagnostics")
MOST_BINS = 1024
FARTHEST = 1e300


def _range(name: str, value: object) -> tuple[float, ...] | None:
    if value is None:
        return None
    ends = tuple(number(name, end, -FARTHEST, FARTHEST) for end in listed(value))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"{flag(name)} must be two rising numbers, such as 0,100.")
    return ends


def _some(name: str, values: list[Any]) -> tuple[object, ...]:
    if not values:
        raise InputError(f"Give {flag(name)} one value, or several with commas.")
    return tuple(dict.fromkeys(values))


@dataclass(frozen=True)
class ScatterDesign(Section):
    """What is drawn, and how it is judged."""

    x: str = ""
    y: str = ""
    count: str | None = None
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    grid: tuple[int, ...] = (32, 64)
    scale: tuple[str, ...] = tuple(SCALES)
    truth_scale: str = "linear"
    objective: str = "utility"
    measures: tuple[str, ...] = OF_PICTURES + OF_COUNTS
    task: str | None = None
    records: tuple[int, ...] = (5_000, 10_000, 50_000, 100_000, 1_000_000)

    def __post_init__(self) -> None:
        if self.x == "" or self.y == "":
            raise InputError("Name the two columns to plot with --x and --y.")
        wanted = {choice("measures", name, OF_PICTURES + OF_COUNTS) for name in listed(self.measures)}
        wanted |= {"utility", choice("objective", self.objective, OF_PICTURES)}
        self._store(
            x=str(self.x),
            y=str(self.y),
            count=None if self.count is None else str(self.count),
            x_range=_range("x_range", self.x_range),
            y_range=_range("y_range", self.y_range),
            grid=_some("grid", sorted(whole_number("grid", size, 2, MOST_BINS) for size in listed(self.grid))),
            scale=_some("scale", [checked_scale("scale", name) for name in listed(self.scale)]),
            truth_scale=checked_scale("truth_scale", self.truth_scale),
            measures=tuple(name for name in OF_PICTURES + OF_COUNTS if name in wanted),
            task=None if self.task is None else choice("task", self.task, list(TASKS)),
            records=_some("records", [whole_number("records", size, high=1e18) for size in listed(self.records)]),
        )
