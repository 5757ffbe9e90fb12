"""The options that say how `tabulate`, `marginals` and `values` read, and the opening of both sides by them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastscore.core.errors import InputError
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading, Setting
from fastscore.core.validation import names
from fastscore.engine.placement import Site
from fastscore.tables.arranging.variables import unknown_column
from fastscore.tables.deriving.one_file import with_a_count_each
from fastscore.tables.inputs import Inputs, open_sources
from fastscore.tables.source import Source, find_column, gap_in, lacks_column, sentence

_COLUMN_OPTIONS = ("by", "ignore", "where", "exclude", "lookup", "cut")  # Those of `score` that apply here too.


class ReadingRequest(NamedTuple):
    """The options that say how these commands read."""

    columns: Columns
    counts: tuple[str, ...]  # What either side may call its column of counts.
    reading: Reading

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "ReadingRequest":
        """Take these options from a command's flat keywords, and check them."""
        column_options = {name: options.get(name) for name in _COLUMN_OPTIONS}
        return cls(Columns.pick(column_options), names(options.get("count")), Reading.pick(options))

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records."""
        settings = {name: value for name, value in self.columns.deciding().items() if name in _COLUMN_OPTIONS}
        return settings | {"count": list(self.counts)}


def open_sides(
    tables: Sequence[TableLike],
    request: ReadingRequest,
    site: Site,
    aliases: Mapping[str, str] | None = None,
    header_names: Sequence[str] = (),
    *,
    allows_gaps: bool = False,
) -> Inputs:
    """Open both sides and any holdout, and check that they have the columns that the flags name."""
    sources = open_sources(
        tables, request.columns, request.reading, site.workspace, site.opener, header_names, allows_gaps=allows_gaps
    )
    for source in sources:
        if not source.sample.height:
            raise InputError(f"{sentence(source.label)} has no rows, so there is nothing to compare.")
    truth, release, *holdouts = sources
    for name in request.counts or ["count"]:  # Without it, every candidate's lines would be taken for records.
        if (gap := gap_in(release, name)) and not find_column(name, request.columns.ignore):
            raise lacks_column(gap)
    _require_columns(request.counts, "--count", [truth, release])
    _require_columns(request.columns.ignore, "--ignore", [truth, release])
    _require_columns(request.columns.by, "--by", [release])
    sources = [*with_a_count_each([truth, release], request.counts), *holdouts]
    return Inputs(sources, request.columns, request.reading, aliases, site.workspace.resources)


def _require_columns(wanted: Sequence[str], flag: str, sources: Sequence[Source]) -> None:
    """Refuse a column that none of some sources has. The error lists the columns of the last."""
    for name in wanted:
        if not any(find_column(name, source.sample.columns) or gap_in(source, name) for source in sources):
            raise unknown_column(name, flag, sources[-1])


def count_column_of(source: Source, request: ReadingRequest, taken: Sequence[str] = ()) -> str | None:
    """Return a side's column of counts, which is none of the `taken` ones. Without one, its lines are records."""
    skipped = {*taken, *request.columns.ignore, *source.descriptive}
    for name in request.counts or ["count"]:
        column = find_column(name, source.sample.columns)
        if column is not None and column not in skipped:
            return column
    return None
