"""The one way in: a job's sources, the type of each of their columns, and the lines that count."""

from collections.abc import Iterable, Mapping, Sequence

from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.keywords import TableLike
from fastscore.core.settings import Columns, Reading
from fastscore.core.validation import by_column
from fastscore.runtime.workspace import Workspace
from fastscore.tables.arranging.layout import quotable_names
from fastscore.tables.columns.column_type import ColumnTypes
from fastscore.tables.deriving.derived import Derivations, Derived
from fastscore.tables.deriving.prepared import PreparedSource
from fastscore.tables.deriving.selection import Selection, selections_of
from fastscore.tables.formats.opening import Opener, open_source
from fastscore.tables.source import SIDES, OpenOptions, Source, find_column


def stored_selections(columns: Columns, reading: Reading) -> tuple[Selection, ...]:
    """The selections that are about values as they are stored, and so may skip files."""
    cuts = list(by_column(columns.cut))
    return tuple(selection for selection in selections_of(columns, reading) if not find_column(selection.column, cuts))


class Inputs:
    """A truth, and a release if there is one, as they are stored."""

    def __init__(
        self, sources: Sequence[Source], columns: Columns, reading: Reading, aliases: Mapping[str, str] | None = None
    ) -> None:
        self.columns, self.reading = columns, reading
        self.types = ColumnTypes(sources, reading, columns.time_keys, columns.time_unit)
        self.derivations = Derivations(self.types, columns, aliases)

    @property
    def sources(self) -> list[Source]:
        """By side. One may be replaced by another shape of itself, as long as no value has been read."""
        return self.types.tables

    def selected(self, added: Iterable[str] = ()) -> list[Source]:
        """Each source with only the lines that count, and with those of the `added` columns that it has to derive."""
        selections, resolve, added = selections_of(self.columns, self.reading), self.derivations.resolve, list(added)
        for selection in selections:
            if not any(resolve(selection.column, source) for source in self.sources):
                known = [name for source in self.sources for name in quotable_names(source.sample.columns)]
                raise InputError(
                    f"{flag('where' if selection.is_wanted else 'exclude')} names {quoted(selection.column)}, which "
                    f"is no column of either table.{did_you_mean(selection.column, known)}"
                )
        prepared = []
        for source in self.sources:
            tests = self._tests(selections, source)
            made = {
                find_column(name, source.sample.columns) or name: derived
                for name in added
                if (derived := resolve(name, source)) and not derived.is_stored
            }
            prepared.append(PreparedSource(source, tests, made) if tests or made else source)
        return prepared

    def _tests(self, selections: Sequence[Selection], source: Source) -> list[tuple[Selection, Derived]]:
        """Each selection with the values that it tests. One that names no band of a cut comes before that cut."""
        before_cuts, after_cuts = [], []
        for selection in selections:
            cut = self.derivations.cut_of(selection.column)
            bands = tuple(value for value in selection.values if cut and value.strip() in [*cut.levels, ""])
            others = tuple(value for value in selection.values if value not in bands)
            if bands:
                after_cuts.append((selection, self.derivations.resolve(selection.column, source)))
            if others and not (bands and selection.is_wanted):
                before_cuts.append((selection, self.derivations.uncut(selection.column, source)))
        return [(selection, tested) for selection, tested in (*before_cuts, *after_cuts) if tested]


def open_sources(
    tables: Sequence[TableLike],
    columns: Columns,
    reading: Reading,
    workspace: Workspace,
    opener: Opener = open_source,
    header_names: Sequence[str] = (),
) -> list[Source]:
    """Open the truth, and the release if there is one. A text file's header is the line with the `header_names`."""
    selections = stored_selections(columns, reading)
    return [
        opener(table, OpenOptions(side, reading, tuple(header_names), selections), workspace)
        for side, table in zip(SIDES, tables, strict=False)
    ]
