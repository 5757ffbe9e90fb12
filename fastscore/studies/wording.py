"""Sentences that every study shares."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any


def equivalents(lines: Iterable[Mapping[str, float]]) -> list[str]:
    """Return a sentence for each ρ, which says what it is as an ε."""
    return [f"ρ = {line['rho']:g} is ε = {line['epsilon']:.3g} at δ = {line['delta']:g}." for line in lines]


def interval(figures: Mapping[str, float | None], places: int = 4) -> str:
    """Spell the 95% interval of a mean, or a dash for a single repeat."""
    return "-" if figures["low"] is None else f"{figures['low']:.{places}f} to {figures['high']:.{places}f}"


def budgets(summary: Mapping[str, Any], label: Callable[[dict[str, Any]], str]) -> list[str]:
    """Return sentences on the smallest budgets that pass the gates, on a given release's verdict, and on each ρ."""
    sentences = [_smallest_budget(answer, label(answer)) for answer in summary["smallest_epsilon"]]
    passed = summary.get("passed")
    if passed is not None:
        sentences.append(f"The release {'passes' if passed else 'FAILS'} the gates {', '.join(summary['gates'])}.")
    return sentences + equivalents(summary["equivalents"])


def _smallest_budget(answer: Mapping[str, Any], label: str) -> str:
    if answer["epsilon"] is None:
        budget = "none"
    elif "rho" in answer:
        budget = f"{answer['rho']:g} (ε = {answer['epsilon']:.3g})"
    else:
        budget = f"{answer['epsilon']:g}"
    if answer["fails_above"]:
        failed = ", ".join(f"{epsilon:g}" for epsilon in answer["fails_above"])
        budget += f" (but a repeat failed at ε = {failed})"
    symbol = "ρ" if "rho" in answer else "ε"
    return f"Smallest {symbol} that passes every repeat, for {label}: {budget}."
