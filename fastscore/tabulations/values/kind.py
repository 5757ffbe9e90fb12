"""The declaration of `values`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from fastscore.core.catalogue import Catalogue
from fastscore.core.flags import COLUMNS, DELIVERING, MEASURES, READING_VARIABLES, flags_of
from fastscore.core.settings import Setting
from fastscore.core.validation import repeated
from fastscore.results.kinds import Figures, Options, ReleaseKind
from fastscore.tabulations.values.catalogue import BY_VALUE, CATALOGUE
from fastscore.tabulations.values.design import ValuesDesign

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fastscore.report.html.page import Page
    from fastscore.report.ranking.ranker import Ranker
    from fastscore.results.gates import Gate
    from fastscore.results.kinds import Compute
    from fastscore.tabulations.values.result import Values

_NAME_IN_A_GATE = re.compile(r"\s*values\.([^<>=]+)\.")
_OWN_FLAGS = {
    "Cells": {name: COLUMNS[name] for name in ("map_keys", "time_keys", "category", "time_unit")},
    "Values": flags_of(ValuesDesign)
    | {"size_classes": (*MEASURES["size_classes"][:2], "The edges of the classes of a cell's size.")},
}


class ValuesKind(ReleaseKind):
    """Published values that are no counts. It has no headline, since one number for unlike values would mislead."""

    command = "values"
    help = "Judge published medians, sums, changes and top lists, with their withheld cells and margins of error."
    flags = _OWN_FLAGS | READING_VARIABLES | DELIVERING
    catalogue = CATALOGUE
    ranked_tables = ("by_part",)
    viewed_tables = ("by_part",)
    implied_by = ("value", "tolerance")

    def result_type(self) -> type[Values]:
        from fastscore.tabulations.values.result import Values

        return Values

    def catalogue_for(self, options: Options) -> Catalogue:
        """Add the figures of each value. If none is named, only the tables can show whether a gate's value exists."""
        names = [value.name for value in ValuesDesign.pick(options).values]
        if not names:
            matches = (_NAME_IN_A_GATE.match(str(gate).partition("<")[0]) for gate in repeated(options.get("gate")))
            names = [match[1] for match in matches if match] or ["NAME"]
        figures = {field: measure for name in names for field, measure in BY_VALUE.under(name).items()}
        return CATALOGUE._replace(figures=figures)

    def prepare(self, options: Options, gates: Sequence[Gate]) -> Compute:
        from fastscore.tabulations.values.computing import compute
        from fastscore.tabulations.values.request import ValuesRequest

        return partial(compute, ValuesRequest.pick(options), gates)

    def recorded(self, options: Options) -> dict[str, Setting]:
        from fastscore.tabulations.values.request import ValuesRequest

        return ValuesRequest.pick(options).recorded()

    def leading_fields(self, figures: Figures) -> list[str]:
        """Give each value's share within its tolerance or else its relative error. A log may show either."""
        return [
            f"values.{name}.{'median_relative_error' if of_value['within'] is None else 'within'}"
            for name, of_value in figures["values"].items()
        ]

    def view(self, result: Values) -> RenderableType:
        from fastscore.report.ranking.view import ranked_view
        from fastscore.tabulations.values.view import values_view

        return ranked_view(result, values_view)

    def in_words(self, result: Values) -> list[str]:
        from fastscore.tabulations.values.view import in_words

        return in_words(result)

    def ranker_type(self) -> type[Ranker]:
        from fastscore.tabulations.values.ranker import ValuesRanker

        return ValuesRanker

    def page(self, result: Values, options: Options) -> Page:
        from fastscore.tabulations.values.page import values_page

        return values_page(result)


KIND = ValuesKind()
