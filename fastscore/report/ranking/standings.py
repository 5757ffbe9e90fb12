"""The order of the groups, and how each fared at the gates."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from fastscore.report.html.views import group_label, label
from fastscore.report.ranking.ranker import Ranker
from fastscore.results.kinds import Figures
from fastscore.results.summary import GroupVerdict, Verdict, figure_at

DIGITS = 12  # Figures that agree so far are level.


class Standing(NamedTuple):
    """One group's place."""

    place: int  # From 1. Groups that are level share one.
    group: Figures
    verdicts: list[GroupVerdict]  # For each gate.
    objection: str

    @property
    def label(self) -> str:
        """Its keys, as in `epsilon = 0.5`."""
        return group_label(self.group)

    @property
    def name(self) -> str:
        """Its keys alone if they are all text, and otherwise its label."""
        values = self.group["by"].values()
        return label(values) if all(isinstance(value, str) for value in values) else self.label

    @property
    def passed(self) -> bool | None:
        """Whether it passed every gate, or None if there are none or one has not judged it."""
        outcomes = {verdict["passed"] for verdict in self.verdicts}
        if False in outcomes:
            return False
        return True if outcomes == {True} else None

    @property
    def verdict(self) -> str:
        """That in a word, with any objection."""
        words = {True: "passed", False: "FAILED", None: "unjudged" if self.verdicts else ""}
        return ", ".join(filter(None, [words[self.passed], self.objection]))


def standings_of(ranker: Ranker) -> list[Standing]:
    """Put first the groups that meet no objection, among those the ones that pass the gates, and then the best."""
    groups = ranker.summary["groups"]
    by_gate = [_group_verdicts(verdict, groups) for verdict in ranker.summary["gates"]]
    standings, marks = [], []
    for position, group in enumerate(groups):
        standing = Standing(0, group, [verdicts[position] for verdicts in by_gate], ranker.objection(group))
        standings.append(standing)
        loss = ranker.loss(group)
        rounded_loss = math.inf if loss is None else float(f"{loss:.{DIGITS}g}")
        marks.append((bool(standing.objection), [True, None, False].index(standing.passed), rounded_loss))
    placed = (standing._replace(place=place) for standing, place in zip(standings, _places(marks), strict=True))
    return sorted(placed, key=lambda standing: standing.place)


def _places(marks: Sequence[tuple[float, ...]]) -> list[int]:
    """Give the lowest mark the first place."""
    rising = sorted(marks)
    return [1 + bisect_left(rising, mark) for mark in marks]


def _group_verdicts(verdict: Verdict, groups: Sequence[Figures]) -> list[GroupVerdict]:
    """Return a gate's verdict on each group. An older result has only its worst few failures to tell by."""
    if "groups" in verdict:
        return list(verdict["groups"])
    lists_every_failure = verdict["failed"] == len(verdict["failures"])
    verdicts = []
    for group in groups:
        failures = [failure for failure in verdict["failures"] if group["by"].items() <= failure["where"].items()]
        value = failures[0]["value"] if failures else figure_at(group, verdict["field"])
        is_known = failures or lists_every_failure
        verdicts.append(GroupVerdict(passed=not failures if is_known else None, value=value))
    return verdicts
