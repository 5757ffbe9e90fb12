"""Which columns are compared, and how each is best held. The first lines decide only the second."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.kernels.jit import Words
from fastscore.runtime.factorizing import row_hashes
from fastscore.runtime.partial import merge_into
from fastscore.tables.arranging.layout import is_index, quotable_names
from fastscore.tables.arranging.row_numbers import reset_indexes
from fastscore.tables.arranging.variables import unknown_column
from fastscore.tables.columns.amounts import SCALES, Scale
from fastscore.tables.columns.faults import BadValueError
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tables.columns.text import is_opaque, is_textual, plain_text
from fastscore.tables.deriving.derived import Derived
from fastscore.tables.inputs import Inputs
from fastscore.tables.source import (
    HOLDOUT,
    RELEASE,
    SEARCH_BYTES,
    TRUTH,
    Gap,
    PieceRequest,
    Source,
    find_column,
    lacks_column,
    sentence,
    values_of,
)
from fastscore.tabulations.marginals.catalogue import HIDDEN_COPIES
from fastscore.tabulations.marginals.design import MarginalsDesign
from fastscore.tabulations.marginals.held import StatedKind, Variable
from fastscore.tabulations.marginals.request import MarginalsRequest
from fastscore.tabulations.marginals.spreads import MOST_BINS
from fastscore.tabulations.opening import ReadingRequest, count_column_of

MANY_VALUES = 300  # In the first lines. With fewer, codes take less memory and time than amounts do.
SURELY_UNIQUE = 0.97  # An estimate this high is well above what makes an identifier.
SKETCHED_HASHES = 4096
MOST_CANDIDATES_NAMED = 8


class Roles(NamedTuple):
    """The columns that the flags about disclosure and people name, as the truth spells them."""

    known: list[str]
    secrets: list[str]
    user: str | None
    order: str | None

    @property
    def read_for_values(self) -> list[str]:
        """Those whose values matter. Of a person, it only matters which records have the same."""
        return list(dict.fromkeys([*self.known, *self.secrets, *([self.order] if self.order else [])]))


def choose_roles(inputs: Inputs, request: MarginalsRequest) -> Roles:
    """Find the columns that have a role, and refuse one that has two which clash."""
    design = request.disclosure
    users = _as_in_truth([] if design.user is None else [design.user], "--user", inputs)
    orders = _as_in_truth([] if design.order is None else [design.order], "--order", inputs)
    known, secrets = _as_in_truth(design.known, "--known", inputs), _as_in_truth(design.secret, "--secret", inputs)
    replace(design, known=tuple(known), secret=tuple(secrets))  # This checks them again, now that they are spelt alike.
    roles = Roles(known, list(dict.fromkeys(secrets)), next(iter(users), None), next(iter(orders), None))
    others = [*roles.read_for_values, *request.design.map_keys, *request.reading.columns.by, *request.reading.counts]
    if roles.user and find_column(roles.user, others):
        raise InputError(f"--user names {quoted(roles.user)}, which another flag names too. It is never scored.")
    return roles


def choose_variables(inputs: Inputs, request: MarginalsRequest, roles: Roles) -> tuple[list[Variable], list[Notice]]:
    """Return the variables in the truth's order, and a warning if columns were left out for being on one side.

    After those that are scored come the others that have a role.
    """
    design = request.design
    map_keys = tuple(_as_in_truth(design.map_keys, "--map", inputs))
    named = _as_in_truth(design.columns, "--columns", inputs)
    stated_kinds = _stated_kinds(design, map_keys, inputs)

    in_truth, in_release, *in_holdouts = (_comparable(source, request.reading) for source in inputs.sources)
    shared = [name for name in in_truth if find_column(name, in_release) is not None]
    release = inputs.sources[RELEASE]
    gaps = [gap for gap in release.gaps if find_column(gap.column, in_truth)]
    if gaps and not (named or shared or map_keys):
        raise lacks_column(gaps[0])
    in_some = [gap.column for gap in release.gaps if not find_column(gap.column, inputs.columns.ignore)]
    in_any_release = [name for name in dict.fromkeys([*in_release, *in_some]) if name not in release.candidates]
    one_sided = [name for name in quotable_names(in_truth) if not find_column(name, list({*in_release, *in_some}))]
    one_sided += [name for name in quotable_names(in_any_release) if not find_column(name, in_truth)]
    for in_holdout in in_holdouts:
        one_sided += [
            name for name in quotable_names(in_holdout) if not find_column(name, list({*in_truth, *one_sided}))
        ]
    if not (named or shared or map_keys):
        raise InputError(
            f"The truth and the release have no column in common. They have {first_few(one_sided) or 'no header'}."
        )

    wanted = [name for name in (*(named or shared), *map_keys) if name != roles.user]
    if not wanted:
        raise InputError("The tables share only the column that --user names, so there is nothing to compare.")
    if in_holdouts:
        _check_holdout(inputs, wanted, request.reading)
    order = [*inputs.sources[0].sample.columns, *wanted]  # Derived columns come after the stored ones.
    all_parts = [map_keys if name in map_keys else (name,) for name in sorted(wanted, key=order.index)]
    variables = [
        Variable(
            parts,
            is_map=parts == map_keys,
            stated_kind=stated_kinds.get(parts[0]),
            cut=inputs.derivations.cut_of(",".join(parts)),
        )
        for parts in dict.fromkeys(all_parts)
    ]
    scored_alone = [variable.name for variable in variables if len(variable.parts) == 1]
    unscored = [name for name in roles.read_for_values if name not in scored_alone]
    variables += [Variable((name,), is_scored=False, stated_kind=stated_kinds.get(name)) for name in unscored]
    if roles.user:
        variables.append(Variable((roles.user,), is_scored=False, is_person=True, stated_kind="categorical"))
    warnings = []
    if one_sided and not named:
        text = f"Columns that only one table has were skipped: {first_few(one_sided)}."
        warnings.append(Notice("one-sided-columns", text))
    if gaps and not named:
        warnings.append(_unshared_columns(gaps))
    return variables, warnings


def _unshared_columns(gaps: Sequence[Gap]) -> Notice:
    """Say which of the truth's columns no candidate was measured on, and who lacks them."""
    lacked: dict[str, list[str]] = {}  # By candidate.
    for gap in gaps:
        lacked.setdefault(gap.candidate, []).append(gap.column)
    clauses = [f"{quoted(name)} lacks {first_few(list(dict.fromkeys(columns)))}" for name, columns in lacked.items()]
    if len(clauses) > MOST_CANDIDATES_NAMED:
        clauses[MOST_CANDIDATES_NAMED:] = [f"and {len(clauses) - MOST_CANDIDATES_NAMED:,} more lack some"]
    text = f"Every candidate was measured only on the columns that they all have: {'; '.join(clauses)}."
    return Notice("unshared-columns", f"{text} {HIDDEN_COPIES}")


