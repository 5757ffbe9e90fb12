"""The report of `values`: for each value its verdict, both sides, the errors, what was withheld and the worst parts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import collect
from fastscore.report.ranking.page import ranked_page
from fastscore.results.gates import describe_failures
from fastscore.tabulations.values import charts
from fastscore.tabulations.values.design import Tolerance
from fastscore.tabulations.values.result import ValueFigures, Values
from fastscore.tabulations.values.view import amount, level_of, tolerance_of, verdict, worst_parts

SHOWN_PARTS = 8
MOST_CHARTED = 24  # Values. The others have only their verdicts.


class _Section(NamedTuple):
    """All that is shown of one value."""

    name: str
    figures: ValueFigures
    tolerance: Tolerance | None
    verdict: list[str]
    scatter: charts.Scatter | None = None
    spread: charts.Spread | None = None
    worst: Sequence[dict[str, Any]] = ()  # Lines of `by_part`, as the next two are.
    most_withheld: Sequence[dict[str, Any]] = ()
    sizes: Sequence[dict[str, Any]] = ()


def values_page(result: Values) -> Page:
    """Make the page."""
    return ranked_page(result, _body, title="Published values", paper="the way agencies judge their margins of error")


def _body(result: Values) -> Page:
    """Show one release."""
    summary = result.summary
    sections = []
    for position, (name, figures) in enumerate(summary["values"].items()):
        tolerance = tolerance_of(summary, name)
        section = _Section(name, figures, tolerance, verdict(figures, tolerance))
        sections.append(_with_details(section, result) if position < MOST_CHARTED else section)
    return render_from(
        __package__,
        "values.html",
        summary=summary,
        sections=sections,
        failures=describe_failures(summary, shows_truth=True),
        lacking=[table for table in ("cells", "by_part") if table not in result.tables],
        most_charted=MOST_CHARTED,
        amount=amount,
        level_of=lambda line: level_of(line, summary),
    )


def _with_details(section: _Section, result: Values) -> _Section:
    is_of_value = pl.col("value") == section.name
    compared = int(section.figures["compared"] or 0)
    if "cells" in result.tables and compared:
        cells = result.table("cells").filter(is_of_value, pl.col("status") == "compared")
        spread = charts.spread_of(cells, section.figures, section.tolerance)
        section = section._replace(scatter=charts.scatter_of(cells, compared), spread=spread)
    if "by_part" not in result.tables:
        return section
    by_size = result.table("by_part").filter(is_of_value, pl.col("part") == "size").group_by("part", "level")
    return section._replace(
        worst=worst_parts(result, section.name, "mae", SHOWN_PARTS),
        most_withheld=worst_parts(result, section.name, "withheld_rate", SHOWN_PARTS),
        sizes=collect(by_size.agg(pl.sum("compared", "withheld")).sort(pl.col("level").cast(pl.Float64))).to_dicts(),
    )
