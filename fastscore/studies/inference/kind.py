"""The declaration of `inference`."""

from rich.console import RenderableType

from fastscore.core.catalogue import Catalogue, ResultTable
from fastscore.report.html.page import Page
from fastscore.studies.inference.page import inference_page
from fastscore.studies.inference.study import Inference
from fastscore.studies.inference.view import in_words, inference_view
from fastscore.studies.study_kind import StudyKind


class InferenceKind(StudyKind):
    """Regressions and feature rankings on a release."""

    command = "inference"
    study_type = Inference
    catalogue = Catalogue(figures={}, tables={"runs": ResultTable({}), "coefficients": ResultTable({})})

    def view(self, result: Inference) -> RenderableType:
        return inference_view(self.up_to_date(result).summary)

    def in_words(self, result: Inference) -> list[str]:
        return in_words(self.up_to_date(result).summary)

    def new_page(self, study: Inference) -> Page:
        return inference_page(study.summary)


KIND = InferenceKind()
