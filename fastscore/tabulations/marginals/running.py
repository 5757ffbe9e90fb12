"""The public function `marginals`."""

from typing import Unpack, cast

from fastscore.core.keywords import MarginalsKeywords, TableLike
from fastscore.core.status import Status
from fastscore.engine.running import run
from fastscore.tabulations.marginals.kind import KIND
from fastscore.tabulations.marginals.result import Marginals


def marginals(truth: TableLike, release: TableLike, **options: Unpack[MarginalsKeywords]) -> Marginals:
    """Judge synthetic records on every column and pair of columns that both tables have. It needs no keyword.

    k_marginal = 1000 (1 − the mean over pairs of ½ Σ |p − q|), as in NIST's SDNist. The keywords are the flags of
    `fastscore marginals`, and docs/marginals.md and docs/disclosure.md define the other measures.

    >>> truth = pl.DataFrame({"sex": ["F", "F", "M", "M"], "owns": [True, False, True, False]})
    >>> marginals(truth, truth.with_columns(owns=pl.col("sex") == "F")).summary["k_marginal"]
    500.0
    """
    return cast(Marginals, run(KIND, truth, release, options, Status()))
