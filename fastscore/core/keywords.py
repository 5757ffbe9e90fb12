"""The keywords of the public functions, for editors and type checkers. A test keeps them equal to the flags.

None always stands for the default. A list may also be comma-separated text, as it is on the command line.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, TypedDict

from fastscore.core.stores import Location

Names = str | Iterable[str] | None
Numbers = str | float | Iterable[float] | None
Levels = str | Iterable[str] | Mapping[str, object] | None  # By column, or as COLUMN=VALUE.


class ArrowStream(Protocol):
    """Anything that offers Arrow's stream interface, such as a PyArrow table or a DuckDB relation."""

    def __arrow_c_stream__(self) -> object: ...


class Frame(Protocol):
    """A frame of Polars, pandas or Spark."""

    @property
    def columns(self) -> object: ...


TableLike = Location | Frame | ArrowStream
Lookups = TableLike | list[TableLike] | list[str] | None


class RunKeywords(TypedDict, total=False):
    """How text files are read, and how much of the machine is used."""

    truth_columns: Names
    truth_query: str | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    date_format: str | None
    missing_values: Names | Numbers
    suffixes: Names
    memory: str | int | None
    threads: int | None
    tmp: Location | None
    quiet: bool | None


class TruthKeywords(RunKeywords, total=False):
    """What one table's columns mean."""

    map_keys: Names
    time_keys: Names
    category: Names
    count: Names
    ignore: Names
    sum_duplicates: bool | None
    time_unit: str | None
    where: Levels
    exclude: Levels
    lookup: Lookups
    cut: Levels


class CheckKeywords(TruthKeywords, total=False):
    """What two tables' columns mean."""

    by: Names
    release_columns: Names
    release_query: str | None


class MetricKeywords(TypedDict, total=False):
    """The settings of the row score."""

    metric: str | None
    threshold: float | None
    presence_penalty: float | None
    bias_threshold: float | None
    bias_penalty: float | None
    bins: int | None
    rank_penalty: float | None
    rank_mode: str | None


class MeasureKeywords(TypedDict, total=False):
    """What is measured over the whole release."""

    trend_window: int | None
    trend_weight: float | None
    errors: bool | None
    drop_above: float | None
    drop_top: int | None
    zero_truth: str | None
    size_classes: Numbers


class ExplainKeywords(CheckKeywords, MetricKeywords, MeasureKeywords, total=False):
    """The keywords of `explain`."""

    config: Location | None


class TabulationKeywords(RunKeywords, total=False):
    """What `tabulate`, `marginals` and `values` share with `score`."""

    release_columns: Names
    release_query: str | None
    count: Names
    by: Names
    ignore: Names
    where: Levels
    exclude: Levels
    lookup: Lookups
    cut: Levels
    gate: Names
    gate_undefined: str | None
    config: Location | None
    out: Location | None
    overwrite: bool | None
    keep: Names
    keys_as_text: bool | None
    strict: bool | None
    allow: Names
    engine: str | None
    spark_master: str | None


class TabulateKeywords(TabulationKeywords, MetricKeywords, total=False):
    """The keywords of `tabulate`."""

    level: Levels
    table: Levels
    domain: TableLike | None
    size_by: str | None
    zero_truth: str | None
    size_classes: Numbers


class MarginalsKeywords(TabulationKeywords, total=False):
    """The keywords of `marginals`."""

    map_keys: Names
    way: Numbers
    columns: Names
    categorical: Names
    numeric: Names
    limit: int | None
    seed: int | None
    holdout: TableLike | None
    nearest: int | None
    known: Names
    secret: Names
    user: str | None
    order: str | None


class ValuesKeywords(TabulationKeywords, total=False):
    """The keywords of `values`."""

    map_keys: Names
    time_keys: Names
    category: Names
    time_unit: str | None
    value: Levels
    tolerance: Levels | float
    breakdown: Names
    top: int | None
    nest: Numbers
    size_classes: Numbers


class SimulationKeywords(TypedDict, total=False):
    """How releases are made."""

    mechanism: Names | Callable[..., object] | Iterable[str | Callable[..., object]]
    epsilon: Numbers
    rho: Numbers
    delta: float | None
    sensitivity: Numbers
    l2_sensitivity: float | None
    release_threshold: Numbers
    seed: int | None
    overwrite: bool | None
    config: Location | None


class PrivatizeKeywords(TruthKeywords, SimulationKeywords, total=False):
    """The keywords of `privatize`."""

    user: str | None
    clip: bool | None
    round: bool | None


class SweepKeywords(PrivatizeKeywords, MeasureKeywords, total=False):
    """The keywords of `sweep`, in which each setting of the metric may be a list."""

    metric: Names
    threshold: Numbers
    presence_penalty: Numbers
    bias_threshold: Numbers
    bias_penalty: Numbers
    bins: Numbers
    rank_penalty: Numbers
    rank_mode: Names
    repeats: int | None
    level: Levels
    table: Levels
    domain: TableLike | None
    gate: Names
    out: Location | None


class StudyKeywords(RunKeywords, SimulationKeywords, total=False):
    """The keywords of a study that either judges a release or simulates some."""

    release_columns: Names
    release_query: str | None
    count: Names
    gate: Names
    repeats: int | None
    out: Location | None


class ScatterKeywords(StudyKeywords, total=False):
    """The keywords of `scatter`. Its release may also be a grid of counts."""

    release: TableLike | Iterable[Iterable[float]] | None
    x: str | None
    y: str | None
    x_range: Numbers
    y_range: Numbers
    grid: Numbers
    scale: Names
    truth_scale: str | None
    objective: str | None
    measures: Names
    task: str | None
    records: Numbers
    clip: bool | None
    round: bool | None


class InferenceKeywords(StudyKeywords, total=False):
    """The keywords of `inference`."""

    release: TableLike | None
    predictors: Names
    response: Names
    split_by: Names
    variables: Names
    cut: Levels
    reference: Levels
    event: Levels
    missing: str | None
    alpha: float | None
    trees: int | None
    entropy_threshold: Numbers
    records_out: Location | None
