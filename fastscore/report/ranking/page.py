"""The frame of every page about a release. With groups, it leads with their ranking, and a picker switches the rest."""

from collections.abc import Callable
from typing import Any

from fastscore.report.html.page import Page, render
from fastscore.report.ranking.ranking import Ranking, in_bands
from fastscore.results.gates import describe_failures
from fastscore.results.result import Result

MOST_RANKED = 60
MOST_PICKED = 12
MOST_COLUMNS = 7  # Of figures, in one table.


class Frame:
    """The releases that a page shows: a result's best and worst groups, or else the result itself."""

    def __init__(self, result: Result) -> None:
        self._summary = result.summary
        self._ranking = Ranking(result, MOST_RANKED) if result.summary["groups"] else None
        self.picked = self._ranking.ends(MOST_PICKED) if self._ranking else []
        self.releases = list(map(self._ranking.result_of, self.picked)) if self._ranking else [result]

    def render(self, template: str, bodies: list[Page], **context: object) -> Page:
        """Fill release.html, or a template that extends it, with a body for each of the releases."""
        ranking = self._ranking
        return render(
            template,
            summary=self._summary,
            failures=describe_failures(self._summary, shows_truth=True),
            ranking=ranking,
            bands=in_bands(ranking.columns, MOST_COLUMNS) if ranking else [],
            picked=self.picked,
            bodies=bodies,
            **context,
        )


def ranked_page(result: Result, body_of_one: Callable[[Any], Page], *, title: str, paper: str) -> Page:
    """Make a page from the function that makes its body for a result without groups."""
    frame = Frame(result)
    return frame.render("release.html", list(map(body_of_one, frame.releases)), title=title, paper=paper)
