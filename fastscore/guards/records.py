"""Telling records from counts, where the flags may have taken one for the other."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import MendableError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence
from fastscore.guards.samples import comparable, distinct_lines
from fastscore.runtime.factorizing import factorize
from fastscore.runtime.frames import pick
from fastscore.tables.arranging.layout import numeric_columns, quotable_names
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.numbers import is_whole
from fastscore.tables.source import SEARCH_BYTES, Source, fold, values_of

_COUNT_NAME = re.compile(r"n|counts?|freq|obs_?value|(noisy|dp|true|private)[_ ](n|count)")
_POSSIBLE_COUNT_NAME = re.compile(r"frequency|len")  # Records have such columns too.
_WEIGHT_NAME = re.compile(
    r"(.*[_ ])?(p?wgtp|wgt|[a-z]{3,6}wg?t)|wt|wt(int|mec).*"
    r"|((sampl(e|ing)|survey|person|household|hh|final|design|case)[_ ]?)?weights?"
)
_CODE_NAME = re.compile(
    r"(.*[_ ])?(agep?|sex|gender|race|year|tract|block|county|state|zip|fips|code|id|no|serialno|geoid|puma)"
)
MOST_LEVELS = 120  # Of a dimension of a table, such as age.
EXPECTED_REPEATS = 7  # Records that should have had this many repeats, and have none, are not records.
LINES_PER_KEY = 4


def is_named_as_a_count(name: str) -> bool:
    """Whether a column is named as only counts are."""
    return _COUNT_NAME.fullmatch(fold(name)) is not None


def is_code(source: Source, name: str) -> bool:
    """Whether a numeric column has a name that says so, or only a few small values, as a survey's answers do."""
    values = values_of(source.sample, name).cast(pl.String).cast(pl.Float64, strict=False)
    has_few = source.sample.height > 20 and values.n_unique() < 5 and values.is_between(0, 9).all()
    return not is_named_as_a_count(name) and bool(has_few or _CODE_NAME.fullmatch(fold(name)))


def quantities_among(table: Table, names: Sequence[str]) -> list[str]:
    """Those of some columns that hold numbers, and are not named as codes are."""
    named = [name for name in quotable_names(comparable(table, names)) if name not in table.source.descriptive]
    shares = numeric_columns(table.source.sample, named)
    return [name for name, share in shares.items() if (share or 0) > 0.5 and not _CODE_NAME.fullmatch(fold(name))]


def _expected_repeats(table: Table, names: Sequence[str]) -> float:
    """How many pairs of the first lines would agree in some columns, if those were independent."""
    sample = table.source.sample
    shares = (np.bincount(factorize(pick(sample, [name])).ids) / sample.height for name in names)
    return float(sample.height * (sample.height - 1) / 2 * np.prod([np.square(each).sum() for each in shares]))


def _are_crossed(table: Table, names: Sequence[str]) -> bool:
    """Whether it takes each of some columns to tell the lines apart. In a panel, some only describe the others."""
    levels = {name: distinct_lines(table, [name]) for name in names}
    dimensions: list[str] = []
    for name in (name for name in names if levels[name] > 1):  # A code and its label are one dimension.
        if not any(levels[name] == levels[other] == distinct_lines(table, [name, other]) for other in dimensions):
            dimensions.append(name)
    without_one = ([other for other in dimensions if other != name] for name in dimensions)
    return all(distinct_lines(table, others) < table.source.sample.height for others in without_one)


