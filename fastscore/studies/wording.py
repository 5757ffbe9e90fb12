"""Sentences that every study shares."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any


def equivalents(lines: Iterable[Mapping[str, float]]) -> list[str]:
    """What each ρ is as an ε."""
    return [f"ρ = {own['rho']:g} is ε = {own['epsilon']:.3g} at δ = {own['delta']:g}." for own in lines]


def interval(figures: Mapping[str, float | None], places: int = 4) -> str:
    """The 95% interval of a mean, or a dash for a single repeat."""
    return "-" if figures["low"] is None else f"{figures['low']:.{places}f} to {figures['high']:.{places}f}"


def budgets(summary: Mapping[str, Any], label: Callable[[dict[str, Any]], str]) -> list[str]:
    """The smallest budget that passes the gates, what each ρ is worth, and the verdict on a given release."""
    lines = []
    for found in summary["smallest_epsilon"]:
        symbol, value = ("ρ", found["rho"]) if "rho" in found else ("ε", found["epsilon"])
        but = f" (but a repeat failed at ε = {', '.join(f'{own:g}' for own in found['fails_above'])})" * bool(
            found["fails_above"]
        )
        but = f" (ε = {found['epsilon']:.3g})" * bool(found.get("rho")) + but if value else but
        lines.append(
            f"Smallest {symbol} that passes every repeat, for {label(found)}: "
            f"{'none' if value is None else f'{value:g}'}{but}."
        )
    if (passed := summary.get("passed")) is not None:
        lines.append(f"The release {'passes' if passed else 'FAILS'} the gates {', '.join(summary['gates'])}.")
    return lines + equivalents(summary["equivalents"])
