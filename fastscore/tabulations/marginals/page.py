"""The report of `marginals`: the headline against samples, a heat map of pairs, and the worst marginals."""

from itertools import combinations

import polars as pl

from fastscore.report.html.page import Page, render_from
from fastscore.report.html.views import collect, label
from fastscore.results.gates import describe_failures
from fastscore.tabulations.marginals.result import Marginals
from fastscore.tabulations.marginals.view import copying, headline, likeness, what_was_compared

SHOWN_CELLS = 10
SHOWN_MARGINALS = 6  # Of single columns, and again of the others, whose distances are always larger.
LISTED_SEGMENTS = 10


def marginals_page(result: Marginals) -> Page:
    """With groups, the heat map has each pair's worst."""
    summary, names = result.summary, list(result.summary["columns"])
    by = [key["stored_name"] for key in summary["keys"] if key["role"] == "by"]
    tvd, worst, segments = dict[str, float](), [], []
    if "by_marginal" in result.tables:
        tvd = dict(collect(result.by_marginal.group_by("columns").agg(pl.max("tvd"))).rows())
    if "worst_cells" in result.tables:
        for key, cells in collect(result.worst_cells).partition_by([*by, "columns"], as_dict=True).items():
            shown = cells.head(SHOWN_CELLS)
            largest = max(*shown["truth_share"], *shown["release_share"])
            worst.append(
                {
                    "name": label(key),
                    "tvd": tvd.get(str(key[-1]), 0.0),
                    "cells": shown.to_dicts(),
                    "largest": largest,
                    "is_single": key[-1] in names,
                }
            )
    if "by_map" in result.tables:
        lowest = collect(result.by_map.drop_nulls("k_marginal").bottom_k(LISTED_SEGMENTS, by="k_marginal")).sort(
            "k_marginal"
        )
        segments = [(label(line[:-1]), line[-1]) for line in lowest.rows()]
    pairs = {pair: tvd[name] for pair in combinations(names, 2) if (name := "+".join(pair)) in tvd}
    worst.sort(key=lambda own: -float(str(own["tvd"])))
    single, joint = ([own for own in worst if own["is_single"] == wanted] for wanted in (True, False))
    return render_from(
        __package__,
        "marginals.html",
        summary=summary,
        headline=headline(summary),
        likeness=likeness(summary),
        copying=copying(summary),
        names=names,
        compared=what_was_compared(summary),
        pairs=pairs | {(second, first): value for (first, second), value in pairs.items()},
        worst=[*joint[:SHOWN_MARGINALS], *single[:SHOWN_MARGINALS]],
        segments=segments,
        failures=describe_failures(result.summary),
    )
