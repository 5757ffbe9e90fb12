"""The result of `values`, as the terminal and the page both word it."""

from typing import Any, cast

import polars as pl
from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.html.page import percent
from fastscore.report.html.views import cell_label, size_label
from fastscore.report.terminal import gates_table, plain, spaced, table_of
from fastscore.tabulations.values.design import Tolerance, ValuesDesign
from fastscore.tabulations.values.result import ValueFigures, Values, ValuesSummary

LISTED = 5
LEAST_CELLS = 5  # A level with fewer compared cells is listed only where no level has more.
_HEADINGS = {
    "compared": "compared",
    "withheld": "withheld",
    "spurious": "spurious",
    "mae": "MAE",
    "mean_error": "mean error",
    "p95_abs_error": "95% margin",
    "within": "within",
}


def tolerance_of(summary: ValuesSummary, name: str) -> Tolerance | None:
    """Return the tolerance by which a value was judged."""
    given = dict(text.rpartition("=")[::2] for text in cast(list[str], summary["settings"]["tolerance"]))
    return ValuesDesign.pick({"tolerance": given}).tolerance_of(name)


def amount(number: float | None) -> str:
    """Spell a value of any size to four digits or, if it has more before the point, as a whole number."""
    if number is None:
        return "-"
    return f"{number:z,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:z.4g}"


def level_of(line: dict[str, Any], summary: ValuesSummary) -> str:
    """Spell the level of a line of `by_part`. That of a size is stored as its lower edge alone."""
    if line["part"] == "size":
        return size_label(float(line["level"]), cast(list[float], summary["settings"]["size_classes"]))
    return cell_label(line["level"], sum(key["role"] == line["part"] for key in summary["keys"]) or 1)


def verdict(figures: ValueFigures, tolerance: Tolerance | None) -> list[str]:
    """Say in sentences how good one value is."""
    sentences = []
    if not figures["compared"]:
        sentences.append("No cell has a number on both sides.")
    else:
        if figures["within"] is not None:
            sentences.append(f"{percent(figures['within'])} of the cells are within {tolerance}.")
        margin = f"95% of the errors are at most {amount(figures['p95_abs_error'])}"
        relative = figures["median_relative_error"]
        sentences.append(
            f"{margin}." if relative is None else f"{margin}, and half at most {percent(relative)} of the truth."
        )
    if figures["withheld"]:
        sentences.append(f"It withholds {percent(figures['withheld_rate'] or 0)} of the true cells.")
    if figures["spurious"]:
        sentences.append(f"It publishes {plural(int(figures['spurious']), 'cell')} that the truth lacks.")
    if figures["r2_median"] is not None:
        sentences.append(f"The median series has an r² of {figures['r2_median']:.3g}.")
    if figures["top_overlap"] is not None:
        sentences.append(f"Its top lists have {percent(figures['top_overlap'])} of the true ones.")
    if figures["inconsistent_rate"] == 0:
        sentences.append("Its levels add up.")
    elif figures["inconsistent_rate"]:
        share, gap = percent(figures["inconsistent_rate"]), amount(figures["max_gap"])
        sentences.append(f"{share} of its parents are not the sum of their lines, by up to {gap}.")
    return sentences


def worst_parts(result: Values, name: str, measure: str, count: int) -> list[dict[str, Any]]:
    """Return the lines of `by_part` in which a value has the highest `measure`, with larger levels first."""
    lines = result.table("by_part").filter(pl.col("value") == name, pl.col(measure) > 0)
    cells = pl.col("compared")
    if measure == "withheld_rate":  # It is shown by size apart.
        lines, cells = lines.filter(pl.col("part") != "size"), cells + pl.col("withheld")
    order = [cells < LEAST_CELLS, -pl.col(measure), -pl.col("withheld"), pl.col("part"), pl.col("level")]
    return lines.bottom_k(count, by=order).sort(order).collect(engine="streaming").to_dicts()


def in_words(result: Values) -> list[str]:
    """Give each value's verdict."""
    summary = result.summary
    verdicts = [
        f"{name}: {' '.join(verdict(figures, tolerance_of(summary, name)))}"
        for name, figures in summary["values"].items()
    ]
    return [f"{plural(len(verdicts), 'published value')}, against the truth.", *verdicts]


def values_view(result: Values) -> Group:
    """Show each value's verdict and figures, and then the worst parts and the gates."""
    summary = result.summary
    verdicts = [
        Text.assemble(plain(f"{name}: ", "bold"), plain(" ".join(verdict(figures, tolerance_of(summary, name)))))
        for name, figures in summary["values"].items()
    ]
    blocks: list[RenderableType] = [Group(*verdicts), _figures_table(summary)]
    if "by_part" in result.tables:
        blocks += _worst_table(result)
    return spaced([*blocks, *gates_table(summary["gates"])])


def _cell(figures: dict[str, Any], measure: str) -> object:
    figure = figures[measure]
    if measure == "within" and figure is not None:
        return Text(percent(figure))
    return figure if isinstance(figure, int) else Text(amount(figure))


def _figures_table(summary: ValuesSummary) -> RenderableType:
    rows = [(name, *(_cell(figures, measure) for measure in _HEADINGS)) for name, figures in summary["values"].items()]
    return table_of(["Value", *_HEADINGS.values()], rows)


def _worst_table(result: Values) -> list[RenderableType]:
    summary = result.summary
    measures = ("compared", "mae", "mean_error", "within")
    rows = [
        [name, line["part"], level_of(line, summary), *(_cell(line, measure) for measure in measures)]
        for name in summary["values"]
        for line in worst_parts(result, name, "mae", max(LISTED // len(summary["values"]), 1))
    ]
    headings = ["Worst parts of", "part", "level", *(_HEADINGS[measure] for measure in measures)]
    return [table_of(headings, rows, labels=3)] if rows else []
