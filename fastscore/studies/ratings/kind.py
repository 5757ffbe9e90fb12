"""The declaration of `ratings`."""

from rich.console import RenderableType

from fastscore.core.catalogue import Catalogue, ResultTable
from fastscore.studies.ratings.analysis import Ratings
from fastscore.studies.ratings.view import in_words, ratings_view
from fastscore.studies.study_kind import StudyKind


class RatingsKind(StudyKind):
    """What a team has made of some pictures."""

    command = "ratings"
    study_type = Ratings
    catalogue = Catalogue(figures={}, tables={"ratings": ResultTable({}), "medians": ResultTable({})})

    def view(self, result: Ratings) -> RenderableType:
        return ratings_view(result.summary)

    def in_words(self, result: Ratings) -> list[str]:
        return in_words(result.summary)


KIND = RatingsKind()
