"""What the truth makes of each variable, over all its lines: an identifier, a categorical column, or one with bins."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fastscore.core.errors import InputError, quoted
from fastscore.kernels.jit import Floats
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.workspace import Workspace
from fastscore.tables.columns import amounts
from fastscore.tables.columns.amounts import BLANKS_BESIDE_AMOUNTS, SCALES, Scale
from fastscore.tables.columns.cuts import Cut, range_of
from fastscore.tables.columns.profiles import MOST_MARKS
from fastscore.tabulations.marginals.binning import Binned
from fastscore.tabulations.marginals.held import FIRST_MARK, Group, NeedsCodes, Variable, comparable_bits, weights_of
from fastscore.tabulations.marginals.values import MOST_BINS, Distribution, Part, Shape, bin_labels

NEARLY_UNIQUE = 0.9  # The share of its lines with a value of their own that makes text an identifier.
EXPECTED_REPEATS = 7  # Whole numbers that should have had this many repeats, and have none, were handed out.
_IDENTIFYING_NAME = re.compile(r"(?:^|[\W_])(?i:id|no)\.?$|[a-z](?:Id|ID|No)$")
_LIKE_A_NUMBER = r"^[-+(]?[$€£¥]? ?-?[0-9][0-9.,' ]* ?[%$€£)]?$"
_FIRST_LOOK = 64  # Most text shows in this many values that it is nothing else.


def _memory_of_a_task(group: Group, workspace: Workspace) -> int:
    return workspace.resources.memory // 3 // group.pool.threads


def settle_kinds(variables: Sequence[Variable], everyone: Group, workspace: Workspace) -> list[Binned | None]:
    """Each variable with its levels, which are the same for every group. None stands for an identifier."""
    memory = _memory_of_a_task(everyone, workspace)
    tasks = (partial(_settle, place, variable, everyone, memory) for place, variable in enumerate(variables))
    return list(everyone.pool.stream(tasks))


def in_group(columns: Sequence[Binned], group: Group, workspace: Workspace) -> list[Binned]:
    """The same columns, with the distances of one group."""

    def with_distance(column: Binned) -> Binned:
        if not column.is_numeric:
            return column
        return replace(column, ks=_distribution(column.place, column.numbers, group, memory).ks_distance())

    memory = _memory_of_a_task(group, workspace)
    return list(group.pool.stream(partial(with_distance, column) for column in columns))


def _settle(place: int, variable: Variable, everyone: Group, memory: int) -> Binned | None:
    book = variable.book
    texts = book.labels.to_series() if len(book) else pl.Series(dtype=pl.String)
    in_truth = texts.filter(book.sides & 1 == 1).drop_nulls()
    settle = _settle_amounts if variable.scale else _settle_codes
    return settle(place, variable, texts, in_truth, everyone, memory)


def _settle_amounts(
    place: int, variable: Variable, marks: pl.Series, true_marks: pl.Series, everyone: Group, memory: int
) -> Binned | None:
    assert variable.scale
    distribution = _distribution(place, None, everyone, memory)
    shape = distribution.shape()
    if _are_handed_out(variable, variable.scale, shape):
        return None
    if variable.cut:
        _check_cut_applies(variable, shape, true_marks)
    elif shape.distinct <= MOST_BINS or len(true_marks) > MOST_MARKS:
        raise NeedsCodes(place)
    binned = _with_bins(place, variable, variable.cut or shape.cut(), variable.scale, None, marks)
    if not shape.distinct:  # The truth has the labels of the cut's bands, and no numbers.
        return replace(binned, scale=None)
    return replace(binned, ks=distribution.ks_distance(), extremes=shape.extremes)


def _settle_codes(
    place: int, variable: Variable, values: pl.Series, in_truth: pl.Series, everyone: Group, memory: int
) -> Binned | None:
    scale = None if variable.stated_kind == "categorical" else _scale_of(in_truth, variable)
    has_few = len(in_truth) <= MOST_BINS
    if scale is None:
        if variable.may_identify and not has_few and _is_nearly_unique(place, values, len(in_truth), everyone):
            return None
        return _categorical(place, variable, in_truth)
    if has_few and variable.stated_kind is None and not _IDENTIFYING_NAME.search(variable.name):
        return _categorical(place, variable, in_truth, scale)
    numbers, marks = _amounts_of_codes(values, scale)
    distribution = _distribution(place, numbers, everyone, memory)
    shape = distribution.shape()
    if _are_handed_out(variable, scale, shape):
        return None
    if not shape.distinct or (shape.distinct <= MOST_BINS and variable.stated_kind is None):
        return _categorical(place, variable, in_truth, scale)
    binned = _with_bins(place, variable, shape.cut(), scale, numbers, marks)
    return replace(binned, ks=distribution.ks_distance(), extremes=shape.extremes)


def _amounts_of_codes(values: pl.Series, scale: Scale) -> tuple[Floats, pl.Series]:
    """What would be held for each code if its variable were held as amounts, and the text of those that are marks."""
    numbers, marks = amounts.read(values, scale)
    if marks is None:
        return comparable_bits(numbers), values.clear(len(values))
    held, is_mark = comparable_bits(numbers), marks.is_not_null().to_numpy()
    held.view(np.int64)[is_mark] = FIRST_MARK + np.flatnonzero(is_mark)
    return held, marks


def _count_marks(values: pl.Series, scale: Scale) -> tuple[int, int]:
    """How many of some different values are marks on a scale, and how many are amounts."""
    numbers, marks = amounts.read(values, scale)
    return 0 if marks is None else len(marks.drop_nulls()), int(np.count_nonzero(~np.isnan(numbers)))


def _scale_of(in_truth: pl.Series, variable: Variable) -> Scale | None:
    """The scale on which the truth's values are amounts, but for a few marks."""
    if variable.stated_kind == "numeric":
        found, scale = max((_count_marks(in_truth, scale)[1], scale) for scale in SCALES)
        if not found:
            raise InputError(f"--numeric names {quoted(variable.name)}, but the truth has no number or date in it.")
        return scale
    fitting = []
    for scale in SCALES:
        if len(in_truth) <= _FIRST_LOOK or _count_marks(in_truth.head(_FIRST_LOOK), scale)[0] <= MOST_MARKS:
            marks, found = _count_marks(in_truth, scale)
            if found and not marks:
                return scale
            if found and marks <= MOST_MARKS:
                fitting.append((found, scale))
    return max(fitting)[1] if fitting else None


