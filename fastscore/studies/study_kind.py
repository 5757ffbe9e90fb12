"""What the kinds of the studies share. A study's folder holds a summary, a Parquet file for each table, and a page."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from fastscore.report.html.page import Page
from fastscore.results.kinds import Kind, Options
from fastscore.results.loading import StoredFolder
from fastscore.results.parts import PartStore
from fastscore.studies.folder import REPORT


class StudyKind(Kind):
    """The kind of a study, whose result is a dataclass of its `summary`, a frame for each table, and a `path`."""

    study_type: type[Any]
    has_tables_in_order = True

    def open(self, folder: StoredFolder) -> Any:
        tables = {name: folder.read_table(name) for name in self.catalogue.tables}
        return self.study_type(summary=folder.summary, path=folder.location, **tables)

    def tables_of(self, result: Any) -> dict[str, pl.LazyFrame]:
        return {name: getattr(result, name).lazy() for name in sorted(self.catalogue.tables)}

    def page(self, result: Any, options: Options) -> Page | None:
        """Return the page in the study's folder if it is there, and otherwise make one."""
        if result.path:
            with suppress(FileNotFoundError):
                return Page(PartStore(result.path, "").get(REPORT).decode())
        return self.new_page(self.up_to_date(result))

    def up_to_date(self, study: Any) -> Any:
        """Return a study as this release would have summed it up, whichever one stored it."""
        return replace(study, summary=_with_later_fields(study.summary))

    def new_page(self, study: Any) -> Page | None:
        """Make the page of a study that has none stored."""
        return None


def _with_later_fields(summary: dict[str, Any]) -> dict[str, Any]:
    """Complete a summary of an earlier release, which may have no search, no limits, no ρ and no intervals."""
    defaults: dict[str, Any] = {"gates": [], "limits": [], "smallest_epsilon": [], "passed": None, "equivalents": []}
    return defaults | dict(_with_intervals(summary))


def _with_intervals(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_intervals, value))
    if not isinstance(value, dict):
        return value
    is_spread = "mean" in value and "sd" in value
    if is_spread:
        return {"low": None, "high": None, **value}
    return {name: _with_intervals(inner) for name, inner in value.items()}
