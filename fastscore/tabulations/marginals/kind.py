"""The declaration of `marginals`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from fastscore.core.errors import InputError
from fastscore.core.flags import DELIVERING, READING_VARIABLES, flags_of
from fastscore.core.settings import Setting
from fastscore.results.kinds import Figures, Options, ReleaseKind
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.design import MarginalsDesign

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fastscore.report.html.page import Page
    from fastscore.results.gates import Gate
    from fastscore.results.kinds import Compute
    from fastscore.tabulations.marginals.result import Marginals


class MarginalsKind(ReleaseKind):
    """Synthetic records."""

    command = "marginals"
    help = "Judge synthetic records on every column and pair of columns. It needs no flags."
    flags = {"Marginals": flags_of(MarginalsDesign)} | READING_VARIABLES | DELIVERING
    catalogue = CATALOGUE
    headline = "k_marginal"
    true_totals = ("truth_records", "truth_unique")  # Where every record is unique, the second is the first.
    viewed_tables = ("by_marginal",)

    def result_type(self) -> type[Marginals]:
        from fastscore.tabulations.marginals.result import Marginals

        return Marginals

    def prepare(self, options: Options, gates: Sequence[Gate]) -> Compute:
        from fastscore.tabulations.marginals.computing import compute
        from fastscore.tabulations.marginals.request import MarginalsRequest

        request = MarginalsRequest.pick(options)
        if not request.design.map_keys and any(gate.table == "by_map" for gate in gates):
            raise InputError("A gate on by_map needs a map: name its column with --map.")
        return partial(compute, request)

    def recorded(self, options: Options) -> dict[str, Setting]:
        from fastscore.tabulations.marginals.request import MarginalsRequest

        return MarginalsRequest.pick(options).recorded()

    def view(self, result: Marginals) -> RenderableType:
        from fastscore.tabulations.marginals.view import marginals_view

        return marginals_view(result)

    def page(self, result: Marginals, options: Options) -> Page:
        from fastscore.tabulations.marginals.page import marginals_page

        return marginals_page(result)

    def truths_differ(self, a: Figures, b: Figures, *, has_same_settings: bool) -> bool:
        """Compare the figures that depend on the truth alone."""
        if "truth_records" not in a or "truth_records" not in b:  # An older result was binned by other rules.
            return False
        pairs = [(a["truth_records"], b["truth_records"])]
        has_same_shape = (
            a["keys"] == b["keys"] and a["columns"] == b["columns"] and len(a["groups"]) == len(b["groups"])
        )
        if has_same_settings and has_same_shape:
            for in_a, in_b in zip(a["samples"], b["samples"], strict=True):
                pairs.append((in_a["k_marginal"], in_b["k_marginal"]))
        return not all(math.isclose(before, after, rel_tol=1e-9) for before, after in pairs)


KIND = MarginalsKind()
