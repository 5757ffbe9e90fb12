"""`diff`: what changed between two results."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fastscore.core.errors import InputError, first_few, flag, quoted
from fastscore.core.measures import CATALOGUES
from fastscore.core.settings import Setting, with_defaults
from fastscore.core.validation import whole_number
from fastscore.diagnostics.diff.changes import Change, Comparison, GateChange, GroupChange, Tally
from fastscore.diagnostics.diff.movers import Joined, SharedKey, category_movers, chance, figure_movers, segment_movers
from fastscore.results.gates import figure_at, figure_names
from fastscore.results.result import Result, load
from fastscore.results.summary import Figures, GroupFigures, StoredKey, Summary
from fastscore.tables.columns.text import plain_text
from fastscore.tables.source import fold

_MOVING = {"by_cell": "mae", "by_area": "max_abs_error", "by_marginal": "tvd"}
MOST_LINES = 1_000_000
# The keys are compared on their own, and a table's layout decides no figure.
_COLUMN_SETTINGS = ("map_keys", "time_keys", "by", "category", "count")


def diff(
    a: Result | str | os.PathLike[str], b: Result | str | os.PathLike[str], *, top: int = 10, quiet: bool | None = None
) -> Comparison:
    """What changed from result `a` to result `b`, and the `top` segments, periods and categories behind it.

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
    results = [given if isinstance(given, Result) else load(given) for given in (a, b)]
    summaries = [result.summary for result in results]
    if results[0].command != results[1].command:
        raise InputError(
            f"The results cannot be compared: A is one of {results[0].command}, and B of {results[1].command}."
        )
    if results[0].command != "score":
        return _compare_tabulations(results, top)
    by, maps, times = (_shared_keys(summaries, role) for role in ("by", "map", "time"))
    categories, left_out = _shared_categories(summaries), list[str]()

    def join(table: str, keys: list[SharedKey], *figures: str) -> Joined | None:
        if lacking := " and ".join(side for side, own in zip("AB", results, strict=True) if table not in own.tables):
            left_out.extend([f"{table} is not compared: --keep left it out of {lacking}."] * bool(keys))
            return None
        return Joined([getattr(result, table) for result in results], [*by, *keys], figures) if keys else None

    by_map, by_time = join("by_map", maps, "rows", "score"), join("by_time", times, "rows", "score")
    by_category = join("by_category", categories, "release_total", "fp", "fn")
    settings = _changed_settings(summaries)
    truths_differ = any(joined.truths_differ() for joined in (by_map, by_time, by_category) if joined)
    return {
        "a": results[0].path,
        "b": results[1].path,
        "warnings": _warnings(settings, truths_differ, bool(categories)) + left_out,
        "settings": settings,
        "truths_differ": truths_differ,
        "figures": _figures(summaries[0], summaries[1]),
        "groups": _groups(summaries, by),
        "gates": _gates(summaries),
        "chance": chance(by_map, summaries) if by_map else None,
        "by_map": segment_movers(by_map, summaries, top) if by_map else None,
        "by_time": segment_movers(by_time, summaries, top) if by_time else None,
        "by_category": category_movers(by_category, top) if by_category else None,
    }


def _compare_tabulations(results: list[Result], top: int) -> Comparison:
    summaries, catalogue = [result.summary for result in results], CATALOGUES[results[0].command]
    by, settings, movers = _shared_keys(summaries, "by"), _changed_settings(summaries), {}
    truths_differ = _true_records_differ(summaries, settings)
    for table, figure in _MOVING.items():
        if all(table in result.tables for result in results):
            keys = [SharedKey("label", name, (name, name)) for name in catalogue.labels[table]]
            marker = "truth_total" if table == "by_area" else "n" if table == "by_cell" else "cells"
            joined = Joined([getattr(result, table) for result in results], [*by, *keys], [figure], marker)
            movers[table] = figure_movers(joined, figure, top)
            truths_differ |= table == "by_area" and joined.truths_differ(in_both=True)
    return {
        "a": results[0].path,
        "b": results[1].path,
        "warnings": _warnings(settings, truths_differ, shares_categories=True),
        "settings": settings,
        "truths_differ": truths_differ,
        "figures": _figures(summaries[0], summaries[1]),
        "groups": _groups(summaries, by),
        "gates": _gates(summaries),
        "chance": None,
        "by_map": None,
        "by_time": None,
        "by_category": None,
        "lines": movers,
    }


def _true_records_differ(summaries: Sequence[Mapping[str, Any]], changed_settings: Mapping[str, object]) -> bool:
    """Whether two results of `marginals` differ in a figure that depends on the truth alone."""
    a, b = summaries
    if "truth_records" not in a or "truth_records" not in b:  # An older result was binned by other rules.
        return False
    figures = [(a["truth_records"], b["truth_records"])]
    if not changed_settings and (a["keys"], a["columns"], len(a["groups"])) == (
        b["keys"],
        b["columns"],
        len(b["groups"]),
    ):
        curves = ([point["k_marginal"] for point in summary["samples"]] for summary in summaries)
        figures += zip(*curves, strict=True)
    return not all(math.isclose(before, after, rel_tol=1e-9) for before, after in figures)


