"""The declaration of `scatter`."""

from dataclasses import replace

from rich.console import RenderableType

from fastscore.core.catalogue import Catalogue, ResultTable
from fastscore.report.html.page import Page
from fastscore.studies.scatter import recommending
from fastscore.studies.scatter.design import ScatterDesign
from fastscore.studies.scatter.page import scatter_page
from fastscore.studies.scatter.study import Scatter
from fastscore.studies.scatter.view import in_words, scatter_view
from fastscore.studies.study_kind import StudyKind


class ScatterKind(StudyKind):
    """Pictures of a release of points."""

    command = "scatter"
    study_type = Scatter
    catalogue = Catalogue(figures={}, tables={"runs": ResultTable({}), "plots": ResultTable({})})

    def view(self, result: Scatter) -> RenderableType:
        return scatter_view(self.up_to_date(result).summary)

    def in_words(self, result: Scatter) -> list[str]:
        return in_words(self.up_to_date(result).summary)

    def new_page(self, study: Scatter) -> Page:
        return scatter_page(study)

    def up_to_date(self, study: Scatter) -> Scatter:
        """Recommend afresh from the runs, since earlier releases did so without regard to the gates."""
        design = ScatterDesign.pick(study.summary["settings"])
        summary = super().up_to_date(study).summary | {
            "results": recommending.candidates(study.runs, design),
            "recommendations": recommending.best_by_budget(study.runs, design),
        }
        return replace(study, summary=summary | {"recommended": recommending.recommend(summary)})


KIND = ScatterKind()
