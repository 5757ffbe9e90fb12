"""`explain`: why one row scored what it did."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Unpack, cast

import polars as pl

from fastscore.core.config import with_config
from fastscore.core.errors import io_failure
from fastscore.core.keywords import ExplainKeywords, TableLike
from fastscore.core.measures import PARTS
from fastscore.core.settings import Columns, Measures, Metric, Output, Reading, Resources, Settings, keywords
from fastscore.core.status import Status
from fastscore.core.validation import reject_unknown
from fastscore.diagnostics.explain.choice import parse_row, worst_row
from fastscore.diagnostics.explain.counts import gather_row
from fastscore.diagnostics.explain.steps import Explanation, MetricSettings, break_down_row
from fastscore.engine.driver import score_inputs
from fastscore.engine.plan import Plan
from fastscore.results.display import DisplayedDict
from fastscore.results.key_types import canonical_text
from fastscore.results.publish import PendingFolder
from fastscore.results.summary import as_json
from fastscore.runtime.pool import Pool
from fastscore.runtime.workspace import Workspace
from fastscore.scoring import kind as scoring
from fastscore.tables.arranging.pair import open_inputs, pair_inputs

if TYPE_CHECKING:
    from rich.console import RenderableType

_SETTINGS = keywords(Columns, Metric, Measures, Reading, Resources)


class _Explanation(DisplayedDict):
    def _figures(self) -> list[str]:
        return ["row", "score"]

    def _view(self) -> "RenderableType":
        from fastscore.diagnostics.explain.view import explanation_view

        return explanation_view(cast(Explanation, self))


def explain(
    truth: TableLike, release: TableLike, *, row: object = None, **options: Unpack[ExplainKeywords]
) -> Explanation:
    """Walk one row through the metric: counts, shares, what was dropped, bins and each penalty.

    `row` is {"area": "north", "month": 2}, the values in key order, or the text of `--row`. Of the rows
    that fit it, or of all rows without it, the worst is explained. The tables and `options` are those of
    `score`, less `out`, `overwrite` and `gate`. The answer holds true counts; docs/diagnose.md lists its fields.

    >>> steps = explain("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month", row="ATL,2")
    >>> steps["row"], list(steps["penalties"])
    ({'dest': 'ATL', 'month': 2}, ['jsd', 'mpp', 'bp', 'rcp'])
    """
    reject_unknown(options, [*_SETTINGS, "config", "quiet"])
    return cast(Explanation, _Explanation(explain_row(truth, release, row, options, Status())))


def explain_row(
    truth: TableLike, release: TableLike, row: object, options: Mapping[str, object], status: Status
) -> Explanation:
    """Do the work of `explain`, with a status that another thread can watch."""
    # A config file is shared with `score`, so its gates and its `out` are passed over.
    given = {name: value for name, value in with_config(options, scoring.KIND.keywords).items() if name in _SETTINGS}
    settings = replace(Settings.from_options(given), measures=Measures(), output=Output(("rows",)))
    try:
        with Workspace(settings.resources) as workspace, Pool(settings.resources.threads) as pool:
            inputs = open_inputs([truth, release], settings.columns, settings.reading, workspace)
            tables = pair_inputs(inputs)
            keys = [key for key in tables.keys if key.role != "category"]
            wanted = parse_row(row, tables.sides[1].keys)
            # Scoring it all finds the worst row and every category, and refuses whatever `score` refuses.
            with PendingFolder(None, overwrite=False, tmp=settings.resources.tmp) as pending:
                scored = score_inputs(inputs, settings, pending.part_store, workspace, pool, status)
                rows = _with_engine_names(pending.part_store.scan(scored.parts, "rows"), scored.plan)
                chosen, match_count = worst_row(rows, keys, wanted)
            status.begin("Reading the row")
            where = {key.column: canonical_text(chosen[key.column])[0] for key in keys}
            counts = gather_row(tables, where, scored, pool)
    except OSError as error:
        raise io_failure(error) from error

    steps = break_down_row(counts.truth, counts.release, counts.labels, scored.plan.rules)
    steps["truth"]["listed"] = counts.is_in_truth
    steps["release"]["listed"] = counts.is_in_release
    return {
        "notice": "This shows true counts: it is as confidential as the truth.",
        "row": {key.name: as_json(chosen[key.column][0]) for key in keys},
        "worst_of": match_count,
        "settings": cast(MetricSettings, asdict(settings.metric)),
        "warnings": scored.summary["warnings"],
        "score": chosen["score"].item(),
        "penalties": {name: chosen[name].item() for name in PARTS},
        **steps,
    }


def _with_engine_names(rows: pl.LazyFrame, plan: Plan) -> pl.LazyFrame:
    """Give the key columns the engine's names, by position: Polars would read a name such as ^a.*$ as a pattern."""
    engine_names = {key["stored_name"]: column for column, key in plan.stored_keys.items()}
    new_names = [engine_names.get(name, name) for name in rows.collect_schema()]
    return rows.select(pl.nth(position).alias(name) for position, name in enumerate(new_names))
