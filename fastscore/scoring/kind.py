"""The declaration of `score`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from fastscore.core.catalogue import Catalogue, Movement, ResultTable
from fastscore.core.errors import InputError, quoted
from fastscore.core.flags import DELIVERING, SCORING
from fastscore.core.measures import FIGURES, SEGMENT_ERRORS, TABLES
from fastscore.core.settings import OPTIONS, Setting, Settings
from fastscore.results.kinds import Figures, Options, ReleaseKind

if TYPE_CHECKING:
    import polars as pl
    from rich.console import RenderableType

    from fastscore.report.html.page import Page
    from fastscore.report.ranking.ranker import Ranker
    from fastscore.results.gates import Gate
    from fastscore.results.kinds import Compute
    from fastscore.results.result import Result

_SCORES = ("score", "score_sum", "weighted_score", "combined_score")
CATALOGUE = Catalogue(
    figures=FIGURES,
    tables={
        "rows": ResultTable(TABLES["rows"]),
        "by_map": ResultTable(
            TABLES["by_map"],
            movement=Movement("Map segments, by their part in the change of score", "contribution", "map"),
        ),
        "by_time": ResultTable(
            TABLES["by_time"],
            movement=Movement("Periods, by their part in the change of score", "contribution", "time"),
        ),
        "by_category": ResultTable(
            TABLES["by_category"], movement=Movement("Categories, by the error of their total", "error", "category")
        ),
        "by_category_time": ResultTable(TABLES["by_category_time"]),
        "map_series": ResultTable(TABLES["map_series"], ("window",), needs="trend_window"),
        "category_series": ResultTable(TABLES["category_series"], ("window",), needs="trend_window"),
        "by_size": ResultTable(TABLES["by_size"], ("size_from",), needs="errors"),
    },
)


def settings_for(options: Options, gates: Sequence[Gate]) -> Settings:
    """Return a run's settings, with the error measures if a gate names one. A gate that could not apply is refused."""
    given = {name: value for name, value in options.items() if name in OPTIONS}
    if any(map(_is_about_errors, gates)):
        given["errors"] = True
    settings = Settings.from_options(given)
    for gate in gates:  # One on a table that will not be there must not pass for want of rows.
        if gate.table in ("by_time", "by_category_time") and not settings.columns.time_keys:
            raise InputError(f"The gate {quoted(gate.text)} needs a time axis: name its columns with --time.")
        if gate.table in ("map_series", "category_series") and not settings.measures.trend_window:
            raise InputError(f"The gate {quoted(gate.text)} needs --trend-window.")
        if gate.field == "errors.top_drop_rate" and not settings.measures.drop_top:
            raise InputError(f"The gate {quoted(gate.text)} needs --drop-top.")
    return settings


def _is_about_errors(gate: Gate) -> bool:
    if gate.table in ("by_map", "by_time"):
        return gate.column in SEGMENT_ERRORS
    return gate.field.startswith(("errors.", "by_size."))


class ScoreKind(ReleaseKind):
    """Counts by map segment, time segment and category."""

    command = "score"
    help = "Score a release against its truth."
    flags = SCORING | DELIVERING
    catalogue = CATALOGUE
    headline = "score"
    ranked_tables = ("by_map",)
    page_options = ("shareable", "geojson", "geojson_key", "history")

    def prepare(self, options: Options, gates: Sequence[Gate]) -> Compute:
        from fastscore.engine.driver import compute_score

        return partial(compute_score, settings_for(options, gates))

    def recorded(self, options: Options) -> dict[str, Setting]:
        return settings_for(options, gates=()).recorded()

    def comparable_settings(self, options: Options) -> list[dict[str, Setting]]:
        """List them with the error measures and without, since those change no other figure."""
        recorded = self.recorded(options)
        return [recorded, recorded | {"errors": not recorded["errors"]}]

    def view(self, result: Result) -> RenderableType:
        from fastscore.report.ranking.view import ranked_view
        from fastscore.report.terminal import summary_view

        return ranked_view(result, lambda release: summary_view(release.summary))

    def in_words(self, result: Result) -> list[str]:
        from fastscore.report.html.overview import in_words

        return in_words(result)

    def ranker_type(self) -> type[Ranker]:
        from fastscore.scoring.ranker import ScoreRanker

        return ScoreRanker

    def page(self, result: Result, options: Mapping[str, Any]) -> Page:
        from fastscore.report.html.build import full_report, shareable_report

        if options["shareable"]:
            return shareable_report(result)
        return full_report(result, options["geojson"], options["geojson_key"], options["history"])

    def blind_share(self, figures: Figures, field: str) -> float:
        if field not in _SCORES:
            return 0.0
        return float(figures["coverage"]["blind_rows"] / max(figures["rows"], 1))

    def blind_shares(self, lines: pl.LazyFrame, column: str, by: Sequence[pl.Expr]) -> pl.LazyFrame | None:
        import polars as pl

        names = lines.collect_schema()
        if column != "score" or not ("blind" in names or "blind_rows" in names):
            return None
        share = pl.mean("blind") if "blind" in names else pl.sum("blind_rows") / pl.sum("rows")
        return lines.group_by(by).agg(share=share)


KIND = ScoreKind()
