"""How a command declares what its results hold. Gates, `diff`, histories, workbooks and the manual all read this."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

# How the values of the parts give that of the whole: added up, averaged over the rows, or worked out from other sums.
Merge = Literal["sum", "mean", "derived"]
Better = Literal["higher", "lower", "nearer 0", "neither"]


class Measure(NamedTuple):
    """A column of a result's table, or a figure of its summary."""

    name: str
    meaning: str
    merge: Merge
    better: Better
    reveals: bool = False  # Whether it gives a true count away, so that no log may show it.
    is_count: bool = False  # Whether it is stored as an integer.


def count(name: str, meaning: str, better: Better, merge: Merge = "sum", *, reveals: bool = False) -> Measure:
    """Declare a measure that is a whole number."""
    return Measure(name, meaning, merge, better, reveals=reveals, is_count=True)


def by_name(*measures: Measure) -> dict[str, Measure]:
    """Index some measures by their names."""
    return {measure.name: measure for measure in measures}


class Movement(NamedTuple):
    """How `diff` pairs the lines of a table in two results, and which it lists first.

    Lines pair by the table's labels and by the user's keys of one `role`. They are ranked by the change in a `figure`,
    which is a column of the table or one of two that `diff` works out: "contribution", a segment's part in the change
    of score, and "error", the error of a total.
    """

    title: str
    figure: str
    role: str | None = None


class ResultTable(NamedTuple):
    """One table of a result."""

    measures: dict[str, Measure]  # Its columns, after its keys and labels.
    labels: tuple[str, ...] = ()  # The columns that name its lines, beside the user's own keys.
    needs: str | None = None  # The option without which a result lacks it.
    movement: Movement | None = None  # Without one, `diff` passes it over.
    may_be_empty: bool = False  # Whether it lists faults, so that a gate on it passes if it has no lines.


class NestedFigures(NamedTuple):
    """Figures that a summary repeats under names of the user's choosing, such as those of levels and tables."""

    section: str  # The field of the summary that holds them.
    depths: tuple[str, ...]  # A word for each name between that field and a measure.
    measures: dict[str, Measure]
    briefly: tuple[str, ...]  # There may be hundreds of figures, so a terminal shows only those of these measures.

    def holds(self, field: str) -> bool:
        """Tell whether a dotted field is inside this section."""
        return field.startswith(f"{self.section}.")

    def under(self, *names: str) -> dict[str, Measure]:
        """Return the measures by their dotted fields, under one name for each depth."""
        return {".".join([self.section, *names, name]): measure for name, measure in self.measures.items()}

    def fields_in(self, figures: Mapping[str, Any]) -> Iterator[str]:
        """Yield the dotted field of each of these figures in a summary, or in one of its groups."""
        branches: list[tuple[tuple[str, ...], Mapping[str, Any]]] = [((), figures.get(self.section) or {})]
        for _ in self.depths:
            branches = [((*names, name), inner) for names, branch in branches for name, inner in branch.items()]
        for names, _ in branches:
            yield from self.under(*names)


class Catalogue(NamedTuple):
    """The figures and the tables of one kind of result."""

    figures: dict[str, Measure]  # Those of the summary and of each of its groups, by their dotted fields.
    tables: dict[str, ResultTable]
    nested: tuple[NestedFigures, ...] = ()

    @property
    def columns(self) -> dict[str, Measure]:
        """The tables' measures, by the names that gates give them."""
        return {
            f"{table_name}.{name}": measure
            for table_name, table in self.tables.items()
            for name, measure in table.measures.items()
        }

    @property
    def column_names(self) -> set[str]:
        """The names that the tables use, and so that a user's key cannot be stored under."""
        return {name for table in self.tables.values() for name in (*table.labels, *table.measures)}

    def fields_in(self, figures: Mapping[str, Any]) -> list[str]:
        """List the dotted fields that a summary, or one of its groups, may have."""
        return [*self.figures, *(field for nested in self.nested for field in nested.fields_in(figures))]

    def may_have(self, field: str) -> bool:
        """Tell whether some summary could have a figure, under whatever names its user chose."""
        return field in self.figures or any(nested.holds(field) for nested in self.nested)

    def measure_of(self, field: str) -> Measure | None:
        """Return the measure that a dotted field of the summary or of a table stands for."""
        for nested in self.nested:
            if nested.holds(field):
                return nested.measures.get(field.rpartition(".")[2])
        return self.figures.get(field) or self.columns.get(field)

    def reveals(self, field: str) -> bool:
        """Tell whether a field gives a true count away. One from a later version might."""
        measure = self.measure_of(field)
        return measure is None or measure.reveals
