"""`diff`: what changed between two results."""

import os
import re
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from fastscore.core.catalogue import Catalogue
from fastscore.core.errors import InputError, flag, quoted
from fastscore.core.settings import Setting, with_defaults
from fastscore.core.validation import whole_number
from fastscore.diagnostics.diff.changes import Change, Comparison, GateChange, GateCounts, GroupChange
from fastscore.diagnostics.diff.keys import Pair, SharedKey, shared_categories, shared_keys
from fastscore.diagnostics.diff.movers import Joined, chance, movers_of
from fastscore.results.display import DisplayedDict, groups_in
from fastscore.results.kinds import Figures, ReleaseKind, release_kind_of
from fastscore.results.loading import opened
from fastscore.results.result import Result
from fastscore.results.summary import figure_at
from fastscore.tables.columns.text import plain_text
from fastscore.tables.source import fold

if TYPE_CHECKING:
    from rich.console import RenderableType

MOST_LINES = 1_000_000
# The keys are compared on their own, and a table's layout decides no figure.
_COLUMN_SETTINGS = ("map_keys", "time_keys", "by", "category", "count")

SettingChanges = dict[str, dict[str, Setting]]  # By option, its value in "a" and in "b".


class _Comparison(DisplayedDict):
    _kind: ReleaseKind

    @property
    def change(self) -> float | None:
        """The change in the headline, if the results have one."""
        return cast(float | None, self["figures"].get(self._kind.headline, {}).get("change"))

    def _subject(self) -> str:
        return groups_in(self) or self._kind.headline or self._kind.command

    def _figures(self) -> list[str]:
        return [] if self["groups"] or self.change is None else ["change"]

    def _view(self) -> "RenderableType":
        from fastscore.diagnostics.diff.view import comparison_view

        return comparison_view(cast(Comparison, self), self._kind)

    def _warnings(self) -> list[str]:
        return []  # The view leads with them.


def diff(
    a: Result | str | os.PathLike[str], b: Result | str | os.PathLike[str], *, top: int = 10, quiet: bool | None = None
) -> Comparison:
    """Say what changed from result `a` to result `b`, with the `top` segments, periods and categories behind it.

    Each is a `Result` or a result folder. Every change is b − a. The answer is as confidential as the
    results; docs/diagnose.md lists its fields.

    >>> a, b = (
    ...     fs.score("data/truth.csv", release, map_keys="dest", time_keys="month")
    ...     for release in ("data/release.csv", "data/truth.csv")
    ... )
    >>> round(diff(a, b)["figures"]["score"]["change"], 4)
    0.2734
    """
    top = whole_number("top", top, 0, MOST_LINES)
    results = Pair(*(map(opened, (a, b))))
    summaries = Pair[Figures](results.a.summary, results.b.summary)
    kind, other_kind = map(release_kind_of, summaries)
    if kind is not other_kind:
        raise InputError(f"The results cannot be compared: A is one of {kind.command}, and B of {other_kind.command}.")
    by = shared_keys(summaries, "by")
    settings = _changed_settings(summaries)
    changes: Comparison = {
        "a": results.a.path,
        "b": results.b.path,
        "warnings": [],
        "settings": settings,
        "truths_differ": kind.truths_differ(*summaries, has_same_settings=not settings),
        "figures": _figure_changes(kind.catalogue, *summaries),
        "groups": _group_changes(kind.catalogue, summaries, by),
        "gates": _gate_changes(summaries),
        "chance": None,
        "by_map": None,
        "by_time": None,
        "by_category": None,
    }
    for name in kind.catalogue.tables:
        _compare_table(name, kind.catalogue, results, top, changes)
    changes["warnings"][:0] = _cautions(settings, truths_differ=changes["truths_differ"])
    comparison = _Comparison(changes)
    comparison._kind = kind
    return cast(Comparison, comparison)


