"""The declaration of `sweep`."""

from rich.console import RenderableType

from fastscore.core.catalogue import Catalogue, ResultTable
from fastscore.core.measures import FIGURES
from fastscore.report.html.page import Page
from fastscore.studies.study_kind import StudyKind
from fastscore.studies.sweep.page import sweep_page
from fastscore.studies.sweep.study import Sweep
from fastscore.studies.sweep.view import in_words, sweep_view


class SweepKind(StudyKind):
    """Mechanisms and budgets, tried on a table of counts."""

    command = "sweep"
    study_type = Sweep
    catalogue = Catalogue(figures={}, tables={"runs": ResultTable(FIGURES), "references": ResultTable(FIGURES)})

    def view(self, result: Sweep) -> RenderableType:
        return sweep_view(self.up_to_date(result).summary)

    def in_words(self, result: Sweep) -> list[str]:
        return in_words(self.up_to_date(result).summary)

    def new_page(self, study: Sweep) -> Page:
        return sweep_page(study.summary)


KIND = SweepKind()
