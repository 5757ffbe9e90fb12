"""What a team's ratings say, in the terminal."""

from typing import Any

from rich.console import Group
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.terminal import spaced, table_of
from fastscore.studies.digest import label_of


def _p(value: float | None) -> Text:
    return Text("-" if value is None else f"{value:.2g}")


def _agreement(found: dict[str, Any]) -> Text:
    if not found["pairs"]:
        return Text("Agreement: undefined, since no question has two ratings.")
    icc = "undefined" if found["icc"] is None else f"{found['icc']:.3f}"
    return Text(
        f"Agreement: ICC(2,1) {icc} over {plural(found['icc_questions'], 'question')}; "
        f"equal in {found['exact']:.1%} of {plural(found['pairs'], 'pair')} of ratings."
    )


def ratings_view(summary: dict[str, Any]) -> Group:
    """The raters, the measures by strength, and the mechanisms."""
    raters = [(line["rater"], line["rated"], line["asked"], line["mean_rating"]) for line in summary["raters"]]
    measures = [
        (
            *(line["measure"] + " (best)" * (line["measure"] == summary["best_measure"]), line["questions"]),
            *(line["tau"], _p(line["p"]), line["against_best"]["z"], _p(line["against_best"]["p"])),
        )
        for line in summary["measures"]
    ]
    mechanisms = [
        (
            "your release" if line["mechanism"] is None else label_of(line | {"options": line["options"] or ""}),
            *("-" if line["epsilon"] is None else f"{line['epsilon']:g}", line["questions"], line["mean_rating"]),
        )
        for line in summary["mechanisms"]
    ]
    size = f"{plural(summary['questions'], 'question')} about {plural(summary['plots'], 'plot')}"
    return spaced(
        [
            Text(f"Ratings: {plural(len(raters), 'rater')}, {size}", "bold"),
            table_of(["Rater", "rated", "asked", "mean"], raters),
            _agreement(summary["agreement"]),
            table_of(["Measure", "questions", "τ-b", "p", "z against best", "p of z"], measures),
            table_of(["Mechanism", "ε", "questions", "mean rating"], mechanisms, labels=2),
        ]
    )
