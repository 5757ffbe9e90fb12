"""Sentences that every study shares."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fastscore.core.errors import plural
from fastscore.studies.gating import CONFIDENCE, least_pass_rate
from fastscore.studies.searching import CONFIRMING_REPEATS

Record = dict[str, Any]  # A summary, or one of its lines.
MARKERS = "A gate holds for each repeat, not for the mean: a point is hollow if any failed. A star marks the choice."


def equivalents(lines: Iterable[Mapping[str, float]]) -> list[str]:
    """Return a sentence for each ρ, which says what it is as an ε."""
    return [f"ρ = {line['rho']:g} is ε = {line['epsilon']:.3g} at δ = {line['delta']:g}." for line in lines]


def interval(figures: Mapping[str, float | None], places: int = 4) -> str:
    """Spell the 95% interval of a mean, or a dash for a single repeat."""
    return "-" if figures["low"] is None else f"{figures['low']:.{places}f} to {figures['high']:.{places}f}"


def epsilon_text(epsilon: float) -> str:
    """Write an ε in full if it was typed, and to three digits if it was worked out from ρ."""
    return f"{epsilon:g}" if float(f"{epsilon:g}") == epsilon else f"{float(f'{epsilon:.3g}'):g}"


def symbol(line: Record) -> str:
    """Return the letter of the kind of budget in which a line's was given."""
    return "ρ" if "rho" in line else "ε"


def amount(line: Record) -> str:
    """Write a line's budget as it was given."""
    return f"{line['rho']:g}" if "rho" in line else epsilon_text(line["epsilon"])


def budget(line: Record) -> str:
    """Word a line's budget, as in 'ε = 2' or 'ρ = 0.01 (ε = 0.622)'."""
    return f"{symbol(line)} = {_with_equivalent(line)}"


def _with_equivalent(line: Record) -> str:
    return amount(line) + (f" (ε = {epsilon_text(line['epsilon'])})" if "rho" in line else "")


def release_name(line: Record, label: str) -> str:
    """Add a line's budget, if it has one, to the label of its mechanism."""
    return label if line["epsilon"] is None else f"{label} at {budget(line)}"


def budget_at(summary: Record, epsilon: float) -> str:
    """Word one of the values of ε that a study tried as it was given, as in 'ρ = 0.01'."""
    line = next(line for line in summary["results"] if line["epsilon"] == epsilon)
    return f"{symbol(line)} = {amount(line)}"


def repeats(summary: Record) -> str:
    """Say how often each release was made. A search makes more wherever it confirms a budget."""
    settings = summary["settings"]
    return plural(settings["repeats"], "repeat") + (" or more" if settings.get("search") else "")


def tally(line: Record, summary: Record) -> str:
    """Say how a line of the results fared at the gates, as in 'FAIL 9/10'. A search is unsure of too few passes."""
    if line.get("passed") is None:
        return "-"
    word = "pass" if line["passed"] else "FAIL"
    if line["passed"] and summary["settings"].get("search") and line["repeats"] < CONFIRMING_REPEATS:
        word = "unsure"
    return f"{word} {line['passes']}/{line['repeats']}" if "passes" in line and summary["passed"] is None else word


def gate_headline(summary: Record, choice: str | None) -> str:
    """Say what the gates decide. `choice` names the mechanism and budget that are recommended, if any are."""
    gates = " and ".join(summary["gates"])
    if summary["passed"] is not None:
        return f"Your release {'passes' if summary['passed'] else 'FAILS'} {gates}"
    if choice is None:
        return f"Nothing is recommended: no budget tried passes {gates} in every repeat"
    return f"Choose {choice}: the smallest budget that was shown to pass {gates}"


def assurance(summary: Record, choice: Record | None) -> list[str]:
    """Return sentences on how surely a fresh release passes at the recommended budget, if the gates chose one."""
    if not (choice and summary["smallest_epsilon"]):
        return []
    releases = choice.get("repeats", summary["settings"]["repeats"])
    percentage = math.floor(100 * least_pass_rate(releases))
    outlook = f"with {CONFIDENCE:.0%} confidence at least {percentage}% of fresh ones will"
    sentences = [f"There, {releases:,} of {plural(releases, 'release')} passed, so {outlook}."]
    if releases < CONFIRMING_REPEATS:
        sentences.append(f"To be surer, search a range LOW..HIGH, or make {CONFIRMING_REPEATS} repeats.")
    if choice["epsilon"] == min(line["epsilon"] for line in summary["results"]):
        sentences.append("No smaller budget was tried, so one may do.")
    return sentences


def budgets(summary: Record, label: Callable[[Record], str]) -> list[str]:
    """Return sentences on the smallest budgets that pass the gates, and on each ρ."""
    sentences = [_smallest_budget(summary, answer, label(answer)) for answer in summary["smallest_epsilon"]]
    return sentences + equivalents(summary["equivalents"])


def _smallest_budget(summary: Record, answer: Record, label: str) -> str:
    found = "none" if answer["epsilon"] is None else _with_equivalent(answer)
    sentence = f"Smallest {symbol(answer)} that passes every repeat, for {label}: {found}."
    if below := answer.get("fails_below"):
        sentence += f" A repeat failed at {budget_at(summary, below)}."
    if above := answer["fails_above"]:
        sentence += f" But one failed at the larger {', '.join(budget_at(summary, epsilon) for epsilon in above)}."
    return sentence