def _check_holdout(inputs: Inputs, compared: Sequence[str], request: ReadingRequest) -> None:
    """Refuse a holdout that lacks a column of the truth's that is in use, or that is split where the truth is not."""
    truth, holdout = inputs.sources[TRUTH], inputs.sources[HOLDOUT]
    true_groups = [name for name in request.columns.by if find_column(name, truth.sample.columns)]
    lacking = [name for name in (*compared, *true_groups) if not inputs.derivations.resolve(name, holdout)]
    if lacking:
        raise InputError(
            f"{sentence(holdout.label)} lacks {first_few(lacking)}. It must have the truth's columns: mend it, or "
            "leave those out with --ignore."
        )
    for name in request.columns.by:
        if name not in true_groups and find_column(name, holdout.sample.columns):
            raise InputError(f"{sentence(holdout.label)} has {quoted(name)} (--by), and the truth does not. Remove it.")


def _as_in_truth(names: Sequence[str], flag: str, inputs: Inputs) -> list[str]:
    """Return the columns that a flag names, as the truth spells them. Every table must be able to give each."""
    for name in names:
        for source in inputs.sources:
            if not inputs.derivations.resolve(name, source):
                raise unknown_column(name, flag, source, inputs.derivations.added_columns)
    return [find_column(name, inputs.sources[0].sample.columns) or name for name in names]


