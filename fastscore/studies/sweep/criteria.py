"""How a sweep's releases are to be judged: as by `score` or as by `tabulate`, and under which settings and gates."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

from fastscore.core.catalogue import Catalogue, Measure
from fastscore.core.errors import InputError, flag
from fastscore.core.settings import Measures, Metric, Settings, keywords
from fastscore.core.validation import listed
from fastscore.results.gates import Gate
from fastscore.results.judging import GateJudge
from fastscore.scoring import kind as scoring
from fastscore.studies import privatizing
from fastscore.studies.capping import without_user
from fastscore.studies.gating import gated_measure
from fastscore.tables.deriving.derived import stored_name
from fastscore.tabulations.tabulate import kind as tabulating
from fastscore.tabulations.tabulate.design import TabulationDesign

_TABULATING_OPTIONS = ("level", "table", "domain", "lookup", "cut", *tabulating.MEASURE_OPTIONS)


class Criteria(NamedTuple):
    """All that is settled before the truth is read."""

    settings: Settings  # Those for reading the truth, and the measures.
    grid: list[Metric]  # Every combination of the metric's settings.
    swept: list[str]  # The names of those that vary.
    judge: GateJudge
    figures: dict[str, Measure]  # Those that each run records.
    tabulating_options: dict[str, object] | None  # None if the releases are judged as by `score`.

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "Criteria":
        """Read and check a sweep's options."""
        is_tabulated = any(name in options for name in tabulating.KIND.implied_by)
        kind = tabulating.KIND if is_tabulated else scoring.KIND
        judge = GateJudge.pick(kind, options)
        given = {name: options.get(name) for name in (*privatizing.TRUTH_KEYWORDS, *keywords(Measures))}
        if is_tabulated:
            settings = Settings.from_options(_with_tabulated_columns(given, TabulationDesign.pick(options)))
        else:
            settings = scoring.settings_for(given, judge.gates)
        settings = without_user(settings, privatizing.user_of(options))
        grid = _metric_grid(options)
        swept = [name for name in keywords(Metric) if len({getattr(metric, name) for metric in grid}) > 1]
        catalogue = kind.catalogue_for(options)
        figures = {
            field: measure
            for field, measure in catalogue.figures.items()
            if measure.better != "neither" and _is_measured(field, settings)
        }
        figures |= {gated_measure(gate): _as_gated(gate, catalogue) for gate in judge.gates}
        tabulating_options = {name: options.get(name) for name in _TABULATING_OPTIONS} if is_tabulated else None
        return cls(settings, grid, swept, judge, figures, tabulating_options)


def _as_gated(gate: Gate, catalogue: Catalogue) -> Measure:
    """Return the measure that a gate limits. If it has no better way of its own, the gate's operator gives it one."""
    measure = catalogue.measure_of(gate.field)
    assert measure
    if measure.better != "neither" and not gate.table:
        return measure
    return measure._replace(better="higher" if gate.operator.startswith(">") else "lower")


def _with_tabulated_columns(options: Mapping[str, object], design: TabulationDesign) -> dict[str, object]:
    """Take the columns of the levels and the tables for those of the domain, unless those are named or looked up."""
    completed = dict(options)
    for role, columns_by_name in (("map_keys", design.levels), ("category", design.tables)):
        if options[role] is None and not options["lookup"]:
            stored = [stored_name(column) for columns in columns_by_name.values() for column in columns]
            completed[role] = list(dict.fromkeys(stored))
    return completed


def _metric_grid(options: Mapping[str, object]) -> list[Metric]:
    """Combine the metric's settings in every way. Each may be a list."""
    values = {name: listed(options[name]) for name in keywords(Metric) if name in options}
    for name, given in values.items():
        if not given:
            raise InputError(f"{flag(name)} needs a value.")
    combinations = [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]
    return list(dict.fromkeys(map(Metric.pick, combinations)))


def _is_measured(field: str, settings: Settings) -> bool:
    if field.startswith("errors."):
        return settings.measures.errors
    if field.startswith("trend.") or field == "combined_score":
        return bool(settings.columns.time_keys)
    return True
