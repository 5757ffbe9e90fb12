"""The declaration of `marginals`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from fastscore.core.catalogue import Catalogue
from fastscore.core.errors import InputError, did_you_mean, flag, quoted
from fastscore.core.flags import DELIVERING, READING_VARIABLES, flags_of
from fastscore.core.settings import Setting
from fastscore.core.validation import repeated
from fastscore.results.kinds import Figures, Options, ReleaseKind
from fastscore.tabulations.marginals.catalogue import CATALOGUE, DISCLOSURE, FINDINGS, OF_AMOUNTS, OF_LEVELS
from fastscore.tabulations.marginals.design import DisclosureDesign, MarginalsDesign

if TYPE_CHECKING:
    import polars as pl
    from rich.console import RenderableType

    from fastscore.report.html.page import Page
    from fastscore.report.ranking.ranker import Ranker
    from fastscore.results.gates import Gate
    from fastscore.results.kinds import Compute
    from fastscore.tabulations.marginals.result import Marginals

_OWN_FLAGS = {"Marginals": flags_of(MarginalsDesign), "Copies, secrets and people": flags_of(DisclosureDesign)}
# The options without which a field is never defined, by a part of its name.
_NEEDED_OPTIONS = {
    "by_map": "map_keys",
    "k_marginal_within_map": "map_keys",
    "holdout": "holdout",
    "nearest": "nearest",
    "distances": "nearest",
    "closer_share": "holdout",
    "expected_closer_share": "holdout",
    "users": "user",
    "transition_tvd": "order",
}


class MarginalsKind(ReleaseKind):
    """Synthetic records."""

    command = "marginals"
    help = "Judge synthetic records on every column and pair of columns. It needs no flags."
    flags = _OWN_FLAGS | READING_VARIABLES | DELIVERING
    catalogue = CATALOGUE
    headline = "k_marginal"
    ranked_tables = ("by_marginal", "distributions")
    # Where every record is unique, `truth_unique` is `truth_records`.
    true_totals = tuple(
        field for field, measure in CATALOGUE.figures.items() if measure.reveals and "match" not in field
    )
    viewed_tables = ("by_marginal", "by_column", "findings")

    def result_type(self) -> type[Marginals]:
        from fastscore.tabulations.marginals.result import Marginals

        return Marginals

    def catalogue_for(self, options: Options) -> Catalogue:
        """Add the figures of each secret."""
        figures = dict(CATALOGUE.figures)
        secrets = DisclosureDesign.pick(options).secret
        for gate in repeated(options.get("gate")):
            if not secrets and DISCLOSURE.holds(str(gate).strip()):
                raise InputError(f"The gate {quoted(gate)} needs --secret, without which it has no figure.")
        for secret in secrets:
            figures |= DISCLOSURE.under(secret)
        return CATALOGUE._replace(figures=figures)

    def lines_that_can_have(self, gate: Gate, lines: pl.LazyFrame, summary: Figures) -> pl.LazyFrame:
        import polars as pl

        if gate.table in ("findings", "impossible"):
            _check_selection(gate, list(summary["columns"]), list(summary["disclosure"] or ()))
        numeric = [name for name, kind in summary["columns"].items() if kind == "numeric"]
        if gate.field == "by_marginal.ks":
            return lines.filter(pl.col("columns").is_in(numeric), way=1)
        if gate.table == "by_marginal" and gate.column.endswith("association"):
            return lines.filter(way=2)
        if gate.table == "by_column" and gate.column in OF_AMOUNTS | OF_LEVELS:
            return lines.filter(kind="numeric" if gate.column in OF_AMOUNTS else "categorical")
        if gate.field == "by_column.transition_tvd":
            return lines.filter(pl.col("column").str.to_lowercase() != summary["settings"]["order"].lower())
        return lines

    def prepare(self, options: Options, gates: Sequence[Gate]) -> Compute:
        from fastscore.tabulations.marginals.computing import compute
        from fastscore.tabulations.marginals.request import MarginalsRequest

        request = MarginalsRequest.pick(options)
        for gate in gates:
            _check_is_measured(gate, options)
        return partial(compute, request)

    def recorded(self, options: Options) -> dict[str, Setting]:
        from fastscore.tabulations.marginals.request import MarginalsRequest

        return MarginalsRequest.pick(options).recorded()

    def view(self, result: Marginals) -> RenderableType:
        from fastscore.report.ranking.view import ranked_view
        from fastscore.tabulations.marginals.view import marginals_view

        return ranked_view(result, marginals_view)

    def in_words(self, result: Marginals) -> list[str]:
        from fastscore.tabulations.marginals.verdict import in_words

        return in_words(result)

    def ranker_type(self) -> type[Ranker]:
        from fastscore.tabulations.marginals.ranker import MarginalsRanker

        return MarginalsRanker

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


def _check_selection(gate: Gate, columns: Sequence[str], secrets: Sequence[str]) -> None:
    """Refuse a selection of faults that no result could match. It would pass, so a typing mistake would too."""
    possible = {"finding": FINDINGS, "columns": [*columns, *secrets, *map("+".join, combinations(columns, 2))]}
    for label, values in gate.selected.items():
        if label not in possible:
            raise InputError(f"The gate {quoted(gate.text)} can select faults only by finding, or by columns.")
        for value in set(values) - set(possible[label]):
            advice = did_you_mean(value, possible[label], cutoff=0)
            raise InputError(f"The gate {quoted(gate.text)} selects {quoted(value)}, which no line can have.{advice}")


def _check_is_measured(gate: Gate, options: Options) -> None:
    """Refuse a gate on a figure that the run has not been asked for."""
    for field in gate.fields:
        parts = field.split(".")
        if parts[0] == DISCLOSURE.section:  # The name of a secret could be any word.
            needed = ["secret", *(["holdout"] if parts[-1].startswith("holdout_") else [])]
        else:
            needed = [_NEEDED_OPTIONS[part] for part in parts if part in _NEEDED_OPTIONS]
        for option in needed:
            if option == "map_keys" and not MarginalsDesign.pick(options).map_keys:
                raise InputError(f"A gate on {parts[0]} needs a map: name its column with --map.")
            if options.get(option) is None:
                raise InputError(f"The gate {quoted(gate.text)} needs {flag(option)}, without which it has no figure.")


KIND = MarginalsKind()
