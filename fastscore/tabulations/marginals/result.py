"""The result of `marginals`, and the shape of its summary."""

from typing import TypedDict, cast

from fastscore.results.result import Result
from fastscore.results.summary import Heading, KeyValue


class MarginalFigures(TypedDict):
    """The figures of `marginals`, for a whole release or one group."""

    k_marginal: float | None
    k_marginal_by_map: float | None
    equivalent_sample: float | None
    truth_unique: int
    unique_matches: int
    new_record_share: float | None
    truth_records: float
    release_records: float


class MarginalGroup(MarginalFigures):
    """One of the releases that `by` splits a table into."""

    by: dict[str, KeyValue]


class MarginalsSummary(Heading, MarginalFigures):
    """What the summary.json of `marginals` holds."""

    columns: dict[str, str]  # Those that were compared, each as numeric or categorical.
    samples: list[dict[str, float]]  # The headline that a sample of each `share` of the truth has on average.
    groups: list[MarginalGroup]


class Marginals(Result):
    """The result of `marginals`."""

    @property
    def summary(self) -> MarginalsSummary:  # type: ignore[override]
        """What summary.json holds."""
        return cast(MarginalsSummary, self._summary)
