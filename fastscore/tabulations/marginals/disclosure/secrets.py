"""What someone who knows some columns of a person learns of another from the release. These are synthpop's measures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from fastscore.engine.cells.groups import sum_by_group
from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tables.source import TABLE_NAMES, TRUTH
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.exchanging import exchange_by, measure_partitions, send
from fastscore.tabulations.marginals.figures import ratio
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import Lines
from fastscore.tabulations.marginals.unpacking import Unpacker
from fastscore.tabulations.merging import add_by_key

# Each table's count of a cell of the known values and the secret or, once those are added up, of the known values.
_T, _S, _H = (pl.col(table) for table in TABLE_NAMES)
# What is added up over the cells of some known values. There may be too many of those for one task.
_OVER_CELLS = {
    **dict(zip(TABLE_NAMES, (_T, _S, _H), strict=True)),
    "true_secrets": _T > 0,
    "release_secrets": _S > 0,
    "truth_matched": _T.filter(_S > 0),
    "holdout_matched": _H.filter(_S > 0),
    "truth_by_release": _T * _S,
    "holdout_by_release": _H * _S,
    "truth_squared": _T * _T,
}
_IS_GIVEN_AWAY = pl.col("release_secrets") == 1
# What is then added up over the known values.
_OF_TRUTH = {
    "unique_in_truth": _T.filter(_T == 1),
    "unique_in_both": _T.filter(_T == 1, _S == 1),
    "truth_disclosed": _T.filter(pl.col("true_secrets") == 1),
    "disclosed": pl.col("truth_matched").filter(_IS_GIVEN_AWAY),
    "cap": (pl.col("truth_by_release") / _S).filter(_S > 0),
}
_OF_HOLDOUT = {
    "holdout_disclosed": pl.col("holdout_matched").filter(_IS_GIVEN_AWAY),
    "holdout_cap": (pl.col("holdout_by_release") / _S).filter(_S > 0),
}
_OVER_KNOWN = _OF_TRUTH | _OF_HOLDOUT | {"truth": _T, "holdout": _H, "truth_squared": pl.col("truth_squared")}


@dataclass
class _Sums:
    by_name: dict[str, Floats] = field(default_factory=dict)  # [group]

    def merge(self, other: Self) -> None:
        add_by_key(self.by_name, other.by_name)


def measure_secret(
    known: Sequence[BinnedColumn], secret: BinnedColumn, records: HeldRecords, workspace: Workspace
) -> dict[str, Floats]:
    """Return each figure [group] of one secret. Those of a holdout are NaN without one."""
    sums = _add_up(known, secret, records, workspace)
    knowing_nothing = _add_up([], secret, records.of_sides(TRUTH), workspace)
    figures = {name: ratio(sums[name], sums["truth"]) for name in _OF_TRUTH}
    figures["baseline_cap"] = ratio(knowing_nothing["truth_squared"], sums["truth"] ** 2)
    figures |= {name: ratio(sums[name], sums["holdout"]) for name in _OF_HOLDOUT}
    return figures


def _add_up(
    known: Sequence[BinnedColumn], secret: BinnedColumn, records: HeldRecords, workspace: Workspace
) -> dict[str, Floats]:
    """Return each group's sums. The lines are brought together by their cells, and those by their known values."""
    groups = records.groups
    cell_keys = ["group", *map(str, range(len(known) + 1))]
    known_keys = cell_keys[:-1]
    by_cell, by_known = exchange_by(cell_keys, workspace), exchange_by(known_keys, workspace)

    def pass_on_cells(lines: pl.DataFrame) -> _Sums:
        counts = {table: pl.col("weight").filter(side=side).sum() for side, table in enumerate(TABLE_NAMES)}
        cells = lines.lazy().group_by(cell_keys).agg(**counts)
        by_known.add(_summed(cells, known_keys, _OVER_CELLS))
        return _Sums()

    def measure_known(parts: pl.DataFrame) -> _Sums:
        by_group = _summed(parts.lazy().group_by(known_keys).sum(), ["group"], _OVER_KNOWN)
        group_of_line = by_group["group"].to_numpy()
        return _Sums({name: sum_by_group(group_of_line, by_group[name].to_numpy(), groups) for name in _OVER_KNOWN})

    send(records, partial(_cells_in, Unpacker([*known, secret], records)), by_cell)
    measure_partitions(by_cell, records.pool, _Sums, pass_on_cells)
    return measure_partitions(by_known, records.pool, _Sums, measure_known).by_name


def _summed(lines: pl.LazyFrame, keys: list[str], terms: Mapping[str, pl.Expr]) -> pl.DataFrame:
    return lines.group_by(keys).agg(**{name: term.cast(pl.Float64).sum() for name, term in terms.items()}).collect()


def _cells_in(unpack: Unpacker, side: int, share: Iterator[Lines]) -> Iterator[pl.DataFrame]:
    """Add up the weights of lines with the same values. Only a column that the user has cut is taken by its bins."""
    for unpacked in unpack.in_parts(share):
        keys: dict[str, np.ndarray] = {"group": unpacked.groups}
        for position, column in enumerate(unpack.columns):
            has_own_values = column.is_numeric and not column.is_cut_by_user
            values = unpack.values(unpacked, position).view(np.int64) if has_own_values else unpacked.levels[position]
            keys[str(position)] = values
        lines = pl.DataFrame(keys | {"weight": unpacked.weights})
        yield lines.group_by(list(keys)).sum().with_columns(side=pl.lit(side, pl.Int32))
