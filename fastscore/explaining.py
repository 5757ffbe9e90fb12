"""`explain`: why one row scored what it did."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from fastscore.config import with_config
from fastscore.engine.local import LocalDriver
from fastscore.engine.plan import Plan
from fastscore.engine.pool import Pool
from fastscore.errors import io_failure
from fastscore.results.gates import as_json
from fastscore.results.key_types import canonical_text
from fastscore.results.publish import Draft
from fastscore.scoring import KEYWORDS
from fastscore.settings import Columns, Measures, Metric, Reading, Resources, Settings, keywords
from fastscore.status import Status
from fastscore.tables.categories import split_parts
from fastscore.tables.pair import Tables, open_tables
from fastscore.tables.table import SIDES
from fastscore.validation import reject_unknown
from fastscore.walk.choice import parse_row, worst_row
from fastscore.walk.counts import gather_counts
from fastscore.walk.steps import walk_row
from fastscore.workspace import Workspace

_SETTINGS = keywords(Columns, Metric, Measures, Reading, Resources)


def explain(truth: Any, release: Any, *, row: Any = None, **options: Any) -> dict[str, Any]:
    """Walk one row through the metric: counts, shares, what was dropped, bins and each penalty.

    `row` is {"area": "north", "month": 2}, the values in key order, or the text of `--row`. Of the rows
    that fit it, or of all rows without it, the worst is explained. The tables and `options` are those of
    `score`, less `out`, `overwrite` and `gate`. The answer holds true counts; docs/diagnose.md lists its fields.

    >>> explain("truth.csv", "release.csv", map_keys="area", row="north")["penalties"]  # doctest: +SKIP
    """
    reject_unknown(options, [*_SETTINGS, "config", "quiet"])
    return explain_row(truth, release, row, options, Status())


def explain_row(truth: Any, release: Any, row: Any, options: Mapping[str, Any], status: Status) -> dict[str, Any]:
    """`explain`, with a status that another thread can watch."""
    # A config file is shared with `score`, so its gates and its `out` are passed over.
    given = {name: value for name, value in with_config(options, KEYWORDS).items() if name in _SETTINGS}
    settings = replace(Settings.from_options(given), measures=Measures())
    try:
        with Workspace(settings.resources) as workspace, Pool(settings.resources.threads) as pool:
            tables = open_tables([truth, release], settings.columns, settings.reading, workspace)
            keys = [key for key in tables.keys if key.role != "category"]
            wanted = parse_row(row, keys)
            # Scoring it all finds the worst row and every category, and refuses whatever `score` refuses.
            with Draft(None, overwrite=False, tmp=settings.resources.tmp) as draft:
                driver = LocalDriver(tables, settings, workspace, pool, status)
                summary, parts = driver.run(draft.shelf)
                plan = driver.outlet.plan
                chosen, matching = worst_row(_with_engine_names(draft.shelf.scan(parts, "rows"), plan), keys, wanted)
            status.begin("Reading the row")
            where = {column.name: canonical_text(column)[0] for column in chosen}
            found = [gather_counts(table, where, tables.codebook, plan, pool) for table in tables.sides]
    except OSError as error:
        raise io_failure(error) from error

    truth_counts, release_counts = (np.zeros(plan.categories) if counts is None else counts for counts in found)
    steps = walk_row(truth_counts, release_counts, _labels(tables, plan), settings.metric)
    for side, counts in zip(SIDES, found, strict=True):
        steps[side]["listed"] = counts is not None
    return {
        "notice": "This shows true counts: it is as confidential as the truth.",
        "row": {key.name: as_json(chosen[key.column][0]) for key in keys},
        "worst_of": matching,
        "settings": asdict(settings.metric),
        "warnings": summary["warnings"],
        **steps,
    }


def _with_engine_names(rows: pl.LazyFrame, plan: Plan) -> pl.LazyFrame:
    """By position: Polars would read a name such as ^a.*$ as a pattern."""
    names = {key["stored_name"]: column for column, key in plan.stored_keys.items()}
    return rows.select(pl.nth(at).alias(names.get(name, name)) for at, name in enumerate(rows.collect_schema()))


def _labels(tables: Tables, plan: Plan) -> list[object]:
    """Each category's text, or a list of its parts."""
    parts = [part.to_list() for part in split_parts(tables.codebook.labels(), len(plan.category_columns))]
    return parts[0] if len(parts) == 1 else [list(label) for label in zip(*parts, strict=True)]
