"""An inference study's conclusions, as the terminal and the page both word them."""

from collections import Counter
from operator import itemgetter
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural, quoted
from fastscore.report.html.page import percent
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.gating import recommended
from fastscore.studies.sweep.view import most_important, ranking

Summary = dict[str, Any]
MOST_LISTED = 10  # The terminal lists no more flips than this, and no more intervals.
MEASURES = {
    "odds_ratio_distance": "Odds ratio distance",
    "type_i_rate": "Type I rate",
    "type_ii_rate": "Type II rate",
    "good_runs": "Good runs",
}
_FLIPS = {
    "type_i": "is significant only in the release (Type I)",
    "type_ii": "is significant only in the truth (Type II)",
    "reversed": "is significant in both, but points the other way",
}


def short_label(line: dict[str, Any]) -> str:
    """Name a line's mechanism briefly, as in 'kdtree:0.7'."""
    return label_of(line).replace("entropy_threshold=", "")


def release_name(line: dict[str, Any]) -> str:
    """Name a line's mechanism and, if it has one, its budget."""
    return wording.release_name(line, short_label(line))


def flips(summary: Summary) -> dict[str, list[str]]:
    """Return, for each mechanism and ε, a sentence for each conclusion that flipped, the most frequent first."""
    sentences: dict[str, list[str]] = {release_name(line): [] for line in summary["results"]}
    flipped = [(line[kind], line, kind) for line in summary["odds_ratios"] for kind in _FLIPS if line[kind]]
    repeats = {release_name(line): line["runs"] // len(summary["regressions"]) for line in summary["results"]}
    for _, line, kind in sorted(flipped, key=itemgetter(0), reverse=True):
        name = release_name(line)
        sentences[name].append(_flip_sentence(summary, line, kind, repeats[name]))
    return sentences


def _flip_sentence(summary: Summary, line: dict[str, Any], kind: str, repeats: int) -> str:
    """Say how the conclusion about one line of the summary's `odds_ratios` flipped."""
    regression = summary["regressions"][line["regression"]]
    reference = regression["references"][line["predictor"]]
    what_happened = _FLIPS[kind]
    truth_ratio = _ratio_text(line["truth_odds_ratio"])
    release_ratio = _ratio_text(line["release_odds_ratio"])
    if summary["simulation"]:
        what_happened += f" in {line[kind]} of {repeats} repeats"
        release_ratio = f"a median of {release_ratio}"
    return (
        f"For {regression['title']}: {line['predictor']} = {line['level']}, against {reference}, {what_happened}. "
        f"Its odds ratio goes from {truth_ratio} to {release_ratio}."
    )


def _ratio_text(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"


def findings(summary: Summary) -> list[str]:
    """Return sentences on the size of the table, the ceiling, and the smallest budgets."""
    sentences = [
        f"The table has {plural(summary['cells'], 'cell')}, and {summary['records_per_cell']:,.2f} records a cell."
    ]
    for side, treated in summary["tables"].items():
        if treated["count_column"]:
            sentences.append(f"The {side} was read as counts, from its column {quoted(treated['count_column'])}.")
    ceilings = [regression["ceiling"] for regression in summary["regressions"] if regression["ceiling"] is not None]
    if ceilings:
        ceiling = sum(ceilings) / len(ceilings)
        sentences.append(
            f"Under another seed the truth keeps its own feature ranking in {ceiling:.0%} of runs: the ceiling."
        )
    return sentences + wording.budgets(summary, short_label)


def rankings(summary: Summary) -> list[str]:
    """Put the comparisons of the mechanisms into sentences."""
    sentences = []
    if tests := summary["comparisons"]:
        sentences += [f"Mechanisms by conclusions kept: {ranking(test)}." for test in tests["mechanisms"]]
        sentences += [
            f"At {wording.budget_at(summary, test['epsilon'])}: {ranking(test)}." for test in tests["by_epsilon"]
        ]
        sentences += most_important(tests["aic_without"], "the conclusions")
    return sentences


def _intervals(summary: Summary) -> list[str]:
    """Put a simulation's intervals into sentences for the terminal. The page draws them as bars."""
    if not summary["simulation"] or summary["settings"]["repeats"] <= 1:
        return []
    sentences = []
    for line in summary["results"][:MOST_LISTED]:
        distance = wording.interval(line["intervals"]["odds_ratio_distance"], 3)
        type_ii_rate = wording.interval(line["intervals"]["type_ii_rate"], 3)
        sentences.append(
            f"For {release_name(line)}, the 95% intervals are {distance} for the distance, "
            f"and {type_ii_rate} for the Type II rate."
        )
    return sentences


def choice(summary: Summary) -> dict[str, Any] | None:
    """Return the result that the gates choose or, without gates, the most private in which no conclusion flipped.

    In that case a fit that was flagged never counts as safe, and nor does a budget below one that was not.
    """
    if summary["gates"]:
        return recommended(summary)
    doubtful = [line for line in summary["results"] if _flip_count(line) or line["flagged"]]
    safe = [line for line in summary["results"] if line not in doubtful and not _has_larger_epsilon(line, doubtful)]
    return min(safe, key=itemgetter("epsilon"), default=None)


def answer(summary: Summary) -> str:
    """Say what the gates decide or, without gates, whether the conclusions survive."""
    chosen = choice(summary)
    if summary["gates"]:
        return f"{wording.gate_headline(summary, release_name(chosen) if chosen else None)}."
    if chosen is None:
        return _answer_when_unsafe(summary)
    if not summary["simulation"]:
        return "Yes: no conclusion flipped."
    where = release_name(chosen)
    if _has_larger_epsilon(chosen, among=summary["results"]):
        where += f" and at each larger {wording.symbol(chosen)} tried"
    return f"Yes, with {where}: no conclusion flipped in {wording.repeats(summary)}."


def _flip_count(line: dict[str, Any]) -> int:
    return sum(line[kind] for kind in _FLIPS)


def _has_larger_epsilon(line: dict[str, Any], among: list[dict[str, Any]]) -> bool:
    """Say whether any of some results is of the same mechanism as `line`, at a larger ε."""
    return any(label_of(other) == label_of(line) and other["epsilon"] > line["epsilon"] for other in among)


def _answer_when_unsafe(summary: Summary) -> str:
    """Say how the best release fared, where none was safe."""
    flipped = {release_name(line): _flip_count(line) for line in summary["results"]}
    conclusions = Counter(map(release_name, summary["odds_ratios"]))
    # Each mechanism is taken at its largest ε, since a smaller one that did better was lucky.
    by_epsilon = sorted(summary["results"], key=lambda line: line["epsilon"] or 0)
    at_largest_epsilon = {label_of(line): release_name(line) for line in by_epsilon}
    best = min(at_largest_epsilon.values(), key=lambda name: flipped[name] / max(conclusions[name], 1))
    if not flipped[best]:
        return "It cannot be said: some of the fits were flagged, so their conclusions are unknown."
    if not summary["simulation"]:
        return f"No: {flipped[best]:,} of {plural(conclusions[best], 'conclusion')} flipped."
    share = flipped[best] / conclusions[best] / summary["settings"].get("repeats", 1)
    return f"Not always: even with {best}, {percent(share)} of the conclusions flipped."


def result_rows(summary: Summary) -> list[tuple[object, ...]]:
    """Return the figures and the verdict of each simulated release or, for one that was brought, of each regression."""

    def row(name: str, line: dict[str, Any]) -> tuple[object, ...]:
        figures = [line[measure] for measure in (*MEASURES, "kendall_tau", "flagged")]
        return (name, *figures, wording.tally(line, summary))

    if summary["simulation"]:
        return [row(release_name(line), line) for line in summary["results"]]
    titles = [regression["title"] for regression in summary["regressions"]]
    return [row(titles[line["regression"]], line) for line in summary["results_by_regression"]]


def _headline(summary: Summary) -> list[str]:
    question = "" if summary["gates"] else "Do the conclusions survive? "
    return [question + answer(summary), *wording.assurance(summary, choice(summary))]


def in_words(summary: Summary) -> list[str]:
    """Give the answer, how sure it is, and the findings."""
    return _headline(summary) + findings(summary)


def inference_view(summary: Summary) -> Group:
    """Lay out the figures for the terminal, with what flipped. Only the report lists the flips of a sweep."""
    first, *assurance = _headline(summary)
    headline = Group(plain(first, "bold"), *map(plain, assurance))
    top: list[RenderableType]
    if summary["simulation"]:
        design = Text(f"Simulation: {wording.repeats(summary)}, seed {summary['settings']['seed']}", "bold")
        top = [design, headline]
    else:
        top = [headline, _flips_view(summary)]
    headings = ["", "distance", "type I", "type II", "good runs", "τ", "flagged"]
    rows = [cells for *cells, _ in result_rows(summary)]
    if summary["gates"]:
        headings.append("gates")
        rows = [[*cells, Text(str(tally))] for *cells, tally in result_rows(summary)]
    table = table_of(headings, rows)
    sentences = [*findings(summary), *_intervals(summary), *rankings(summary)]
    return spaced([*top, table, Group(*map(plain, sentences))])


def _flips_view(summary: Summary) -> Group:
    """List the first conclusions that flipped in a release that was brought."""
    (sentences,) = flips(summary).values()
    heading = Text(f"{plural(len(sentences), 'conclusion')} flipped", "bold")
    shown = sentences[:MOST_LISTED]
    if len(sentences) > MOST_LISTED:
        shown.append(f"The report lists {len(sentences) - MOST_LISTED:,} more.")
    return Group(heading, *map(plain, shown))
