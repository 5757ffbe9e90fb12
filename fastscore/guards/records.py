"""Telling records from counts, where the flags may have taken one for the other."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fastscore.core.errors import MendableError, first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence
from fastscore.guards.samples import comparable, distinct_lines, level_sizes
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
MOST_LEVELS = 120  # A dimension of a table, such as age, has no more levels than this.
EXPECTED_REPEATS = 7  # Records that should have had this many repeats, and have none, are not records.
LINES_PER_KEY = 4  # Lines that repeat so often, but for their counts, look like records.
FEW_LINES = 20  # So few lines show nothing by how often their values come.


# What a column's name and first values say of it.


def is_named_as_a_count(name: str) -> bool:
    """Tell whether a column is named as only counts are."""
    return _COUNT_NAME.fullmatch(fold(name)) is not None


def _may_be_named_as_a_count(name: str) -> bool:
    return is_named_as_a_count(name) or _POSSIBLE_COUNT_NAME.fullmatch(fold(name)) is not None


def is_named_as_a_code(name: str) -> bool:
    """Tell whether a column is named as the codes of records are, such as age or sex."""
    return _CODE_NAME.fullmatch(fold(name)) is not None


def is_weight(name: str) -> bool:
    """Tell whether a column is named as survey weights are."""
    return _WEIGHT_NAME.fullmatch(fold(name)) is not None


def is_code(source: Source, name: str) -> bool:
    """Tell whether a numeric column is named as a code, or has only a few small values, as a survey's answers do."""
    values = values_of(source.sample, name).cast(pl.String).cast(pl.Float64, strict=False)
    has_few_values = source.sample.height > FEW_LINES and values.n_unique() < 5 and values.is_between(0, 9).all()
    return not is_named_as_a_count(name) and (has_few_values or is_named_as_a_code(name))


def quantities_among(table: Table, names: Sequence[str]) -> list[str]:
    """Return those of some columns that mostly hold numbers, and are not named as codes are."""
    candidates = [name for name in quotable_names(comparable(table, names)) if name not in table.source.descriptive]
    shares = numeric_columns(table.source.sample, candidates)
    return [name for name, share in shares.items() if (share or 0) > 0.5 and not is_named_as_a_code(name)]


# A table of counts whose lines are being counted as records.


def likely_count(table: Table) -> str | None:
    """Return the column that holds the counts of a table whose lines are counted as records, if one plainly does."""
    if table.layout.kind != "records":
        return None
    quantities = quantities_among(table, [*table.layout.unused, *table.layout.category])
    suspects = [name for name in quantities if _may_be_named_as_a_count(name)]
    unused = [name for name in quantities if name in table.layout.unused]
    if not suspects and unused:
        by_variety = sorted(unused, key=lambda name: distinct_lines(table, [name]))
        suspects = [by_variety[-1]]
    return next((name for name in suspects if _looks_like_the_count(table, name, quantities)), None)


