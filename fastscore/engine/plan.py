"""What every task of a job has to know. It is small, and can be sent to another machine."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import polars as pl

from fastscore.core.measures import TABLES
from fastscore.core.settings import Columns, Measures, Metric, Settings
from fastscore.kernels.jit import Ids
from fastscore.kernels.metric import Rules
from fastscore.results.schema import stored_names
from fastscore.results.summary import StoredKey
from fastscore.tables.arranging.pair import SOLE_CATEGORY, Tables
from fastscore.tables.arranging.table import Key, Table

# The engine's own columns.
GROUP = "group"  # A row of `Plan.groups`.
WINDOW = "window"  # A run of the time axis, from 0.
SUMS = "sums"  # A tally.
CATEGORY = "category"  # A row of the categories' labels.


def rules_for(metric: Metric, categories: int) -> Rules:
    """Return the metric's settings as kernels take them. The threshold is the decimal that the user typed."""
    threshold = Fraction(repr(metric.threshold)).limit_denominator(1 << 60)
    pie_chart = metric.metric == "pie-chart"
    return Rules(
        threshold=metric.threshold,
        threshold_numerator=threshold.numerator,
        threshold_denominator=threshold.denominator,
        presence_penalty=metric.presence_penalty,
        bias_threshold=metric.bias_threshold,
        bias_penalty=metric.bias_penalty,
        bin_steps=metric.bins - 1,
        rank_penalty=0.0 if pie_chart else metric.rank_penalty,
        rank_cap=1.0 if metric.rank_mode == "flat" else float(metric.bins),
        pie_chart=pie_chart,
        categories=categories,
    )


def is_summed(table: Table, columns: Columns) -> bool:
    """Tell whether lines with the same keys are added up, and not refused."""
    return table.layout.kind == "records" or columns.sum_duplicates


@dataclass(frozen=True)
class Plan:
    """The settings, the keys, and what reading the tables has shown."""

    metric: Metric
    measures: Measures
    summed: list[bool]  # For each side, whether its repeated keys are added up.
    kept: frozenset[str]  # The tables to write.
    keys: list[Key]
    categories: int  # How many there are.
    groups: pl.DataFrame  # The `by` keys, sorted. Without any it has one row and no columns.
    headers: list[Ids]  # For each side, the category of each wide column; empty for a long table.
    batch_bytes: int  # The memory that one piece of a table may take.
    keys_as_text: bool = False

    @classmethod
    def of(
        cls, tables: Tables, settings: Settings, groups: pl.DataFrame, headers: list[Ids], categories: int
    ) -> "Plan":
        """Make a job's plan, once its groups are known."""
        return cls(
            metric=settings.metric,
            measures=settings.measures,
            summed=[is_summed(table, settings.columns) for table in tables.sides],
            kept=frozenset(settings.output.kept_among(TABLES)),
            keys=tables.keys,
            categories=categories,
            groups=groups,
            headers=headers,
            batch_bytes=settings.resources.task_bytes,
            keys_as_text=settings.output.keys_as_text,
        )

    def columns(self, *roles: str) -> list[str]:
        """Return the engine's names for the keys of some roles."""
        return [key.column for key in self.keys if key.role in roles]

    @cached_property
    def rules(self) -> Rules:
        """The metric's settings, as kernels take them."""
        return rules_for(self.metric, self.categories)

    @cached_property
    def category_columns(self) -> list[str]:
        """The columns that hold the parts of a category. Two wide tables name none, and have one."""
        return self.columns("category") or [SOLE_CATEGORY]

    @cached_property
    def stored_keys(self) -> dict[str, StoredKey]:
        """The role, the name and the stored name of each of the engine's key columns."""
        given = {key.column: (str(key.role), key.name) for key in self.keys}
        given.setdefault(SOLE_CATEGORY, ("category", "category"))
        names = stored_names(list(given.values()), has_errors=self.measures.errors)
        keys: dict[str, StoredKey] = {}
        for column, stored_name in zip(given, names, strict=True):
            role, name = given[column]
            keys[column] = {"role": role, "name": name, "stored_name": stored_name}
        return keys
