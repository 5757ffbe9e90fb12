"""One group of a result, as a result of its own. Views and pages then need to know nothing of `--by`."""

import datetime as dt
from typing import Any, cast

import polars as pl

from fastscore.results.kinds import Figures
from fastscore.results.result import Result
from fastscore.results.summary import KeyValue


class OneGroup(Result):
    """A group's figures and lines, without its keys. The gates and the warnings stay with the whole result."""

    def __init__(self, whole: Result, group: Figures) -> None:
        keys = whole.summary["keys"]
        summary = {
            **whole.summary,
            **group,
            "keys": [key for key in keys if key["role"] != "by"],
            "groups": [],
            "gates": [],
            "warnings": [],
        }
        super().__init__(whole.path, cast(Any, summary), whole._parts)
        self._whole = whole
        self._values = {key["stored_name"]: group["by"][key["name"]] for key in keys if key["role"] == "by"}

    def table(self, name: str) -> pl.LazyFrame:
        """Open the group's lines of a table."""
        lines = self._whole.table(name)
        others = []
        # Columns are taken by position, since Polars would read a key named `^a.*$` as a pattern.
        for position, (column, dtype) in enumerate(lines.collect_schema().items()):
            if column in self._values:
                lines = lines.filter(pl.nth(position).eq_missing(_as_stored(self._values[column], dtype)))
            else:
                others.append(position)
        return lines.select(pl.nth(others))


def _as_stored(key: KeyValue, dtype: pl.DataType) -> pl.Expr:
    """Give a key of the summary, where a date is text, the type that it has in a table."""
    if isinstance(key, str) and dtype.is_temporal():
        return pl.lit(dt.datetime.fromisoformat(key)).cast(dtype)
    return pl.lit(key, dtype)
