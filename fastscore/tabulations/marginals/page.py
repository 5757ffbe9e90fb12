"""The report of `marginals`: its verdict, each column, the copies, a heat map of pairs, and the worst marginals."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import cell_label, collect, label
from fastscore.report.ranking.page import ranked_page
from fastscore.results.gates import describe_failures
from fastscore.tabulations.marginals import charts
from fastscore.tabulations.marginals.baselines import beside_baselines
from fastscore.tabulations.marginals.result import Marginals
from fastscore.tabulations.marginals.verdict import headline, verdict_of, what_was_compared

SHOWN_CELLS = 10
SHOWN_MARGINALS = 6  # Of single columns, and again of the others, whose distances are always larger.
LISTED_SEGMENTS = 10
LISTED_IMPOSSIBLE = 10
MOST_ACROSS = 18  # Columns in one grid of pairs. More go into further grids, so that none scrolls or is cut on paper.


class _ShownMarginal(NamedTuple):
    """A marginal, with its worst cells."""

    name: str
    excess: float
    cells: list[dict[str, Any]]
    largest: float  # Of those cells' shares. It sets the length of the bars.
    is_single: bool  # Whether it is of one column.


def marginals_page(result: Marginals) -> Page:
    """Make the page."""
    return ranked_page(result, _body, title="Synthetic records", paper="NIST's SDNist, SDMetrics and synthpop")


def _body(result: Marginals) -> Page:
    """Show one release."""
    summary = result.summary
    names = list(summary["columns"])
    excesses = _excesses(result)
    speller = _Speller(result)
    return render_from(
        __package__,
        "marginals.html",
        summary=summary,
        headline=headline(summary),
        verdict=verdict_of(result),
        baselines=beside_baselines(summary),
        distributions=charts.distributions(result),
        curves=charts.curves(result),
        impossible=_impossible_cells(result),
        names=names,
        most_across=MOST_ACROSS,
        compared=what_was_compared(summary),
        pairs=_of_pairs(names, excesses),
        worst=_worst_marginals(result, excesses),
        segments=_worst_segments(result),
        failures=describe_failures(summary, shows_truth=True),
        columns_of=speller.columns,
        cell_of=speller.cell,
    )


class _Speller:
    """Sets apart the columns of a marginal and the levels of its cells, which the tables store as one text each."""

    def __init__(self, result: Marginals) -> None:
        self._levels: dict[str, set[str]] = {name: set() for name in result.summary["columns"]}
        if "distributions" in result.tables:
            for name, level in collect(result.table("distributions").select("column", "level")).rows():
                self._levels[name].add(level)

    def _names(self, marginal: str) -> list[str]:
        return [marginal] if marginal in self._levels else marginal.split("+")

    def columns(self, marginal: str) -> str:
        """Spell a marginal's name."""
        return label(self._names(marginal))

    def cell(self, marginal: str, cell: str | None) -> str:
        """Spell one of its cells."""
        known = [self._levels.get(name, ()) for name in self._names(marginal)]
        return cell_label(cell, len(known), known)


def _excesses(result: Marginals) -> dict[str, float]:
    """Return by how much each marginal's tvd passes chance. An older result has only the tvd."""
    if "by_marginal" not in result.tables:
        return {}
    excess = pl.coalesce(pl.selectors.by_name("excess_tvd", require_all=False), "tvd").clip(0).fill_null(0)
    return dict(collect(result.by_marginal.group_by("columns").agg(excess.max())).rows())


def _impossible_cells(result: Marginals) -> list[tuple[str, str, float]]:
    """Return the pair, the cell and the share of the most common impossible cells."""
    if "impossible" not in result.tables:
        return []
    lines = collect(result.table("impossible").select("columns", "cell", "release_share"))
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
    marginals = []
    for (columns,), cells in collect(result.worst_cells).partition_by("columns", as_dict=True).items():
        shown = cells.head(SHOWN_CELLS)
        marginal = _ShownMarginal(
            name=columns,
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
