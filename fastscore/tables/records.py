"""Telling records from counts, where the flags may have taken one for the other."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.core.errors import MendableError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.layout import numeric_columns, quotable_names
from fastscore.tables.source import Source, fold, values_of
from fastscore.tables.table import Table

COUNT_NAME = re.compile(r"n|counts?|freq(uency)?|obs_?value|(noisy|dp|true|private)[_ ](n|count)")
_WEIGHT_NAME = re.compile(r"(.*[_ ])?(p?wgtp|[a-z]{0,6}(wt|wgt|weights?))|wt(int|mec).*")
ATTRIBUTE_NAME = re.compile(r"(.*[_ ])?(agep?|sex|gender|race|year|tract|block|county|state|zip|fips|code|id|serialno)")
MOST_LEVELS = 120  # Of a dimension of a table, such as age.
EXPECTED_REPEATS = 7  # Records that should have had this many repeats, and have none, are not records.
LINES_PER_KEY = 4


def _distinct(table: Table, names: list[str]) -> int:
    return factorize(pick(table.source.sample, names)).distinct.height


def _unused(table: Table) -> list[str]:
    sample = table.source.sample
    return [
        name for name in table.layout.unused if not sample[name].dtype.is_nested() and sample[name].dtype != pl.Object
    ]


def is_code(source: Source, name: str) -> bool:
    """Whether a numeric column has a name that says so, or only a few small values, as a survey's answers do."""
    values = values_of(source.sample, name).cast(pl.String).cast(pl.Float64, strict=False)
    has_few = source.sample.height > 20 and values.n_unique() < 5 and values.is_between(0, 9).all()
    return not COUNT_NAME.fullmatch(fold(name)) and bool(has_few or ATTRIBUTE_NAME.fullmatch(fold(name)))


def _unused_numbers(table: Table) -> list[str]:
    """Those that could be counts."""
    names = [name for name in quotable_names(_unused(table)) if name not in table.source.descriptive]
    shares = numeric_columns(table.source.sample, names)
    return [name for name, share in shares.items() if (share or 0) > 0.5 and not ATTRIBUTE_NAME.fullmatch(fold(name))]


def _name_the_count(table: Table, finding: str, names: list[str]) -> MendableError:
    counts = [name for name in names if not is_code(table.source, name)]
    return MendableError(
        f"In {table.source.label}, {finding}, beside the numbers in {first_few(names)}. Name the column of counts with "
        "--count or, if these really are records, leave it out with --ignore.",
        {"count": (max(counts, key=lambda name: _distinct(table, [name])),)} if counts else {"ignore": tuple(names)},
    )


def forgotten_count(table: Table) -> MendableError | None:
    """The error for records with one line for each key and category, if a column looks like their counts."""
    names = _unused_numbers(table)
    return _name_the_count(table, "each key and category has exactly one line", names) if names else None


def refuse_counting_a_table(table: Table) -> None:
    """Records repeat each other by chance. A table of counts has each combination of its dimensions once."""
    sample, keys, numbers = table.source.sample, [own for _, own in table.keys], _unused_numbers(table)
    if not numbers:
        return
    levels = {name: _distinct(table, [name]) for name in _unused(table)}
    if named := [name for name in numbers if COUNT_NAME.fullmatch(fold(name))]:
        raise _name_the_count(table, "lines would be counted as records", named)
    most = min(MOST_LEVELS, sample.height // 3)
    for name in sorted(numbers, key=lambda name: -levels[name])[:1]:
        dimensions = [*keys, *(other for other in levels if other != name and levels[other] <= most)]
        shares = (np.bincount(factorize(pick(sample, [own])).ids) / sample.height for own in dimensions)
        repeats = sample.height * (sample.height - 1) / 2 * np.prod([np.square(own).sum() for own in shares])
        is_attribute = any(_distinct(table, [own, name]) == _distinct(table, [own]) for own in dimensions)
        if repeats >= EXPECTED_REPEATS and not is_attribute and _distinct(table, dimensions) == sample.height:
            raise _name_the_count(table, f"no two lines have the same {first_few(dimensions)}", [name])


def unused_weights(table: Table) -> Iterator[Notice]:
    """Of records. Beside a height, a weight is in kilograms."""
    is_bodily = any("height" in fold(name) for name in table.source.sample.columns)
    for name in _unused_numbers(table):
        if _WEIGHT_NAME.fullmatch(fold(name)) and not (is_bodily and "weight" in fold(name)):
            text = (
                f"In {table.source.label}, each line counts as 1, and {quoted(name)}, which looks like a survey "
                "weight, "
                f"was not used. Weigh by it with --count {quoted(name)} --sum-duplicates, or leave it out with "
                "--ignore."
            )
            yield Notice("unused-weight", text, {"ignore": (name,)})
            return


def summed_records(table: Table) -> Iterator[Notice]:
    """Of a table whose repeated keys are added up. Finer rows have a column that tells them apart; records need not."""
    sample, counts = table.source.sample, table.layout.counts
    keys, others = [own for _, own in table.keys], [name for name in sample.columns if name not in {*counts}]
    if _distinct(table, keys) == sample.height:
        return
    coded = [name for name in quotable_names(counts) if ATTRIBUTE_NAME.fullmatch(fold(name))]
    plain = [name for name in others if not sample[name].dtype.is_nested() and sample[name].dtype != pl.Object]
    if coded or (table.is_wide and _distinct(table, plain) * LINES_PER_KEY <= sample.height):
        text = (
            f"In {table.source.label}, --sum-duplicates is adding up "
            f"{first_few(coded or quotable_names(counts), 4) or 'columns'}, "
            "but its lines look like records, and those like their codes. To count records, name what to count by "
            "with --category."
        )
        yield Notice("summed-records", text)