def _stated_kinds(design: MarginalsDesign, map_keys: Sequence[str], inputs: Inputs) -> dict[str, StatedKind]:
    """Return the kind of each column for which the flags state one."""
    categorical = [*_as_in_truth(design.categorical, "--categorical", inputs), *map_keys]
    kinds: dict[str, StatedKind] = dict.fromkeys(categorical, "categorical")
    for name in _as_in_truth(design.numeric, "--numeric", inputs):
        if name in categorical:
            raise InputError(f"--numeric names {quoted(name)}, which --categorical or --map names too.")
        kinds[name] = "numeric"
    return kinds


def _comparable(source: Source, request: ReadingRequest) -> list[str]:
    """List the columns of a side that could be variables."""
    skipped_by_flags = [*request.columns.by, *request.columns.ignore]
    count_and_indexes = [count_column_of(source, request), *reset_indexes(source)]
    names = []
    for name, dtype in source.sample.schema.items():
        if find_column(name, skipped_by_flags) or name in count_and_indexes or is_index(name, source):
            continue
        if not is_opaque(dtype) and dtype != pl.Binary:
            names.append(name)
    return names


def likely_scale(derived: Derived, sample: pl.DataFrame) -> Scale | None:
    """Return the scale on which the truth's first lines have many amounts and few marks, if there is one."""
    values = values_of(sample, derived.needs[0])
    if values.dtype == pl.String and values.n_unique() <= MOST_BINS:  # Too few on any scale, so none need be tried.
        return None
    with suppress(BadValueError):  # The reading proper will say where.
        for scale in SCALES:
            numbers, marks = derived.column.amounts(values, scale)
            _, repeats = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
            distinct = len(repeats)
            has_few_marks = marks is None or marks.drop_nulls().n_unique() <= MOST_MARKS
            if distinct and has_few_marks:
                new_ones_keep_coming = distinct > MOST_BINS and 2 * np.count_nonzero(repeats == 1) > distinct
                return scale if new_ones_keep_coming or distinct > MANY_VALUES else None
    return None


@dataclass
class _DistinctSketch:
    """The least hashes of some of a column's values, which tell about how many different values it has."""

    least_hashes: Words = field(default_factory=lambda: np.empty(0, np.uint64))
    lines: int = 0  # That have a value.

    def add(self, hashes: Words, lines: int) -> None:
        """Take in the hashes of more lines."""
        if len(self.least_hashes) == SKETCHED_HASHES:
            hashes = hashes[hashes < self.least_hashes[-1]]
        self.least_hashes = np.union1d(self.least_hashes, hashes)[:SKETCHED_HASHES]
        self.lines += lines

    def merge(self, other: Self) -> None:
        self.add(other.least_hashes, other.lines)

    def distinct(self) -> float:
        """Estimate how many different values there are."""
        if len(self.least_hashes) < SKETCHED_HASHES:
            return len(self.least_hashes)
        return SKETCHED_HASHES * 2.0**64 / float(self.least_hashes[-1])


def _sketch(source: Source, name: str) -> _DistinctSketch:
    sketch = _DistinctSketch()
    for piece in source.pieces(PieceRequest([name], SEARCH_BYTES)):
        text = plain_text(values_of(piece.read(), name).cast(pl.String)).drop_nulls()
        sketch.add(row_hashes(text.to_frame()), len(text))
    return sketch


def is_surely_an_identifier(derived: Derived, truth: Source) -> bool:
    """Tell whether a column of text is so plainly unique that its values need not be held to find out."""
    (name,) = derived.needs
    first_values = values_of(truth.sample, name).drop_nulls()
    if not is_textual(first_values.dtype) or len(first_values) <= MOST_BINS:
        return False
    if first_values.n_unique() < SURELY_UNIQUE * len(first_values):
        return False
    with suppress(BadValueError):
        if all(_are_all_marks(first_values, derived, scale) for scale in SCALES):
            sketch = merge_into(_DistinctSketch(), truth.in_parts(partial(_sketch, truth, name), [name]))
            return sketch.distinct() >= SURELY_UNIQUE * sketch.lines
    return False


def _are_all_marks(values: pl.Series, derived: Derived, scale: Scale) -> bool:
    """Tell whether none of some values is an amount or a blank on a scale, and no two become one."""
    marks = derived.column.amounts(values, scale).marks
    return marks is not None and marks.drop_nulls().n_unique() == values.n_unique()
