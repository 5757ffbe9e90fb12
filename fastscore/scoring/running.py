"""`score`: a truth and a release in, a result folder out."""

from collections.abc import Sequence

from fastscore.core.keywords import Levels, Lookups, Names, Numbers, TableLike
from fastscore.core.status import Status
from fastscore.core.stores import Location
from fastscore.engine.running import run
from fastscore.results.result import Result
from fastscore.scoring.kind import KIND


def score(
    truth: TableLike,
    release: TableLike,
    *,
    map_keys: Names = None,
    time_keys: Names = None,
    category: Names = None,
    count: Names = None,
    by: Names = None,
    ignore: Names = None,
    sum_duplicates: bool | None = None,
    time_unit: str | None = None,
    where: Levels = None,
    exclude: Levels = None,
    lookup: Lookups = None,
    cut: Levels = None,
    truth_columns: Names = None,
    release_columns: Names = None,
    truth_query: str | None = None,
    release_query: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    missing_values: Names | Numbers = None,
    suffixes: Names = None,
    metric: str | None = None,
    threshold: float | None = None,
    presence_penalty: float | None = None,
    bias_threshold: float | None = None,
    bias_penalty: float | None = None,
    bins: int | None = None,
    rank_penalty: float | None = None,
    rank_mode: str | None = None,
    trend_window: int | None = None,
    trend_weight: float | None = None,
    errors: bool | None = None,
    drop_above: float | None = None,
    drop_top: int | None = None,
    zero_truth: str | None = None,
    size_classes: str | Sequence[float] | None = None,
    gate: str | Sequence[str] | None = None,
    gate_undefined: str | None = None,
    config: Location | None = None,
    out: Location | None = None,
    overwrite: bool | None = None,
    keep: Names = None,
    keys_as_text: bool | None = None,
    strict: bool | None = None,
    allow: Names = None,
    engine: str | None = None,
    spark_master: str | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    tmp: Location | None = None,
    quiet: bool | None = None,
) -> Result:
    """Score a release against its truth, by map segment, time segment and category.

    Each table is a path, glob, folder or URL, a Polars, pandas or Spark frame, or an Arrow stream;
    wide, long or records. Every keyword is a flag of `fastscore score`, and None is its default:
    docs/commands.md lists them. Without `out`, the tables live in an owner-only temporary folder for
    as long as anything uses them. The library prints nothing, so `quiet` changes nothing here.
    A failed gate does not raise: see `Result.passed`.

    >>> score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month")
    <fastscore.Result of 1,260 rows score=0.7266>
    """
    options = dict(locals())
    del options["truth"], options["release"]
    return run(KIND, truth, release, options, Status())
