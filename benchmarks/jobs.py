"""The main jobs, each with the Polars program that it races and the check that they agree."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness.job import Job
from benchmarks.peers import agreement, polars_cells, polars_queries, polars_tabulations
from benchmarks.workloads import core, microdata, real
from benchmarks.workloads.store import Pair, Store, Workload


@dataclass(frozen=True)
class Match:
    """Our job and its peer. `check` takes the peer's answer, once both have run."""

    job: Job
    peer: Callable[[], Any]
    check: Callable[[Any], None]


def against_cells(workload: Workload, store: Store, folder: Path) -> Match:
    """Match `score` with a query that joins the cells, and writes the rows and the sums by category."""
    job, out = Job(store[workload], folder), folder / "polars"
    peer = partial(polars_cells.score_cells, job.pair, out)
    return Match(job, peer, lambda _: agreement.assert_same_tables(job.result, out, job.pair.options))


def against_rows(workload: Workload, query: Callable[[Pair, Path], None], store: Store, folder: Path) -> Match:
    """Match `score` with a query that writes only the row scores."""
    job, out = Job(store[workload], folder), folder / "peer.parquet"
    return Match(job, partial(query, job.pair, out), lambda _: agreement.assert_same_scores(job.result, out))


def tabulating(pair: Pair, folder: Path, **options: Any) -> Job:
    """Return the job of `tabulate` on a census, at five levels and on five tables."""
    levels = {name: f"geoid:{length}" for name, length in polars_tabulations.LEVELS.items()}
    tables = {name: columns for name, columns in polars_tabulations.TABLES.items() if columns}
    without_roles = Pair(pair.truth, pair.release, {})
    return Job(without_roles, folder, "tabulate", level=levels, table=tables, cut="age=18,65", **options)


def _tabulate(store: Store, folder: Path) -> Match:
    job = tabulating(store[real.census], folder)
    peer = partial(polars_tabulations.absolute_errors, job.pair)
    return Match(job, peer, lambda sums: agreement.assert_same_errors(job.result, sums))


def _marginals(store: Store, folder: Path) -> Match:
    job = Job(store[microdata.survey], folder, "marginals")
    peer = partial(polars_tabulations.group_each_pair, job.pair)
    return Match(job, peer, lambda counts: agreement.assert_same_distances(job.result, counts))


MATCHES: dict[str, Callable[[Store, Path], Match]] = {
    "census": partial(against_cells, real.census),
    "views": partial(against_cells, real.views),
    "long": partial(against_rows, core.long, polars_queries.score_long),
    "narrow": partial(against_rows, core.narrow, polars_queries.score_wide),
    "wide": partial(against_rows, core.wide, polars_queries.score_wide),
    "tabulate": _tabulate,
    "marginals": _marginals,
}