def _with_blanks(values: pl.Series, in_truth: pl.Series, variable: Variable, scale: Scale | None) -> pl.Series:
    """A categorical column's values, with a blank for `NA` beside numbers, and one spelling of each time of day."""
    if variable.stated_kind == "categorical":
        scale = _scale_of(in_truth, variable)
    if scale is None:
        return values
    if scale == "times":
        seconds = pl.DataFrame({"value": values, "seconds": amounts.read(values, scale).numbers})
        shortest = pl.col("value").min().over("seconds")
        values = seconds.select(pl.when(pl.col("seconds").is_not_nan()).then(shortest).otherwise("value")).to_series()
    return values.set(values.str.to_lowercase().is_in(BLANKS_BESIDE_AMOUNTS).fill_null(False), None)


def _categorical(place: int, variable: Variable, in_truth: pl.Series, scale: Scale | None = None) -> Binned:
    book = variable.book
    is_true = book.sides & 1 == 1
    parts = {
        part.name: _with_blanks(part, part.filter(is_true).drop_nulls().unique(), variable, scale)
        for part in book.labels
    }
    ids, levels = factorize(pl.DataFrame(parts))
    like_numbers = 0 if variable.stated_kind or scale else in_truth.str.contains(_LIKE_A_NUMBER).sum()
    return Binned(
        variable.name,
        place,
        levels.select(pl.concat_str(pl.all().fill_null(""), separator=",")).to_series(),
        of_code=ids if levels.height < len(ids) else None,
        segments=levels if variable.is_map else None,
        has_many_numbers=like_numbers > max(MOST_BINS, len(in_truth) / 2),
    )


