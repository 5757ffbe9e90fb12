"""The columns of the ranked table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastscore.core.catalogue import Measure
from fastscore.report.ranking.ranker import Ranker
from fastscore.report.ranking.signed import signed_errors
from fastscore.report.ranking.standings import Standing
from fastscore.results.summary import figure_at

MOST_DECIDING = 12  # Figures that are shown, of those that decide.


class Cell(NamedTuple):
    """One group's figure."""

    value: float | None
    has_failed: bool = False  # A gate on it.
    is_signed_share: bool = False
    note: str = ""

    @property
    def text(self) -> str:
        """Its figure, without the note."""
        if self.value is None:
            return "-"
        if self.is_signed_share:
            return f"{self.value:+,.2%}" if round(self.value, 4) else "0.00%"
        size = abs(self.value)
        if size >= 1e12 or 0 < size < 1e-4:
            return f"{self.value:.2e}"
        if isinstance(self.value, int) or size >= 10_000:
            return f"{self.value:,.0f}"
        return f"{self.value:z,.{1 if size >= 100 else 4}f}"


class Column(NamedTuple):
    """A heading, and a cell for each standing."""

    heading: str
    cells: list[Cell]
    is_true_count: bool = False  # Then a terminal hides its values, since that may be a log.


def deciding_columns(ranker: Ranker, standings: Sequence[Standing]) -> list[Column]:
    """Return the figures that rank the groups, and whatever else the gates name. Of a table, that is its worst line."""
    columns = {field: _column_of(field, ranker, standings) for field in ranker.deciding_fields()[:MOST_DECIDING]}
    for position, gate in enumerate(ranker.summary["gates"]):
        subject = gate["gate"].rpartition(gate["operator"])[0]
        measure = ranker.kind.catalogue.measure_of(gate["field"])
        is_true_count = measure is None or (measure.reveals and (measure.better == "neither" or measure.is_count))
        verdicts = [standing.verdicts[position] for standing in standings]
        values = [Cell(_typed(verdict["value"], measure)) for verdict in verdicts]
        cells = columns.setdefault(subject, Column(subject, values, is_true_count)).cells
        for line, verdict in enumerate(verdicts):
            if verdict["passed"] is False:
                cells[line] = cells[line]._replace(has_failed=True)
    return list(columns.values())


def _typed(value: float | None, measure: Measure | None) -> float | None:
    """Make a count whole again, since gates compare floats."""
    return round(value) if value is not None and measure and measure.is_count else value


def further_columns(ranker: Ranker, standings: Sequence[Standing]) -> list[Column]:
    """Return the kind's other figures that no gate names."""
    gated = {gate["field"] for gate in ranker.summary["gates"]}
    return _filled(_column_of(field, ranker, standings) for field in ranker.further_fields() if field not in gated)


def signed_columns(ranker: Ranker, standings: Sequence[Standing]) -> list[Column]:
    """Return the signed errors, if the kind has totals."""
    totals = ranker.totals()
    if totals is None:
        return []
    errors = signed_errors(totals, ranker.view.keys("by"))
    keys = [tuple(standing.group["by"].values()) for standing in standings]
    of_totals = [Cell(errors.of_total.get(key), is_signed_share=True) for key in keys]
    clearest = (errors.of_part.get(key, (None, "")) for key in keys)
    of_parts = [Cell(error, is_signed_share=True, note=part) for error, part in clearest]
    return _filled([Column("Signed error of the total", of_totals), Column("Signed error of the worst part", of_parts)])


def _column_of(field: str, ranker: Ranker, standings: Sequence[Standing]) -> Column:
    return Column(ranker.title_of(field), [Cell(figure_at(standing.group, field)) for standing in standings])


def _filled(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if any(cell.value is not None for cell in column.cells)]
