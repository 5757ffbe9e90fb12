"""The one way in: a job's sources, the type of each of their columns, and the lines that count."""

import os
from collections.abc import Iterable, Mapping, Sequence

from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading, Resources
from fastscore.core.validation import by_column
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.layout import quotable_names
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.deriving.derived import Derivations, Derived
from fastscore.tables.deriving.one_file import by_suffix
from fastscore.tables.deriving.prepared import LineFilter, PreparedSource
from fastscore.tables.deriving.selection import Selection, selections_of
from fastscore.tables.formats.opening import Opener, open_source
from fastscore.tables.source import RELEASE, TABLE_NAMES, TRUTH, OpenOptions, Source, find_column, lacks_column


def stored_selections(columns: Columns, reading: Reading) -> tuple[Selection, ...]:
    """Return the selections that are about values as they are stored, and so may skip files."""
    cut_columns = list(by_column(columns.cut))
    selections = selections_of(columns, reading)
    return tuple(selection for selection in selections if not find_column(selection.column, cut_columns))


class Inputs:
    """A truth, and a release if there is one, as they are stored."""

    def __init__(
        self,
        sources: Sequence[Source],
        columns: Columns,
        reading: Reading,
        aliases: Mapping[str, str] | None = None,
        resources: Resources | None = None,
    ) -> None:
        """The `resources` are those that any lookups have to keep within."""
        self.columns = columns
        self.reading = reading
        self.types = ColumnTypes(sources, reading, columns.time_keys, columns.time_unit)
        self.derivations = Derivations(self.types, columns, aliases, resources)

    @property
    def sources(self) -> list[Source]:
        """The source of each side. One may be replaced by another shape of itself, until a value has been read."""
        return self.types.tables

    def selected(self, added: Iterable[str] = ()) -> list[Source]:
        """Return each source with only the lines that count, and with those `added` columns that it has to derive."""
        selections = selections_of(self.columns, self.reading)
        for selection in selections:
            self._check_column_exists(selection)
        added_names = list(added)
        return [self._prepared(source, selections, added_names) for source in self.sources]

    def _check_column_exists(self, selection: Selection) -> None:
        if any(self.derivations.resolve(selection.column, source) for source in self.sources):
            return
        known = [name for source in self.sources for name in quotable_names(source.sample.columns)]
        raise InputError(
            f"{flag('where' if selection.is_wanted else 'exclude')} names {quoted(selection.column)}, which "
            f"is no column of either table.{did_you_mean(selection.column, known)}"
        )

    def _prepared(self, source: Source, selections: Sequence[Selection], added_names: Sequence[str]) -> Source:
        filters = self._filters(selections, source)
        added: dict[str, Derived] = {}
        for name in added_names:
            derived = self.derivations.resolve(name, source)
            if derived and not derived.is_stored:
                # The bands of a stored column take its place, under the table's spelling of its name.
                added[find_column(name, source.sample.columns) or name] = derived
        if not filters and not added:
            return source
        return PreparedSource(source, filters, added)

    def _filters(self, selections: Sequence[Selection], source: Source) -> list[LineFilter]:
        """Pair each selection with the column of a source that it tests, if the source has that column.

        Values that name no band of a cut are tested before any cut, so that they can leave out what it would refuse.
        """
        before_cuts, after_cuts = [], []
        for selection in selections:
            cut = self.derivations.cut_of(selection.column)
            bands = [*cut.levels, ""] if cut else []
            names_bands = any(value.strip() in bands for value in selection.values)
            names_other_values = any(value.strip() not in bands for value in selection.values)
            if names_bands and (banded := self.derivations.resolve(selection.column, source)):
                after_cuts.append(LineFilter(selection, banded))
            if names_bands and selection.is_wanted:
                continue  # Testing the uncut values too would drop the lines of the wanted bands.
            if names_other_values and (uncut := self.derivations.uncut(selection.column, source)):
                before_cuts.append(LineFilter(selection, uncut))
        return before_cuts + after_cuts


def open_sources(
    tables: Sequence[TableLike],
    columns: Columns,
    reading: Reading,
    workspace: Workspace,
    opener: Opener = open_source,
    header_names: Sequence[str] = (),
    *,
    allows_gaps: bool = False,
) -> list[Source]:
    """Open the truth, and any release and holdout. A text file's header is the line with the `header_names`.

    With `allows_gaps`, candidate releases may have different columns, and the release has those that all share.
    """
    selections = stored_selections(columns, reading)
    key_names = () if reading.suffixes else tuple(header_names)  # Any of them may have a suffix there.
    others = [*tables[RELEASE + 1 :], *columns.lookup]
    if not reading.suffixes:  # With them, the truth's file holds a release too.
        others.append(tables[TRUTH])
    locations = tuple(os.fspath(table) for table in others if isinstance(table, str | os.PathLike))
    sources = []
    for side, table in zip(TABLE_NAMES, tables, strict=False):
        open_options = OpenOptions(side, reading, key_names, selections, by=columns.by, other_tables=locations)
        sources.append(opener(table, open_options, workspace))
        _refuse_gaps(sources[-1], columns, allows_gaps=allows_gaps and not reading.suffixes)
    if not reading.suffixes:
        return sources
    return [by_suffix(source, reading.suffixes, int(side == RELEASE)) for side, source in enumerate(sources)]


def _refuse_gaps(source: Source, columns: Columns, *, allows_gaps: bool) -> None:
    """Refuse a candidate that lacks a column. One that chooses or groups the lines can never be done without."""
    needed = [*columns.by, *by_column((*columns.where, *columns.exclude))]
    for gap in source.gaps:
        if find_column(gap.column, needed) or not (allows_gaps or find_column(gap.column, columns.ignore)):
            quotable = quotable_names([gap.column for gap in source.gaps])
            raise lacks_column(gap, is_quotable=gap.column in quotable)