def _with_bins(
    place: int, variable: Variable, cut: Cut, scale: Scale, numbers: Floats | None, marks: pl.Series
) -> Binned:
    """`marks` has the text of each code that is a mark, and `numbers` the amount of each if it is held as codes."""
    labels = [*(cut.levels if variable.cut else bin_labels(cut, scale)), ""]
    of_code = cut.bands_of(numbers) if numbers is not None else np.zeros(len(marks), np.int32)
    for code, mark in sorted(enumerate(marks), key=lambda pair: pair[1] or ""):
        if mark is not None:
            ends = range_of(mark) if variable.cut else None
            of_code[code] = cut.bands_of(np.array(ends))[0] if ends else len(labels)
            labels += [] if ends else [mark]
    segments = pl.DataFrame({"0": [label or None for label in labels]}) if variable.is_map else None
    return Binned(
        variable.name, place, pl.Series(labels), of_code if len(of_code) else None, segments, cut, scale, numbers
    )


def _check_cut_applies(variable: Variable, shape: Shape, true_marks: pl.Series) -> None:
    words = [mark for mark in true_marks if range_of(mark) is None]
    if len(words) > MOST_MARKS or (words and not shape.distinct and len(words) == len(true_marks)):
        raise InputError(
            f"In the truth, column {quoted(variable.name)} holds values such as {quoted(min(words))}, which is not a "
            "number, so --cut cannot place them."
        )


def _count_codes(place: int, codes: int, group: Group) -> Floats:
    """The weight of each code on each side, and then the truth's lines of it."""

    def stage() -> Floats:
        def add(side: int, frame: pl.DataFrame) -> None:
            held, weights = frame.to_series(place).to_numpy(), weights_of(frame)
            found = np.bincount(held, weights, codes)
            counts[side] += found
            if side == 0:
                counts[2] += found if weights is None else np.bincount(held, minlength=codes)

        counts = np.zeros((3, codes))
        group.stream(add, in_parallel=False)  # Variables are settled side by side, so each has one thread.
        return counts

    return np.asarray(np.sum(group.parts(stage), axis=0))


def _distribution(place: int, numbers: Floats | None, group: Group, memory: int) -> Distribution:
    if numbers is None:

        def part_of(side: int, frame: pl.DataFrame) -> Part:
            return Part(side, frame.to_series(place).to_numpy(), weights_of(frame))

        return Distribution(lambda task: group.each(lambda *held: task(part_of(*held)), in_parallel=False), memory)
    truth, release, true_lines = _count_codes(place, len(numbers), group)
    parts = [Part(0, numbers, truth, true_lines), Part(1, numbers, release)]
    return Distribution(lambda task: list(map(task, parts)), memory)


def _is_nearly_unique(place: int, values: pl.Series, distinct: int, everyone: Group) -> bool:
    lines = _count_codes(place, len(values), everyone)[2]
    return bool(distinct >= NEARLY_UNIQUE * lines[values.is_not_null().to_numpy()].sum())


def _are_handed_out(variable: Variable, scale: Scale, shape: Shape) -> bool:
    """Whether the truth's numbers are whole and never repeat, and their name or density says that is no chance."""
    if not (variable.may_identify and scale == "numbers" and shape.is_whole) or shape.distinct < max(shape.lines, 2):
        return False
    if _IDENTIFYING_NAME.search(variable.name):
        return True
    # However numbers are spread within a range, they repeat at least as often as if they were spread evenly.
    least, lower, _, upper, greatest = shape.quantiles[:: MOST_BINS // 4]
    spreads = ((shape.lines, greatest - least), (shape.lines / 2, upper - lower))
    return any(lines * (lines - 1) / 2 / (width + 1) >= EXPECTED_REPEATS for lines, width in spreads)