def _compare_table(name: str, catalogue: Catalogue, results: Pair[Result], top: int, changes: Comparison) -> None:
    """Add the lines of one table that moved most, or a warning that says why they cannot be listed.

    A table that pairs by the user's keys has a field of its own, and one that pairs by its labels goes under `lines`.
    """
    table = catalogue.tables[name]
    if table.movement is None:
        return
    role = table.movement.role
    summaries = Pair[Figures](results.a.summary, results.b.summary)
    if role is None:
        keys = [SharedKey("label", label, Pair(label, label)) for label in table.labels]
        changes.setdefault("lines", {})
    elif role == "category":
        keys = shared_categories(summaries)
        if not keys:
            changes["warnings"].append(
                "The categories are made of different columns (--category), so they are not compared."
            )
    else:
        keys = shared_keys(summaries, role)
    if not keys:
        return
    if lacking := [side for side, result in zip("AB", results, strict=True) if name not in result.tables]:
        changes["warnings"].append(f"{name} is not compared: --keep left it out of {' and '.join(lacking)}.")
        return
    joined = Joined(Pair(results.a.table(name), results.b.table(name)), [*shared_keys(summaries, "by"), *keys])
    movers = movers_of(joined, table.movement.figure, summaries, top)
    if role is None:
        changes["lines"][name] = movers
    else:
        cast(dict[str, Any], changes)[f"by_{role}"] = movers
    if role == "map" and table.movement.figure == "contribution":
        changes["chance"] = chance(joined)
    if "truth_total" in table.measures and not changes["truths_differ"]:
        # Levels and tables are chosen, so a line that one result lacks says nothing of its truth.
        changes["truths_differ"] = joined.truths_differ(only_shared_lines=role is None)


def _changed_settings(summaries: Pair[Figures]) -> SettingChanges:
    a, b = (with_defaults(summary["settings"]) for summary in summaries)
    changed = [name for name in a | b if name not in _COLUMN_SETTINGS and a.get(name) != b.get(name)]
    return {name: {"a": a.get(name), "b": b.get(name)} for name in changed}


def _shown(setting: object) -> str:
    if setting is None or setting == []:
        return "not set"
    return quoted(",".join(map(str, setting)) if isinstance(setting, list) else setting)


def _cautions(settings: SettingChanges, *, truths_differ: bool) -> list[str]:
    """Warn that a change may not be the release's."""
    warnings = []
    if settings:
        differences = "; ".join(
            f"{flag(name)} is {_shown(values['a'])} in A and {_shown(values['b'])} in B"
            for name, values in settings.items()
        )
        warnings.append(f"The settings differ, so a change may not be the release's: {differences}.")
    if truths_differ:
        warnings.append("The truth's totals differ, so the two releases were not scored against the same truth.")
    return warnings


def _figure_changes(catalogue: Catalogue, a: Figures, b: Figures) -> dict[str, Change]:
    """Compare every figure that either side defines. A group that one result lacks is empty there."""
    changes: dict[str, Change] = {}
    for figures in filter(None, (a, b)):
        for field in catalogue.fields_in(figures):
            before, after = figure_at(a, field), figure_at(b, field)
            if before is not None and after is not None:
                changes[field] = {"a": before, "b": after, "change": after - before}
            elif before is not None or after is not None:
                changes[field] = {"a": before, "b": after, "change": None}
    return changes


def _group_changes(catalogue: Catalogue, summaries: Pair[Figures], by: list[SharedKey]) -> list[GroupChange]:
    a, b = ({_identity(group): group for group in summary["groups"]} for summary in summaries)
    changes: list[GroupChange] = []
    for identity, group in (a | b).items():
        values = {fold(name): value for name, value in group["by"].items()}
        only_in = None
        if identity not in b:
            only_in = "a"
        elif identity not in a:
            only_in = "b"
        figures = _figure_changes(catalogue, a.get(identity, {}), b.get(identity, {}))
        changes.append({"by": {key.name: values[fold(key.name)] for key in by}, "only_in": only_in, "figures": figures})
    return changes


def _identity(group: Figures) -> tuple[str | None, ...]:
    return tuple(_as_text(group["by"][name]) for name in sorted(group["by"], key=fold))


def _as_text(key: object) -> str | None:
    """Return a summary's group key in canonical form, whichever type it was stored as."""
    if key is None:
        return None
    text = re.sub(r"^(\d{4}-\d\d-\d\d)T(?=\d\d:)", r"\1 ", str(key)).removesuffix(" 00:00:00")
    return str(plain_text(pl.Series([text]))[0])


def _gate_changes(summaries: Pair[Figures]) -> list[GateChange]:
    a, b = map(_counts_by_gate, summaries)
    return [{"gate": text, "a": a.get(text), "b": b.get(text)} for text in a | b]


def _counts_by_gate(summary: Figures) -> dict[str, GateCounts]:
    return {
        verdict["gate"]: GateCounts(passed=verdict["passed"], checked=verdict["checked"], failed=verdict["failed"])
        for verdict in summary["gates"]
    }
