"""The public function `values`."""

from typing import Unpack, cast

from fastscore.core.keywords import TableLike, ValuesKeywords
from fastscore.core.status import Status
from fastscore.engine.running import run
from fastscore.tabulations.values.kind import KIND
from fastscore.tabulations.values.result import Values


def values(truth: TableLike, release: TableLike, **options: Unpack[ValuesKeywords]) -> Values:
    """Judge published values that are no counts, such as medians, sums and signed changes, cell by cell.

    A withheld cell is counted apart, and never taken for 0. The keywords are the flags of `fastscore values`, and
    docs/values.md defines the measures.

    >>> persons = pl.DataFrame({"school": ["a", "a", "a", "b"], "earnings": [30, 40, 80, 55]})
    >>> release = pl.DataFrame({"school": ["a", "b"], "p50": ["43", "*"]})
    >>> result = values(persons, release, map_keys="school", value={"p50": "median(earnings)"}, tolerance="10%")
    >>> [result.summary["values"]["p50"][name] for name in ("mae", "within", "withheld_rate")]
    [3.0, 1.0, 0.5]
    """
    return cast(Values, run(KIND, truth, release, options, Status()))
