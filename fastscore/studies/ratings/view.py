"""What a team's ratings say, in the terminal."""

from typing import Any

from rich.console import Group
from rich.text import Text

from fastscore.core.errors import plural
from fastscore.report.terminal import spaced, table_of
from fastscore.studies.digest import label_of


def _p_text(value: float | None) -> Text:
    return Text("-" if value is None else f"{value:.2g}")


def _agreement_text(agreement: dict[str, Any]) -> Text:
    if not agreement["pairs"]:
        return Text("Agreement: undefined, since no question has two ratings.")
    icc = "undefined" if agreement["icc"] is None else f"{agreement['icc']:.3f}"
    return Text(
        f"Agreement: ICC(2,1) {icc} over {plural(agreement['icc_questions'], 'question')}; "
        f"equal in {agreement['exact']:.1%} of {plural(agreement['pairs'], 'pair')} of ratings."
    )


def _measure_row(line: dict[str, Any], best_measure: str | None) -> tuple[object, ...]:
    name = line["measure"]
    if name == best_measure:
        name += " (best)"
    against_best = line["against_best"]
    return name, line["questions"], line["tau"], _p_text(line["p"]), against_best["z"], _p_text(against_best["p"])


def _mechanism_row(line: dict[str, Any]) -> tuple[object, ...]:
    name = "your release" if line["mechanism"] is None else label_of(line | {"options": line["options"] or ""})
    epsilon = "-" if line["epsilon"] is None else f"{line['epsilon']:g}"
    return name, epsilon, line["questions"], line["mean_rating"]


def _title(summary: dict[str, Any]) -> str:
    size = f"{plural(summary['questions'], 'question')} about {plural(summary['plots'], 'plot')}"
    return f"Ratings: {plural(len(summary['raters']), 'rater')}, {size}"


def in_words(summary: dict[str, Any]) -> list[str]:
    """Say how much was rated, how far the raters agree, and which measure follows them best."""
    best = (
        [f"The measure that follows the ratings best is {summary['best_measure']}."] if summary["best_measure"] else []
    )
    return [f"{_title(summary)}.", _agreement_text(summary["agreement"]).plain, *best]


def ratings_view(summary: dict[str, Any]) -> Group:
    """Lay out the raters, their agreement, the measures by strength, and the mechanisms."""
    raters = [(line["rater"], line["rated"], line["asked"], line["mean_rating"]) for line in summary["raters"]]
    measures = [_measure_row(line, summary["best_measure"]) for line in summary["measures"]]
    mechanisms = [_mechanism_row(line) for line in summary["mechanisms"]]
    return spaced(
        [
            Text(_title(summary), "bold"),
            table_of(["Rater", "rated", "asked", "mean"], raters),
            _agreement_text(summary["agreement"]),
            table_of(["Measure", "questions", "τ-b", "p", "z against best", "p of z"], measures),
            table_of(["Mechanism", "ε", "questions", "mean rating"], mechanisms, labels=2),
        ]
    )
