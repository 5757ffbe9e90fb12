"""The options of a scatter study: what is drawn, and how it is judged."""

from dataclasses import dataclass
from typing import Any

from fastscore.core.errors import InputError, flag
from fastscore.core.settings import Section
from fastscore.core.validation import choice, listed, number, repeated, whole_number
from fastscore.studies.scatter.scales import SCALES, checked_scale
from fastscore.studies.tasks import TASKS

PICTURE_MEASURES = ("utility", "ms_ssim")  # Only these can tell grid sizes and colour scales apart.
COUNT_MEASURES = ("apqe", "emd", "ks", "scagnostics")
ALL_MEASURES = PICTURE_MEASURES + COUNT_MEASURES
MOST_BINS = 1024
FARTHEST = 1e300  # No range may reach farther from 0, so that its width is still a finite float.


def _range(name: str, value: object) -> tuple[float, ...] | None:
    if value is None:
        return None
    ends = tuple(number(name, end, -FARTHEST, FARTHEST) for end in listed(value))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"{flag(name)} must be two rising numbers, such as 0,100.")
    return ends


def _one_or_more(name: str, values: list[Any]) -> tuple[object, ...]:
    """Return an option's values without repeats, and refuse an empty list."""
    if not values:
        raise InputError(f"Give {flag(name)} one value, or several with commas.")
    return tuple(dict.fromkeys(values))


@dataclass(frozen=True)
class ScatterDesign(Section):
    """The columns, ranges, grids and colour scales of a plot, and the measures by which it is judged."""

    x: str = ""
    y: str = ""
    count: str | None = None
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    grid: tuple[int, ...] = (32, 64)
    scale: tuple[str, ...] = tuple(SCALES)
    truth_scale: str = "linear"
    objective: str = "utility"
    measures: tuple[str, ...] = ALL_MEASURES
    task: str | None = None
    records: tuple[int, ...] = (5_000, 10_000, 50_000, 100_000, 1_000_000)

    def __post_init__(self) -> None:
        if self.x == "" or self.y == "":
            raise InputError("Name the two columns to plot with --x and --y.")
        wanted = {choice("measures", name, ALL_MEASURES) for name in listed(self.measures)}
        wanted |= {"utility", choice("objective", self.objective, PICTURE_MEASURES)}
        self._store(
            x=str(self.x),
            y=str(self.y),
            count=None if self.count is None else ",".join(map(str, repeated(self.count))),
            x_range=_range("x_range", self.x_range),
            y_range=_range("y_range", self.y_range),
            grid=_one_or_more("grid", sorted(whole_number("grid", size, 2, MOST_BINS) for size in listed(self.grid))),
            scale=_one_or_more("scale", [checked_scale("scale", name) for name in listed(self.scale)]),
            truth_scale=checked_scale("truth_scale", self.truth_scale),
            measures=tuple(name for name in ALL_MEASURES if name in wanted),
            task=None if self.task is None else choice("task", self.task, list(TASKS)),
            records=_one_or_more(
                "records", [whole_number("records", size, high=1e18) for size in listed(self.records)]
            ),
        )
