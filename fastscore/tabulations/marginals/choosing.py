"""Which columns are compared, and how each is best held. The first lines decide only the second."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.kernels.jit import Words
from fastscore.runtime.factorizing import row_hashes
from fastscore.tables.arranging.layout import is_index, quotable_names
from fastscore.tables.arranging.row_numbers import reset_indexes
from fastscore.tables.arranging.variables import unknown_column
from fastscore.tables.columns.amounts import SCALES, Scale
from fastscore.tables.columns.faults import BadValueError
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tables.columns.text import is_opaque, is_textual, plain_text
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import SEARCH_BYTES, Source, find_column, values_of
from fastscore.tables.source import Request as PieceRequest
from fastscore.tabulations.marginals.design import MarginalsDesign
from fastscore.tabulations.marginals.held import Variable
from fastscore.tabulations.marginals.values import MOST_BINS
from fastscore.tabulations.reading import ReadingRequest, count_of

MANY_VALUES = 300  # In the first lines. With fewer, codes take less memory and time than amounts do.
SURELY_UNIQUE = 0.97  # An estimate this high is well above what makes an identifier.
SKETCHED_HASHES = 4096


def _comparable(source: Source, request: ReadingRequest) -> list[str]:
    skipped = [*request.columns.by, *request.columns.ignore]
    no_variables = [count_of(source, request), *reset_indexes(source)]
    return [
        name
        for name, dtype in source.sample.schema.items()
        if not (find_column(name, skipped) or name in no_variables or is_index(name, source))
        and not (is_opaque(dtype) or dtype == pl.Binary)
    ]


def _spelt(names: Sequence[str], role: str, inputs: Inputs) -> list[str]:
    """The columns that a flag names, as the truth spells them."""
    for name in names:
        for source in inputs.sources:
            if not inputs.derivations.resolve(name, source):
                raise unknown_column(name, role, source, inputs.derivations.added_columns)
    return [find_column(name, inputs.sources[0].sample.columns) or name for name in names]


def choose_variables(
    inputs: Inputs, design: MarginalsDesign, request: ReadingRequest
) -> tuple[list[Variable], list[Notice]]:
    """The variables in the truth's order, and a warning if columns were left out for being on one side."""
    map_keys = tuple(_spelt(design.map_keys, "--map", inputs))
    named = _spelt(design.columns, "--columns", inputs)
    kinds = dict.fromkeys([*_spelt(design.categorical, "--categorical", inputs), *map_keys], "categorical")
    for name in _spelt(design.numeric, "--numeric", inputs):
        if kinds.setdefault(name, "numeric") != "numeric":
            raise InputError(f"--numeric names {quoted(name)}, which --categorical or --map names too.")
    ours, theirs = (_comparable(source, request) for source in inputs.sources)
    shared = [name for name in ours if find_column(name, theirs) is not None]
    alone = [name for name in quotable_names(ours) if not find_column(name, theirs)]
    alone += [name for name in quotable_names(theirs) if not find_column(name, ours)]
    if not (named or shared or map_keys):
        raise InputError(
            f"The truth and the release have no column in common. They have {first_few(alone) or 'no header'}."
        )
    wanted = list(dict.fromkeys([*(named or shared), *map_keys]))
    wanted = sorted(wanted, key=[*inputs.sources[0].sample.columns, *wanted].index)
    variables = [
        Variable(parts, parts == map_keys, kinds.get(parts[0]), inputs.derivations.cut_of(",".join(parts)))
        for parts in dict.fromkeys(map_keys if name in map_keys else (name,) for name in wanted)
    ]
    if named or not alone:
        return variables, []
    return variables, [
        Notice("one-sided-columns", f"Columns that only one table has were skipped: {first_few(alone)}.")
    ]


def likely_scale(derived: Derived, sample: pl.DataFrame) -> Scale | None:
    """The scale on which the truth's first lines have many amounts and few marks, if there is one."""
    with suppress(BadValueError):  # The reading proper will say where.
        for scale in SCALES:
            numbers, marks = derived.column.amounts(values_of(sample, derived.needs[0]), scale)
            _, repeats = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
            keep_coming = len(repeats) > MOST_BINS and 2 * np.count_nonzero(repeats == 1) > len(repeats)
            if len(repeats) and (marks is None or marks.drop_nulls().n_unique() <= MOST_MARKS):
                return scale if keep_coming or len(repeats) > MANY_VALUES else None
    return None


def _least_hashes(source: Source, name: str) -> tuple[Words, int]:
    """The least hashes of a column's values, and how many lines have a value."""
    least, lines = np.empty(0, np.uint64), 0
    for piece in source.pieces(PieceRequest([name], SEARCH_BYTES)):
        hashes = row_hashes(plain_text(values_of(piece.read(), name).cast(pl.String)).drop_nulls().to_frame())
        low = hashes[hashes < least[-1]] if len(least) == SKETCHED_HASHES else hashes
        least, lines = np.union1d(least, low)[:SKETCHED_HASHES], lines + len(hashes)
    return least, lines


def is_surely_an_identifier(derived: Derived, truth: Source) -> bool:
    """Whether a column of text is so plainly unique that its values need not be held to find out."""
    (name,) = derived.needs
    first = values_of(truth.sample, name).drop_nulls()
    if not is_textual(first.dtype) or len(first) <= MOST_BINS or first.n_unique() < SURELY_UNIQUE * len(first):
        return False
    with suppress(BadValueError):
        marks = (derived.column.amounts(first, scale).marks for scale in SCALES)
        if all(found is not None and found.drop_nulls().n_unique() == first.n_unique() for found in marks):
            parts = truth.in_parts(partial(_least_hashes, truth, name), [name])
            least = np.unique(np.concatenate([hashes for hashes, _ in parts]))[:SKETCHED_HASHES]
            distinct = len(least) if len(least) < SKETCHED_HASHES else SKETCHED_HASHES * 2.0**64 / float(least[-1])
            return distinct >= SURELY_UNIQUE * sum(lines for _, lines in parts)
    return False
