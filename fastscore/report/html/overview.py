"""The overall figures in plain words, and the allow-list of a shareable page."""

from collections.abc import Mapping
from typing import Any

from fastscore.core.measures import CONFUSION, PARTS
from fastscore.results.result import Result
from fastscore.results.summary import Summary

PENALTIES = {
    "jsd": ("Shares differ", "The categories make up different shares of a row than they do in the truth."),
    "mpp": ("False categories", "A category looks important in the release, but is not in the truth."),
    "bp": ("Totals differ", "A row's total is far from the true one."),
    "rcp": ("Ranks change", "A category moves up or down compared with the largest in its row."),
}
# The metric defines no pass mark: these only put a number into words.
_READINGS = (
    (0.9, "The release closely follows the truth"),
    (0.7, "The release keeps most of the true pattern"),
    (0.4, "The release keeps part of the true pattern"),
    (0.0, "The release keeps little of the true pattern"),
)
_WEIGHT_SETTINGS = {"mpp": "presence_penalty", "bp": "bias_penalty", "rcp": "rank_penalty"}


def applied_penalties(settings: Mapping[str, object]) -> list[str]:
    """Return the penalties that these settings apply.

    One that the metric lacks, or that is set to 0, is not shown: it would read as a test that the release has passed.
    """
    unused = {name for name, setting in _WEIGHT_SETTINGS.items() if settings.get(setting) == 0}
    if settings["metric"] == "pie-chart":
        unused.add("rcp")
    return [name for name in PARTS if name not in unused]


def in_words(result: Result) -> list[str]:
    """Say how good a score is, and what it lost most to."""
    shown: dict[str, Any] = overview(result.summary, passed=None)
    return [
        f"{shown['reading']}.",
        f"It scores {shown['score']:.4f} out of 1, by the {shown['metric']} metric.",
        *(f"The largest penalty: {part['title'].lower()}. {part['meaning']}" for part in shown["largest"][:1]),
    ]


def overview(figures: Summary, passed: bool | None) -> dict[str, object]:
    """Return what the top of a page shows of one release."""
    cells = sum(figures["confusion"].values())
    trend, settings = figures["trend"], figures["settings"]
    return _in_words(
        score=figures["score"] or 0.0,
        weighted=figures["weighted_score"],
        combined=figures["combined_score"],
        r2=trend["by_map"]["r2_median"] if trend else None,
        penalties={name: figures["penalties"][name] or 0.0 for name in applied_penalties(settings)},
        metric=settings["metric"],
        is_rounded=False,
        confusion={name: figures["confusion"][name] / (cells or 1) for name in CONFUSION},
        score_sum=figures["score_sum"] if settings["metric"] == "pie-chart" else None,
        passed=passed,
    )


def shareable_overview(summary: Summary, passed: bool | None) -> dict[str, object]:
    """Return the only figures that a shareable page may hold. All else on it is derived from these rounded ones."""

    def rounded(value: float | None) -> float | None:
        return None if value is None else round(value, 2)

    cells = sum(summary["confusion"].values())
    settings = summary["settings"]
    return _in_words(
        score=round(summary["score"], 2),
        weighted=rounded(summary["weighted_score"]),
        combined=rounded(summary["combined_score"]),
        r2=None,  # A median is one segment's own value.
        penalties={name: round(summary["penalties"][name], 2) for name in applied_penalties(settings)},
        metric=settings["metric"],
        is_rounded=True,
        confusion={name: round(summary["confusion"][name] / (cells or 1), 2) for name in CONFUSION},
        score_sum=None,  # Beside the mean, it gives the number of rows.
        passed=passed,
    )


def _in_words(*, score: float, penalties: dict[str, float], **others: object) -> dict[str, object]:
    """Add to some figures the reading of their score, and each penalty's title, meaning and part in the loss."""
    # A row loses at most 1, so the penalties can add up to more than was lost: share the loss out among them.
    scale = (1 - score) / (sum(penalties.values()) or 1)
    parts = [
        {"name": name, "title": title, "meaning": meaning, "mean": penalties[name], "loss": penalties[name] * scale}
        for name, (title, meaning) in PENALTIES.items()
        if name in penalties
    ]
    largest_mean = max(penalties.values())
    return others | {
        "score": score,
        "reading": next(words for floor, words in _READINGS if round(score, 2) >= floor),
        "parts": parts,
        "largest": [part for part in parts if largest_mean and part["mean"] == largest_mean],
    }
