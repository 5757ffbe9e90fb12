"""The result of `tabulate`, and the shape of its summary."""

from typing import TypedDict, cast

from fastscore.results.result import Result
from fastscore.results.summary import Heading, KeyValue


class TabulatedGroup(TypedDict):
    """The figures of `tabulate` for one group."""

    by: dict[str, KeyValue]
    score: float | None
    tables: dict[str, dict[str, dict[str, float | None]]]


class TabulationSummary(Heading):
    """What the summary.json of `tabulate` holds."""

    score: float | None  # The lowest of any level and table.
    tables: dict[str, dict[str, dict[str, float | None]]]  # By level, table and measure.
    unmatched: dict[str, dict[str, float]]  # By side and looked-up column: the records that have no value of it.
    groups: list[TabulatedGroup]


class Tabulation(Result):
    """The result of `tabulate`."""

    @property
    def summary(self) -> TabulationSummary:  # type: ignore[override]
        """What summary.json holds."""
        return cast(TabulationSummary, self._summary)
