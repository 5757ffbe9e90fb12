"""One batch's lines of `by_marginal`, `worst_cells`, `impossible` and `by_map`."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from fastscore.engine.cells.groups import as_stored
from fastscore.kernels import marginals as kernels
from fastscore.kernels.jit import Floats, Ints
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import frame_of, indices, take
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.design import MOST_WAYS, Marginal
from fastscore.tabulations.marginals.figures import MeasuredMarginals
from fastscore.tabulations.marginals.measuring import WORST_CELLS

WORST_OF_EACH_WAY = 6  # Marginals whose worst cells are listed.


class TableLines(NamedTuple):
    """Some lines of a table, without their `by` keys."""

    frame: pl.DataFrame
    groups: Ints  # [line]: the position of its group among those that were asked for.


def measure_columns(table: str, figures: Mapping[str, Floats], groups: Ints) -> list[pl.Series]:
    """Return a table's measures for some groups, from their `figures` [group, line]. One that overflowed is null."""
    columns = []
    for name, measure in CATALOGUE.tables[table].measures.items():
        values = figures[name][groups].ravel()
        column = pl.Series(name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
        columns.append(column.cast(pl.Int64) if measure.is_count else column)
    return columns


def _names_of(marginals: Sequence[Marginal], chosen: Ints, batch: MeasuredMarginals) -> pl.Series:
    """Return the names of the marginals at some positions."""
    names = ["+".join(batch.columns[column].name for column in marginal) for marginal in marginals]
    return pl.Series("columns", names, pl.String).gather(chosen)


def by_marginal(batch: MeasuredMarginals, groups: Ints, listed: Sequence[Marginal]) -> TableLines:
    """Make a line for each of some groups and each listed marginal, with each measure that the catalogue declares."""
    group_of_line, marginal_of_line = np.indices((len(groups), len(listed))).reshape(2, -1)
    measures = measure_columns("by_marginal", batch.figures_of(listed), groups)
    return TableLines(frame_of([_names_of(listed, marginal_of_line, batch), *measures]), group_of_line)


def worst_cells(batch: MeasuredMarginals, groups: Ints, listed: Sequence[Marginal]) -> TableLines:
    """Make a line for each of the worst cells of the worst few marginals of each way, in each of some groups."""
    if not listed:
        schema = {"columns": pl.String, "cell": pl.String, "truth_share": pl.Float64, "release_share": pl.Float64}
        return TableLines(pl.DataFrame(schema=schema), np.empty(0, np.int64))
    chosen = _worst_marginals(batch, groups, listed)  # [group, rank]
    worst = np.empty((*chosen.shape, WORST_CELLS, kernels.KEPT))  # [group, rank, cell, field]
    words = np.empty((*chosen.shape, WORST_CELLS), np.int64)
    for position in np.unique(chosen).tolist():
        sums = batch.state.by_marginal[listed[position]]
        rows, ranks = np.nonzero(chosen == position)
        worst[rows, ranks], words[rows, ranks] = sums.worst[groups[rows]], sums.worst_words[groups[rows]]
    kernels.sort_worst(words.reshape(-1, WORST_CELLS), worst.reshape(-1, WORST_CELLS, kernels.KEPT))
    worst, words = worst[:, :, ::-1], words[:, :, ::-1]
    is_cell = worst[..., kernels.GAP] >= 0
    marginal_of_line = chosen.repeat(is_cell.sum(axis=2).ravel())
    group_of_line = np.arange(len(groups)).repeat(is_cell.sum(axis=(1, 2)))
    # The groups have many cells in common, and each is spelt once.
    cell_of_line, cells = factorize(frame_of([pl.Series("word", words[is_cell]), pl.Series("of", marginal_of_line)]))
    labels = _labels_of_cells(cells["word"].to_numpy(), cells["of"].to_numpy(), listed, batch)
    shares = worst[..., kernels.TRUTH :] / batch.measurer.divisors[groups, None, None]
    columns = [
        _names_of(listed, marginal_of_line, batch),
        labels.alias("cell").gather(indices(cell_of_line)),
        pl.Series("truth_share", shares[..., 0][is_cell]),
        pl.Series("release_share", shares[..., 1][is_cell]),
    ]
    return TableLines(frame_of(columns), group_of_line)


def _worst_marginals(batch: MeasuredMarginals, groups: Ints, listed: Sequence[Marginal]) -> Ints:
    """Return the positions [group, rank] of each way's marginals with most excess. Equal ones keep their order."""
    distances = (batch.tvd(listed) - np.nan_to_num(batch.expected_tvd(listed)))[groups]
    ways = np.array([len(marginal) for marginal in listed])
    by_way = []
    for way in range(1, MOST_WAYS + 1):
        of_way = np.flatnonzero(ways == way)
        worst_first = (-distances[:, of_way]).argsort(axis=1, kind="stable")
        by_way.append(of_way[worst_first[:, :WORST_OF_EACH_WAY]])
    return np.hstack(by_way)


def _labels_of_cells(words: Ints, chosen: Ints, marginals: Sequence[Marginal], batch: MeasuredMarginals) -> pl.Series:
    """Spell some cells, each from its word of ranks and the position of its marginal."""
    # One more column, whose only label is null, fills up the marginals that have fewer than MOST_WAYS.
    filler = len(batch.columns)
    sizes = [*(column.size for column in batch.columns), 1]
    starts = np.array([0, *accumulate(sizes)])
    labels = pl.concat([*(column.labels.alias("") for column in batch.columns), pl.Series("", [None], pl.String)])
    level_of_rank = np.concatenate([*(column.levels_by_label for column in batch.columns), [0]])
    columns = np.array([marginal + (filler,) * (MOST_WAYS - len(marginal)) for marginal in marginals])[chosen]
    parts = []
    for column in columns.T[::-1]:
        words, ranks = np.divmod(words, np.array(sizes)[column])
        parts.append(pl.lit(labels.gather(starts[column] + level_of_rank[starts[column] + ranks])))
    return pl.select(pl.concat_str(parts[::-1], separator=",", ignore_nulls=True)).to_series()


def impossible(batch: MeasuredMarginals, groups: Ints) -> TableLines:
    """Make a line for each impossible cell of each pair, in each of some groups. The most common come first."""
    measurer = batch.measurer
    position_of_group = np.full(len(measurer.totals), -1)
    position_of_group[groups] = np.arange(len(groups))
    pairs = sorted(batch.state.impossible)
    if not pairs:
        schema = {"columns": pl.String, "cell": pl.String, "release_share": pl.Float64, "expected_share": pl.Float64}
        return TableLines(pl.DataFrame(schema=schema), np.empty(0, np.int64))
    by_pair = []
    for position, pair in enumerate(pairs):
        cells = batch.state.impossible[pair]
        group, first, second = measurer.levels_of(pair, cells.words)
        first_ranks, second_ranks = (batch.columns[column].rank_of_level for column in pair)
        words = first_ranks[first].astype(np.int64) * len(second_ranks) + second_ranks[second]
        true_totals, release_totals = measurer.totals[group].T
        expected = measurer.margins[pair[0]][group, first, 0] * measurer.margins[pair[1]][group, second, 0]
        shares = (cells.counts / release_totals, expected / true_totals**2)
        by_pair.append((position_of_group[group], np.full(len(words), position), words, *shares))
    fields = [np.concatenate(of_pairs) for of_pairs in zip(*by_pair, strict=True)]
    order = np.lexsort([fields[2], fields[1], -fields[3], fields[0]])
    group_of_line, pair_of_line, words, release_shares, expected_shares = (field[order] for field in fields)
    columns = [
        _names_of(pairs, pair_of_line, batch),
        _labels_of_cells(words, pair_of_line, pairs, batch).alias("cell"),
        pl.Series("release_share", release_shares),
        pl.Series("expected_share", expected_shares),
    ]
    return TableLines(frame_of(columns), group_of_line)


def by_map(batch: MeasuredMarginals, groups: Ints, key_names: Sequence[str], *, keys_as_text: bool) -> TableLines:
    """Make a line for each segment of the map that either side has, in each of some groups."""
    assert batch.measurer.map_column is not None
    column = batch.columns[batch.measurer.map_column]
    assert column.segments is not None
    is_present = batch.measurer.margins[batch.measurer.map_column][groups].sum(axis=2) > 0
    group_of_line, ranks = np.nonzero(is_present[:, column.levels_by_label])
    levels = column.levels_by_label[ranks]
    keys = take(as_stored(column.segments, as_text=keys_as_text), levels)
    scores = pl.Series(batch.segment_scores()[groups[group_of_line], levels], nan_to_null=True)
    return TableLines(pl.DataFrame(dict(zip(key_names, keys, strict=True)) | {"k_marginal": scores}), group_of_line)
