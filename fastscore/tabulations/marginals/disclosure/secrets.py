"""What someone who knows some columns of a person learns of another from the release. These are synthpop's measures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from fastscore.kernels.jit import Floats
from fastscore.runtime.workspace import Workspace
from fastscore.tables.source import TABLE_NAMES
from fastscore.tabulations.marginals.binning import BinnedColumn
from fastscore.tabulations.marginals.exchanging import measure_together
from fastscore.tabulations.marginals.figures import ratio
from fastscore.tabulations.marginals.held import HeldRecords
from fastscore.tabulations.marginals.lines import Lines
from fastscore.tabulations.marginals.unpacking import Unpacker

# Each table's count of a cell of the known values and the secret, and its count of those known values.
_T, _S, _H = (pl.col(table) for table in TABLE_NAMES)
_T_KNOWN, _S_KNOWN, _H_KNOWN = (pl.col(f"{table}_known") for table in TABLE_NAMES)
_IS_GIVEN_AWAY = (_S == _S_KNOWN) & (_S > 0)
_CHANCE_OF_GUESS = pl.when(_S > 0).then(_S / _S_KNOWN).otherwise(0)
_OF_TRUTH = {
    "unique_in_truth": _T.filter(_T_KNOWN == 1),
    "unique_in_both": _T.filter(_T_KNOWN == 1, _S_KNOWN == 1),
    "truth_disclosed": _T.filter(_T == _T_KNOWN),
    "disclosed": _T.filter(_IS_GIVEN_AWAY),
    "cap": _T * _CHANCE_OF_GUESS,
}
_OF_HOLDOUT = {"holdout_disclosed": _H.filter(_IS_GIVEN_AWAY), "holdout_cap": _H * _CHANCE_OF_GUESS}


@dataclass
class _Sums:
    by_name: dict[str, Floats]  # [group]

    def merge(self, other: Self) -> None:
        for name, sums in other.by_name.items():
            self.by_name[name] += sums


def measure_secret(
    known: Sequence[BinnedColumn], secret: BinnedColumn, records: HeldRecords, workspace: Workspace
) -> dict[str, Floats]:
    """Return each figure [group] of one secret. Those of a holdout are NaN without one."""
    terms = _OF_TRUTH | _OF_HOLDOUT | {"truth": _T, "holdout": _H}
    sums = _sum_over_cells([*known, secret], len(known), terms, records, workspace)
    squares = _sum_over_cells([secret], 1, {"squares": _T * _T}, records.of_sides(0), workspace)["squares"]
    figures = {name: ratio(sums[name], sums["truth"]) for name in _OF_TRUTH}
    figures["baseline_cap"] = ratio(squares, sums["truth"] ** 2)
    figures |= {name: ratio(sums[name], sums["holdout"]) for name in _OF_HOLDOUT}
    return figures


def _sum_over_cells(
    columns: Sequence[BinnedColumn],
    known: int,
    terms: Mapping[str, pl.Expr],
    records: HeldRecords,
    workspace: Workspace,
) -> dict[str, Floats]:
    """Add up some terms over each group's cells of some columns, of which the first so many are known."""
    groups = records.groups
    cell_keys = ["group", *map(str, range(len(columns)))]
    known_keys = cell_keys[: known + 1]

    def start() -> _Sums:
        return _Sums({name: np.zeros(groups) for name in terms})

    def measure(lines: pl.DataFrame) -> _Sums:
        counts = {table: pl.col("weight").filter(side=side).sum() for side, table in enumerate(TABLE_NAMES)}
        cells = lines.lazy().group_by(cell_keys).agg(**counts)
        cells = cells.with_columns(pl.col(TABLE_NAMES).sum().over(known_keys).name.suffix("_known"))
        by_group = cells.group_by("group").agg(**{name: term.sum() for name, term in terms.items()}).collect()
        sums = start()
        for name in terms:
            sums.by_name[name][by_group["group"].to_numpy()] = by_group[name].to_numpy()
        return sums

    frames_of = partial(_cells_in, Unpacker(columns, records))
    return measure_together(records, workspace, known_keys, frames_of, start, measure).by_name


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
