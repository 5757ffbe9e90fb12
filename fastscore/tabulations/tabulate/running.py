"""The public function `tabulate`."""

from typing import Unpack, cast

from fastscore.core.keywords import TableLike, TabulateKeywords
from fastscore.core.status import Status
from fastscore.engine.running import run
from fastscore.tabulations.tabulate.kind import KIND
from fastscore.tabulations.tabulate.result import Tabulation


def tabulate(truth: TableLike, release: TableLike, **options: Unpack[TabulateKeywords]) -> Tabulation:
    """Judge a release at each geographic `level` and on each `table`, reading both sides once.

    A level or a table is some columns, or NAME=COLUMNS. The keywords are the flags of `fastscore tabulate`, and
    docs/tabulate.md defines the measures, which follow the US Census Bureau's Detailed Summary Metrics.

    >>> truth = pl.DataFrame({"geoid": ["0101", "0102", "0201"], "sex": ["F", "M", "F"], "count": [30, 50, 20]})
    >>> result = tabulate(truth, truth.with_columns(count=pl.col("count") + 2), level={"state": "geoid:2"}, table="sex")
    >>> result.summary["tables"]["state"]["total"]["mae"]
    3.0
    """
    return cast(Tabulation, run(KIND, truth, release, options, Status()))
