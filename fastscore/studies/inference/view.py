"""An inference study's conclusions, as the terminal and the page both word them."""

from collections import Counter
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from fastscore.core.errors import plural, quoted
from fastscore.report.html.page import percent
from fastscore.report.terminal import plain, spaced, table_of
from fastscore.studies import wording
from fastscore.studies.digest import label_of
from fastscore.studies.sweep.view import budget, most_important, ranking

Summary = dict[str, Any]
MOST_FLIPS = 10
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
    """Such as 'kdtree:0.7'."""
    return label_of(line).replace("entropy_threshold=", "")


def release_name(line: dict[str, Any]) -> str:
    """A mechanism at an ε."""
    return short_label(line) + ("" if line["epsilon"] is None else f" at {budget(line)}")


def _ratio(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"


def flips(summary: Summary) -> dict[str, list[str]]:
    """For each mechanism and ε, a sentence for each conclusion that flipped, the most frequent first."""
    found: dict[str, list[str]] = {release_name(line): [] for line in summary["results"]}
    flipped = [(line, kind) for line in summary["odds_ratios"] for kind in _FLIPS if line[kind]]
    for line, kind in sorted(flipped, key=lambda flip: -flip[0][flip[1]]):
        regression = summary["regressions"][line["regression"]]
        often = f" in {line[kind]} of {summary['settings']['repeats']} repeats" if summary["simulation"] else ""
        found[release_name(line)].append(
            f"For {regression['title']}: {line['predictor']} = {line['level']}, against "
            f"{regression['references'][line['predictor']]}, {_FLIPS[kind]}{often}. Its odds ratio goes from "
            f"{_ratio(line['truth_odds_ratio'])} to {'a median of ' * bool(often)}{_ratio(line['release_odds_ratio'])}."
        )
    return found


def findings(summary: Summary) -> list[str]:
    """The size of the table, the ceiling, and the smallest budgets."""
    lines = [
        f"The table has {plural(summary['cells'], 'cell')}, and {summary['records_per_cell']:,.2f} records a cell."
    ]
    lines += [
        f"The {side} was read as counts, from its column {quoted(own['count_column'])}."
        for side, own in summary["tables"].items()
        if own["count_column"]
    ]
    if ceilings := [own["ceiling"] for own in summary["regressions"] if own["ceiling"] is not None]:
        ceiling = sum(ceilings) / len(ceilings)
        lines.append(
            f"Under another seed the truth keeps its own feature ranking in {ceiling:.0%} of runs: the ceiling."
        )
    return lines + wording.budgets(summary, short_label)


def rankings(summary: Summary) -> list[str]:
    """The comparisons, in sentences."""
    lines = []
    if tests := summary["comparisons"]:
        lines += [f"Mechanisms by conclusions kept: {ranking(test)}." for test in tests["mechanisms"]]
        lines += [f"At ε = {test['epsilon']:.3g}: {ranking(test)}." for test in tests["by_epsilon"]]
        lines += most_important(tests["aic_without"], "the conclusions")
    return lines


def _intervals(summary: Summary) -> list[str]:
    """The page draws these as bars."""
    return [
        f"For {release_name(own)}, the 95% intervals are "
        f"{wording.interval(own['intervals']['odds_ratio_distance'], 3)} for the distance, "
        f"and {wording.interval(own['intervals']['type_ii_rate'], 3)} for the Type II rate."
        for own in summary["results"][:MOST_FLIPS]
        if summary["simulation"] and summary["settings"]["repeats"] > 1
    ]


def answer(summary: Summary) -> str:
    """Whether the conclusions survive. A fit that was flagged never counts as a yes."""
    results, repeats = summary["results"], summary["settings"].get("repeats", 1)
    asked = Counter(map(release_name, summary["odds_ratios"]))
    flipped = {release_name(line): sum(line[kind] for kind in _FLIPS) for line in results}
    doubtful = [line for line in results if flipped[release_name(line)] or line["flagged"]]
    safe = [
        line
        for line in results
        if not any(
            own is line or (label_of(own) == label_of(line) and own["epsilon"] > line["epsilon"]) for own in doubtful
        )
    ]
    if safe and not summary["simulation"]:
        return "Yes: no conclusion flipped."
    if safe:
        least = min(safe, key=lambda line: line["epsilon"])
        larger = any(label_of(own) == label_of(least) and own["epsilon"] > least["epsilon"] for own in results)
        where = release_name(least) + " and at each larger ε tried" * larger
        return f"Yes, with {where}: no conclusion flipped in {plural(repeats, 'repeat')}."
    # Each mechanism at its largest ε, since a smaller one that did better was lucky.
    last = {label_of(line): release_name(line) for line in sorted(results, key=lambda line: line["epsilon"] or 0)}
    best = min(last.values(), key=lambda name: flipped[name] / max(asked[name], 1))
    if not flipped[best]:
        return "It cannot be said: some of the fits were flagged, so their conclusions are unknown."
    if not summary["simulation"]:
        return f"No: {flipped[best]:,} of {plural(asked[best], 'conclusion')} flipped."
    return f"Not always: even with {best}, {percent(flipped[best] / asked[best] / repeats)} of the conclusions flipped."


def result_rows(summary: Summary) -> list[tuple[object, ...]]:
    """A line for each mechanism and ε or, for a release that was brought, for each regression."""
    if summary["simulation"]:
        named = [(release_name(line), line) for line in summary["results"]]
    else:
        named = [
            (summary["regressions"][line["regression"]]["title"], line) for line in summary["results_by_regression"]
        ]
    return [(name, *(line[measure] for measure in (*MEASURES, "kendall_tau", "flagged"))) for name, line in named]


def inference_view(summary: Summary) -> Group:
    """The figures, and what flipped. Of a sweep, only the report lists that."""
    design = summary["settings"]
    blocks: list[RenderableType] = [
        table_of(["", "distance", "type I", "type II", "good runs", "τ", "flagged"], result_rows(summary)),
        Group(*map(plain, [*findings(summary), *_intervals(summary), *rankings(summary)])),
    ]
    if summary["simulation"]:
        return spaced(
            [Text(f"Simulation: {plural(design['repeats'], 'repeat')}, seed {design['seed']}", "bold"), *blocks]
        )
    (sentences,) = flips(summary).values()
    more = [f"The report lists {len(sentences) - MOST_FLIPS:,} more."] * (len(sentences) > MOST_FLIPS)
    heading = Text(f"{plural(len(sentences), 'conclusion')} flipped", "bold")
    return spaced([Group(heading, *map(plain, sentences[:MOST_FLIPS] + more)), *blocks])