def _looks_like_the_count(table: Table, name: str, quantities: Sequence[str]) -> bool:
    """A table of counts has each combination of its dimensions once, where records repeat each other by chance."""
    sample, layout = table.source.sample, table.layout
    others = comparable(table, [other for other in (*layout.keys, *layout.unused) if other != name])
    levels = {other: distinct_lines(table, [other]) for other in others}
    measures = [other for other in quantities if levels.get(other, 0) > min(MOST_LEVELS, sample.height // 3)]
    identifiers = [other for other in layout.unused if levels.get(other) == sample.height]
    dimensions = [other for other in others if other not in measures and other not in identifiers]
    if not dimensions or distinct_lines(table, dimensions) < sample.height:
        return False
    if _COUNT_NAME.fullmatch(fold(name)):
        return True
    if _expected_repeats(table, dimensions) < EXPECTED_REPEATS:
        return False
    if _POSSIBLE_COUNT_NAME.fullmatch(fold(name)):
        return True
    could_be_counts = table.side == 1 or is_whole(values_of(sample, name))
    return name in layout.unused and could_be_counts and not measures and _are_crossed(table, dimensions)


def likely_count(table: Table) -> str | None:
    """The column that holds the counts of a table whose lines are being counted as records, if one plainly does."""
    if table.layout.kind != "records":
        return None
    quantities = quantities_among(table, [*table.layout.unused, *table.layout.category])
    named = [
        name for name in quantities if _COUNT_NAME.fullmatch(fold(name)) or _POSSIBLE_COUNT_NAME.fullmatch(fold(name))
    ]
    unused = [name for name in quantities if name in table.layout.unused]
    suspects = named or sorted(unused, key=lambda name: distinct_lines(table, [name]))[-1:]
    return next((name for name in suspects if _looks_like_the_count(table, name, quantities)), None)


def _name_the_count(table: Table, finding: str, names: list[str]) -> MendableError:
    counts = [name for name in names if not is_code(table.source, name)]
    likeliest = max(counts, key=lambda name: distinct_lines(table, [name]), default=None)
    return MendableError(
        f"In {table.source.label}, {finding}, beside the numbers in {first_few(names)}. Name the column of counts with "
        "--count or, if these really are records, leave it out with --ignore.",
        {"ignore": tuple(names)} if likeliest is None else {"count": (likeliest,)},
    )


def refuse_counting_a_table(tables: Sequence[Table]) -> None:
    """Stop a run that would count the lines of a table of counts, before it begins."""
    for table in tables:
        if (name := likely_count(table)) in table.layout.unused:
            raise _name_the_count(table, "lines would be counted as records, but no two are alike", [str(name)])


def forgotten_count(table: Table) -> MendableError | None:
    """The error for records that have one line for each key and category, if a column could be their counts."""
    names = quantities_among(table, table.layout.unused)
    return _name_the_count(table, "each key and category has exactly one line", names) if names else None


def counts_taken_for_records(evidence: Evidence) -> Iterator[Notice]:
    """The same guess as a warning, for a command that may be meant to judge such a column."""
    for table in evidence.tables:
        if name := likely_count(table):
            text = (
                f"Each line of {table.source.label} was read as one record, but no two are alike. "
                f"If {quoted(name)} counts them, name it in --count."
            )
            yield Notice("unused-count", text, {"count": (name,)})


def unused_weights(evidence: Evidence) -> Iterator[Notice]:
    """Survey weights beside records. Beside a height, a weight is in kilograms."""
    for table in (table for table in evidence.tables if table.layout.kind == "records"):
        is_bodily = any("height" in fold(name) for name in table.source.sample.columns)
        named = [name for name in table.layout.unused if is_weight(name) and not (is_bodily and fold(name) == "weight")]
        for name in quantities_among(table, named)[:1]:
            summing = evidence.advice("", sum_duplicates=" --sum-duplicates")
            ignoring = evidence.advice("", ignore=", or leave it out with --ignore")
            text = (
                f"In {table.source.label}, each line counts as 1, and {quoted(name)}, which looks like a survey "
                f"weight, was not used. Weigh by it with --count {quoted(name)}{summing}{ignoring}."
            )
            yield Notice("unused-weight", text, {"ignore": (name,)})


def is_weight(name: str) -> bool:
    """Whether a column is named as survey weights are."""
    return _WEIGHT_NAME.fullmatch(fold(name)) is not None


def records_taken_for_counts(evidence: Evidence) -> Iterator[Notice]:
    """Codes that `sum_duplicates` adds up. Finer rows have a column that tells them apart; records need not."""
    for table in evidence.tables if evidence.inputs.columns.sum_duplicates else ():
        sample, counts = table.source.sample, table.layout.counts
        if not counts or distinct_lines(table, table.layout.keys) == sample.height:
            continue
        coded = [name for name in quotable_names(counts) if _CODE_NAME.fullmatch(fold(name))]
        others = comparable(table, sorted(set(sample.columns) - set(counts)))
        if coded or (table.is_wide and distinct_lines(table, others) * LINES_PER_KEY <= sample.height):
            text = (
                f"In {table.source.label}, --sum-duplicates is adding up "
                f"{first_few(coded or quotable_names(counts), 4) or 'columns'}, but its lines look like records, and "
                "those like their codes. To count records, name what to count by with --category."
            )
            yield Notice("summed-records", text)


def labels_taken_for_a_record(evidence: Evidence) -> Iterator[Notice]:
    """Among records of text alone, a row of labels shows only in that none of its values comes again."""
    for table in evidence.tables:
        sample, keys = table.source.sample, table.layout.keys
        if table.layout.kind != "records" or not table.source.separator or len(keys) < 2 or sample.height <= 20:
            continue
        repeats = (np.bincount(factorize(pick(sample, [name])).ids) for name in keys)
        if all(counts[0] == 1 and np.count_nonzero(counts == 1) == 1 for counts in repeats):
            place = next(table.raw_pieces(SEARCH_BYTES)).locate(0)
            text = f"In {place}: this looks like a row of labels, but was counted as a record. Remove it if it is one."
            yield Notice("label-row", text)
