"""`values`: two tables in, the errors of each published value out."""

from collections.abc import Sequence

import polars as pl

from fastscore.core.keywords import TableLike
from fastscore.core.status import Status
from fastscore.engine.placement import Site
from fastscore.results.computed import Computed, heading
from fastscore.results.gates import Gate
from fastscore.runtime.quantiles import POOLED
from fastscore.tabulations.values.catalogue import CATALOGUE
from fastscore.tabulations.values.driver import ValuesDriver
from fastscore.tabulations.values.figures import value_figures
from fastscore.tabulations.values.request import ValuesRequest
from fastscore.tabulations.values.result import ValueFigures, ValuesSummary
from fastscore.tabulations.values.sides import open_for_values
from fastscore.tabulations.values.watching import check_gates, refuse_strangers, warnings_of
from fastscore.tabulations.writing import GroupWriter


def compute(
    request: ValuesRequest, gates: Sequence[Gate], tables: Sequence[TableLike], site: Site, status: Status
) -> Computed:
    """Compare the values of a truth and a release, into the site's store of parts."""
    sides = open_for_values(tables, request, site)
    check_gates(gates, sides, request)
    driver = ValuesDriver(request, sides, site, status)
    groups, seen = driver.read()

    writer = GroupWriter(site.store, groups, CATALOGUE, request.output)
    keys = {key.column: writer.claim(key.role, key.name) for key in sides.tables.keys if key.role != "by"}
    stored_keys = {
        column: (
            key["stored_name"],
            pl.String() if request.output.keys_as_text else seen.key_types.by_column[column].dtype,
        )
        for column, key in keys.items()
    }
    state = driver.compare(groups, writer, stored_keys if writer.keeps("cells") else None)
    refuse_strangers(sides, state)

    pooled: dict[str, ValueFigures] = {}
    by_group: list[dict[str, ValueFigures]] = [{} for _ in range(groups.labels.height)]
    for position, opened in enumerate(sides.values):
        sums, quantiles = state.sums[position], driver.quantiles_of(position)
        (pooled[opened.value.name],) = value_figures(sums.pooled(), [quantiles.get(POOLED, {})])
        figures = value_figures(sums, [quantiles.get(group, {}) for group in range(len(by_group))])
        for of_group, of_value in zip(by_group, figures, strict=True):
            of_group[opened.value.name] = of_value

    warnings = warnings_of(sides, seen, state, by_group, gates)
    summary: ValuesSummary = {
        **heading(request.recorded(), [*writer.by_keys, *keys.values()], warnings),
        "command": "values",
        "values": pooled,
        "groups": [{"by": by, "values": values} for by, values in zip(writer.group_labels(), by_group, strict=False)],
    }
    return Computed(summary, state.parts)
