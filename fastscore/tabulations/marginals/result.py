"""The result of `marginals`, and the shape of its summary."""

from typing import Any, TypedDict, cast

import polars as pl

from fastscore.results.result import Result
from fastscore.results.summary import Heading, KeyValue
from fastscore.tables.columns.amounts import Scale


class MarginalFigures(TypedDict):
    """The figures of `marginals`, for a whole release or one group."""

    k_marginal: float | None
    k_marginal_by_map: float | None
    k_marginal_within_map: float | None
    equivalent_sample: float | None
    truth_unique: int
    unique_matches: int
    new_record_share: float | None
    truth_records: float
    release_records: float
    impossible_share: float | None
    worst_ks: float | None
    worst_wasserstein: float | None
    findings: int
    copying_findings: int
    # Each of these is None unless its flag is given.
    users: dict[str, float | None] | None
    nearest: dict[str, float | None] | None
    disclosure: dict[str, dict[str, float | None]] | None  # By secret.
    holdout: dict[str, Any] | None  # The figures above, and `users`, of the holdout as a release.


class MarginalGroup(MarginalFigures):
    """One of the releases that `by` splits a table into."""

    by: dict[str, KeyValue]


class MarginalsSummary(Heading, MarginalFigures):
    """What the summary.json of `marginals` holds."""

    columns: dict[str, str]  # Those that were compared, each as numeric or categorical.
    scales: dict[str, Scale]  # What each numeric column holds. The figures of dates and times are in seconds.
    samples: list[dict[str, float]]  # The headline that a sample of each `share` of the truth has on average.
    groups: list[MarginalGroup]


class Marginals(Result):
    """The result of `marginals`."""

    @property
    def summary(self) -> MarginalsSummary:  # type: ignore[override]
        """What summary.json holds."""
        return cast(MarginalsSummary, self._summary)

    @property
    def k_marginal(self) -> float:
        """The k-marginal score, from 0 to 1000, which is also its `score`."""
        return self.score

    def _headlines(self) -> list[str]:
        return ["k_marginal"]

    @property
    def findings(self) -> pl.LazyFrame:
        """Each fault that chance does not explain, in words."""
        return self.table("findings")

    @property
    def by_column(self) -> pl.LazyFrame:
        """Each column, with its tails, zeros, range and lost levels."""
        return self.table("by_column")

    @property
    def distributions(self) -> pl.LazyFrame:
        """Both shares of each column's levels, in their natural order."""
        return self.table("distributions")

    @property
    def impossible(self) -> pl.LazyFrame:
        """The release's cells that the truth lacks, though both their levels are common."""
        return self.table("impossible")

    @property
    def distances(self) -> pl.LazyFrame:
        """The percentiles of the distances to the nearest true record, with `nearest`."""
        return self.table("distances")
