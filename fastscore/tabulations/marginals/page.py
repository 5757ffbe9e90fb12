"""The report of `marginals`: its verdict, each column, the copies, a heat map of pairs, and the worst marginals."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import collect, label
from fastscore.results.gates import describe_failures
from fastscore.tabulations.marginals import charts
from fastscore.tabulations.marginals.baselines import beside_baselines
from fastscore.tabulations.marginals.result import Marginals
from fastscore.tabulations.marginals.verdict import by_columns, headline, verdict_of, what_was_compared

SHOWN_CELLS = 10
SHOWN_MARGINALS = 6  # Of single columns, and again of the others, whose distances are always larger.
LISTED_SEGMENTS = 10
LISTED_IMPOSSIBLE = 10


class _ShownMarginal(NamedTuple):
    """One group's marginal, with its worst cells."""

    name: str
    excess: float
    cells: list[dict[str, Any]]
    largest: float  # Of those cells' shares. It sets the length of the bars.
    is_single: bool  # Whether it is of one column.


def marginals_page(result: Marginals) -> Page:
    """Make the page. With groups, the heat map has each pair's worst excess, and the charts are of the worst group."""
    summary = result.summary
    names = list(summary["columns"])
    excesses = _worst_excesses(result)
    group = charts.worst_group(result)
    return render_from(
        __package__,
        "marginals.html",
        summary=summary,
        headline=headline(summary),
        verdict=verdict_of(result),
        baselines=beside_baselines(summary),
        group=group.name,
        distributions=charts.distributions(result, group),
        curves=charts.curves(result, group),
        impossible=_impossible_cells(result, group),
        names=names,
        compared=what_was_compared(summary),
        pairs=_of_pairs(names, excesses),
        worst=_worst_marginals(result, excesses),
        segments=_worst_segments(result),
        failures=describe_failures(summary),
    )


def _worst_excesses(result: Marginals) -> dict[str, float]:
    """Return the most by which each marginal's tvd passes chance in any group. An older result has only the tvd."""
    if "by_marginal" not in result.tables:
        return {}
    excess = pl.coalesce(pl.selectors.by_name("excess_tvd", require_all=False), "tvd").clip(0)
    return dict(collect(result.by_marginal.group_by("columns").agg(excess.max())).rows())


def _impossible_cells(result: Marginals, group: charts.ShownGroup) -> list[tuple[str, str, float]]:
    """Return the pair, the cell and the share of the most common impossible cells."""
    if "impossible" not in result.tables:
        return []
    lines = group.lines_of(result.impossible).select("columns", "cell", "release_share")
    return lines.sort(-pl.col("release_share"), "columns", "cell").head(LISTED_IMPOSSIBLE).rows()


def _of_pairs(names: Sequence[str], excesses: Mapping[str, float]) -> dict[tuple[str, str], float]:
    """Return the excess of each pair of columns that was listed, under both orders of the two."""
    pairs = {}
    for first, second in combinations(names, 2):
        marginal = f"{first}+{second}"
        if marginal in excesses:
            pairs[first, second] = pairs[second, first] = excesses[marginal]
    return pairs


def _worst_marginals(result: Marginals, excesses: Mapping[str, float]) -> list[_ShownMarginal]:
    """Return the worst few marginals of several columns, and then any single ones that are not drawn."""
    if "worst_cells" not in result.tables:
        return []
    by = by_columns(result.summary)
    lines = collect(result.worst_cells)
    if by:  # The order of the table's parts must decide no tie.
        lines = lines.sort(by, maintain_order=True)
    cells_by_key = lines.partition_by([*by, "columns"], as_dict=True)
    marginals = []
    for key, cells in cells_by_key.items():
        columns, shown = str(key[-1]), cells.head(SHOWN_CELLS)
        marginal = _ShownMarginal(
            name=label(key),
            excess=excesses.get(columns, 0.0),
            cells=shown.to_dicts(),
            largest=max(*shown["truth_share"], *shown["release_share"]),
            is_single=columns in result.summary["columns"],
        )
        marginals.append(marginal)
    marginals.sort(key=lambda marginal: -marginal.excess)
    joint = [marginal for marginal in marginals if not marginal.is_single]
    single = [marginal for marginal in marginals if marginal.is_single]
    if "distributions" in result.tables:  # The page then has every column by itself already.
        return joint[:SHOWN_MARGINALS]
    return joint[:SHOWN_MARGINALS] + single[:SHOWN_MARGINALS]


def _worst_segments(result: Marginals) -> list[tuple[str, float]]:
    """Return the label and the score of the map's lowest segments."""
    if "by_map" not in result.tables:
        return []
    lowest_first = ["k_marginal", *(key["stored_name"] for key in result.summary["keys"])]
    lowest = collect(result.by_map.drop_nulls("k_marginal").bottom_k(LISTED_SEGMENTS, by=lowest_first))
    return [(label(keys), score) for *keys, score in lowest.sort(lowest_first).rows()]
