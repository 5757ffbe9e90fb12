"""One group's lines of `by_marginal`, `worst_cells` and `by_map`."""

from collections.abc import Sequence

import polars as pl

from fastscore.engine.cells.groups import as_stored
from fastscore.runtime.frames import take
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.design import MOST_WAYS, Marginal
from fastscore.tabulations.marginals.figures import MeasuredGroup
from fastscore.tabulations.writing import dtype_of

WORST_OF_EACH_WAY = 6  # Marginals whose worst cells are listed.


def _name_of(marginal: Marginal, group: MeasuredGroup) -> str:
    return "+".join(group.columns[column].name for column in marginal)


def by_marginal(group: MeasuredGroup, listed: Sequence[Marginal]) -> pl.DataFrame:
    """Make a line for each listed marginal, with a column for each measure that the catalogue declares."""
    lines = [group.figures_of(marginal) for marginal in listed]
    columns = [pl.Series("columns", [_name_of(marginal, group) for marginal in listed], pl.String)]
    for name, measure in CATALOGUE.tables["by_marginal"].measures.items():
        columns.append(pl.Series(name, [line[name] for line in lines], dtype_of(measure)))
    return pl.DataFrame(columns)


def worst_cells(group: MeasuredGroup, listed: Sequence[Marginal]) -> pl.DataFrame:
    """Make a line for each of the worst cells of the worst few marginals of each way."""
    schema = {"columns": pl.String, "cell": pl.String, "truth_share": pl.Float64, "release_share": pl.Float64}
    frames = [pl.DataFrame(schema=schema)]
    worst_first = sorted(listed, key=group.tvd, reverse=True)
    for way in range(1, MOST_WAYS + 1):
        of_way = [marginal for marginal in worst_first if len(marginal) == way]
        frames += [_worst_cells_of(marginal, group) for marginal in of_way[:WORST_OF_EACH_WAY]]
    return pl.concat(frames, rechunk=True)


def _worst_cells_of(marginal: Marginal, group: MeasuredGroup) -> pl.DataFrame:
    worst = group.state.worst[marginal]
    labels = [
        pl.lit(group.columns[column].labels.gather(levels))
        for column, levels in zip(marginal, worst.levels, strict=True)
    ]
    cells = pl.select(pl.concat_str(labels, separator=",")).to_series()
    truth_shares, release_shares = group.measurer.shares(worst.counts)
    lines = pl.DataFrame({"cell": cells, "truth_share": truth_shares, "release_share": release_shares})
    in_order = lines.sort(-abs(pl.col("truth_share") - pl.col("release_share")), "cell")
    return in_order.select(pl.lit(_name_of(marginal, group)).alias("columns"), pl.all())


def by_map(group: MeasuredGroup, key_names: Sequence[str], *, keys_as_text: bool) -> pl.DataFrame:
    """Make a line for each segment of the map that either side has."""
    levels, scores = group.segment_scores()
    segments = next(column.segments for column in group.columns if column.segments is not None)
    keys = take(as_stored(segments, as_text=keys_as_text), levels)
    return pl.DataFrame(dict(zip(key_names, keys, strict=True)) | {"k_marginal": pl.Series(scores, nan_to_null=True)})