def _keys_of(summaries: list[Summary], role: str) -> list[list[StoredKey]]:
    return [[key for key in summary["keys"] if key["role"] == role] for summary in summaries]


def _shared_keys(summaries: list[Summary], role: str) -> list[SharedKey]:
    """Keys meet by name, in any order."""
    a, b = _keys_of(summaries, role)
    a_sorted, b_sorted = (sorted(keys, key=lambda key: (fold(key["name"]), key["name"])) for keys in (a, b))
    if [fold(key["name"]) for key in a_sorted] != [fold(key["name"]) for key in b_sorted]:
        in_a, in_b = (first_few([key["name"] for key in keys]) or "not set" for keys in (a, b))
        raise InputError(
            f"The results cannot be compared: --{role} is {in_a} in A and {in_b} in B. Score both with the same keys."
        )
    partners = [b_sorted[a_sorted.index(key)] for key in a]
    return _paired(role, a, partners)


def _shared_categories(summaries: list[Summary]) -> list[SharedKey]:
    """A single category meets under any name, since a wide table gives it none."""
    a, b = _keys_of(summaries, "category")
    try:
        return _paired("category", a, b) if len(a) == len(b) == 1 else _shared_keys(summaries, "category")
    except InputError:
        return []


def _paired(role: str, a: list[StoredKey], b: list[StoredKey]) -> list[SharedKey]:
    return [SharedKey(role, x["name"], (x["stored_name"], y["stored_name"])) for x, y in zip(a, b, strict=True)]


def _changed_settings(summaries: list[Summary]) -> dict[str, dict[str, Setting]]:
    a, b = (with_defaults(summary["settings"]) for summary in summaries)
    changed = [name for name in a | b if name not in _COLUMN_SETTINGS and a.get(name) != b.get(name)]
    return {name: {"a": a.get(name), "b": b.get(name)} for name in changed}


def _shown(setting: object) -> str:
    if setting is None or setting == []:
        return "not set"
    return quoted(",".join(map(str, setting)) if isinstance(setting, list) else setting)


def _warnings(settings: dict[str, dict[str, Setting]], truths_differ: bool, shares_categories: bool) -> list[str]:
    warnings = []
    if settings:
        changes = "; ".join(
            f"{flag(name)} is {_shown(values['a'])} in A and {_shown(values['b'])} in B"
            for name, values in settings.items()
        )
        warnings.append(f"The settings differ, so a change may not be the release's: {changes}.")
    if truths_differ:
        warnings.append("The truth's totals differ, so the two releases were not scored against the same truth.")
    if not shares_categories:
        warnings.append("The categories are made of different columns (--category), so they are not compared.")
    return warnings


def _figures(a: Figures | None, b: Figures | None) -> dict[str, Change]:
    """Every figure that either side defines."""
    names = [name for side in (a, b) if side is not None for name in figure_names(side)]
    pairs = {name: [None if side is None else figure_at(side, name) for side in (a, b)] for name in names}
    return {
        name: {"a": before, "b": after, "change": None if before is None or after is None else after - before}
        for name, (before, after) in pairs.items()
        if (before, after) != (None, None)
    }


def _groups(summaries: list[Summary], by: list[SharedKey]) -> list[GroupChange]:
    def identity(group: GroupFigures) -> tuple[str | None, ...]:
        return tuple(_as_text(group["by"][name]) for name in sorted(group["by"], key=fold))

    a, b = ({identity(group): group for group in summary["groups"]} for summary in summaries)
    return [
        {
            "by": {key.name: {fold(name): value for name, value in group["by"].items()}[fold(key.name)] for key in by},
            "only_in": "a" if found not in b else "b" if found not in a else None,
            "figures": _figures(a.get(found), b.get(found)),
        }
        for found, group in (a | b).items()
    ]


def _as_text(key: object) -> str | None:
    """A summary's group key in canonical form, whichever type it was stored as."""
    if key is None:
        return None
    text = re.sub(r"^(\d{4}-\d\d-\d\d)T(?=\d\d:)", r"\1 ", str(key)).removesuffix(" 00:00:00")
    return str(plain_text(pl.Series([text]))[0])


def _gates(summaries: list[Summary]) -> list[GateChange]:
    a, b = (
        {
            gate["gate"]: Tally(passed=gate["passed"], checked=gate["checked"], failed=gate["failed"])
            for gate in summary["gates"]
        }
        for summary in summaries
    )
    return [{"gate": text, "a": a.get(text), "b": b.get(text)} for text in a | b]