def _looks_like_the_count(table: Table, name: str, quantities: Sequence[str]) -> bool:
    """Tell whether a column looks like the counts of a table whose dimensions are the other columns.

    A table of counts has each combination of its dimensions once, where records repeat each other by chance.
    """
    sample, layout = table.source.sample, table.layout
    others = comparable(table, [other for other in (*layout.keys, *layout.unused) if other != name])
    level_counts = {other: distinct_lines(table, [other]) for other in others}
    most_levels = min(MOST_LEVELS, sample.height // 3)
    measures = [other for other in quantities if level_counts.get(other, 0) > most_levels]
    identifiers = [other for other in layout.unused if level_counts.get(other) == sample.height]
    dimensions = [other for other in others if other not in measures and other not in identifiers]
    if not dimensions or distinct_lines(table, dimensions) < sample.height:
        return False
    # No two lines are alike. The less the column's name says, the more else it takes to believe that it counts them.
    if is_named_as_a_count(name):
        return True
    if _expected_repeats(table, dimensions) < EXPECTED_REPEATS:
        return False
    if _may_be_named_as_a_count(name):
        return True
    could_be_counts = table.side == 1 or is_whole(values_of(sample, name))  # Only noisy counts have fractions.
    return name in layout.unused and could_be_counts and not measures and _are_crossed(table, dimensions)


def _expected_repeats(table: Table, names: Sequence[str]) -> float:
    """Return how many pairs of the first lines would agree in some columns, if those were independent."""
    line_count = table.source.sample.height
    pair_count = line_count * (line_count - 1) / 2
    chances_to_agree = [np.square(level_sizes(table, name) / line_count).sum() for name in names]
    return float(pair_count * np.prod(chances_to_agree))


def _are_crossed(table: Table, names: Sequence[str]) -> bool:
    """Tell whether it takes each of some columns to tell the lines apart. In a panel, some only describe others."""
    level_counts = {name: distinct_lines(table, [name]) for name in names}

    def are_one_dimension(name: str, other: str) -> bool:  # As a code and its label are.
        return level_counts[name] == level_counts[other] == distinct_lines(table, [name, other])

    dimensions: list[str] = []
    for name in names:
        if level_counts[name] > 1 and not any(are_one_dimension(name, other) for other in dimensions):
            dimensions.append(name)
    for left_out in dimensions:
        others = [name for name in dimensions if name != left_out]
        if distinct_lines(table, others) == table.source.sample.height:
            return False
    return True


def refuse_counting_a_table(tables: Sequence[Table]) -> None:
    """Stop a run that would count the lines of a table of counts, before it begins."""
    for table in tables:
        name = likely_count(table)
        if name is not None and name in table.layout.unused:
            raise _ask_for_the_count(table, "lines would be counted as records, but no two are alike", [name])


def forgotten_count(table: Table) -> MendableError | None:
    """Make the error for records that have one line for each key and category, if a column could be their counts."""
    names = quantities_among(table, table.layout.unused)
    if not names:
        return None
    return _ask_for_the_count(table, "each key and category has exactly one line", names)


def _ask_for_the_count(table: Table, finding: str, names: list[str]) -> MendableError:
    """Make the error that asks for --count. Its mend takes the most varied of the `names` that is not a code."""
    possible_counts = [name for name in names if not is_code(table.source, name)]
    likeliest = max(possible_counts, key=lambda name: distinct_lines(table, [name]), default=None)
    return MendableError(
        f"In {table.source.label}, {finding}, beside the numbers in {first_few(names)}. Name the column of counts with "
        "--count or, if these really are records, leave it out with --ignore.",
        {"ignore": tuple(names)} if likeliest is None else {"count": (likeliest,)},
    )


# The guards.


def counts_taken_for_records(evidence: Evidence) -> Iterator[Notice]:
    """Warn where `refuse_counting_a_table` would refuse, for a command that may be meant to judge such a column."""
    for table in evidence.tables:
        if name := likely_count(table):
            text = (
                f"Each line of {table.source.label} was read as one record, but no two are alike. "
                f"If {quoted(name)} counts them, name it in --count."
            )
            yield Notice("unused-count", text, {"count": (name,)})


def unused_weights(evidence: Evidence) -> Iterator[Notice]:
    """Warn of survey weights beside records, which were counted without them."""
    for table in evidence.tables:
        if table.layout.kind != "records":
            continue
        candidates = [name for name in table.layout.unused if is_weight(name)]
        if any("height" in fold(name) for name in table.source.sample.columns):
            candidates = [name for name in candidates if fold(name) != "weight"]  # Beside a height, it is in kilograms.
        if weights := quantities_among(table, candidates):
            name = weights[0]
            summing = evidence.advice("", sum_duplicates=" --sum-duplicates")
            ignoring = evidence.advice("", ignore=", or leave it out with --ignore")
            text = (
                f"In {table.source.label}, each line counts as 1, and {quoted(name)}, which looks like a survey "
                f"weight, was not used. Weigh by it with --count {quoted(name)}{summing}{ignoring}."
            )
            yield Notice("unused-weight", text, {"ignore": (name,)})


def records_taken_for_counts(evidence: Evidence) -> Iterator[Notice]:
    """Warn of the codes of records that `sum_duplicates` adds up as if they were counts.

    The finer rows that the flag is meant for have a column that tells them apart. Records need not have one.
    """
    if not evidence.inputs.columns.sum_duplicates:
        return
    for table in evidence.tables:
        sample, counts = table.source.sample, table.layout.counts
        if not counts or distinct_lines(table, table.layout.keys) == sample.height:
            continue
        codes = [name for name in quotable_names(counts) if is_named_as_a_code(name)]
        others = comparable(table, sorted(set(sample.columns) - set(counts)))
        if codes or (table.is_wide and distinct_lines(table, others) * LINES_PER_KEY <= sample.height):
            summed = first_few(codes or quotable_names(counts), limit=4) or "columns"
            text = (
                f"In {table.source.label}, --sum-duplicates is adding up {summed}, but its lines look like records, "
                "and those like their codes. To count records, name what to count by with --category."
            )
            yield Notice("summed-records", text)


def labels_taken_for_a_record(evidence: Evidence) -> Iterator[Notice]:
    """Warn of a row of labels under the header of a text file of records.

    Among records of text alone, it shows only in that none of its values comes again.
    """
    for table in evidence.tables:
        keys = table.layout.keys
        is_text_of_records = table.layout.kind == "records" and table.source.separator
        if not is_text_of_records or len(keys) < 2 or table.source.sample.height <= FEW_LINES:
            continue
        if all(_only_first_value_is_unique(table, name) for name in keys):
            place = next(table.raw_pieces(SEARCH_BYTES)).locate(0)
            text = f"In {place}: this looks like a row of labels, but was counted as a record. Remove it if it is one."
            yield Notice("label-row", text)


def _only_first_value_is_unique(table: Table, name: str) -> bool:
    is_unique = level_sizes(table, name) == 1
    return bool(is_unique[0] and np.count_nonzero(is_unique) == 1)
