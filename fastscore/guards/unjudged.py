"""Numeric columns that were judged and should not have been, and those that nothing judged."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence
from fastscore.guards.records import MOST_LEVELS, is_code, is_weight, likely_count, quantities_among
from fastscore.guards.samples import as_matrix, distinct_lines, first_counts
from fastscore.guards.sums import MOST_OBSERVATIONS, ODDS
from fastscore.kernels.jit import Flags, Floats
from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.layout import quotable_names
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.numbers import is_whole
from fastscore.tables.columns.text import as_text, plain_text
from fastscore.tables.near_misses import named_by_position
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, find_column, values_of

LEAST_SHARED_ROWS = 8  # With fewer in both samples, more of the release is searched.


def one_file_as_both_sides(evidence: Evidence) -> Iterator[Notice]:
    """Warn of a file that is compared with itself, though its columns come in pairs such as x_sf and x_dp."""
    sources = evidence.inputs.sources[:2]
    places = {source.label.partition(" (")[2] for source in sources}  # A label ends with its file's path, if any.
    if len(sources) < 2 or len(places) > 1 or "" in places or sources[0].sample.columns != sources[1].sample.columns:
        return
    stems_by_ending = defaultdict[str, set[str]](set)
    for name in quotable_names(sources[0].sample.columns):
        if "_" in name:
            stem, _, ending = name.rpartition("_")
            stems_by_ending[f"_{ending}"].add(stem)
    endings_by_stems = defaultdict[frozenset[str], list[str]](list)
    for ending, stems in stems_by_ending.items():
        endings_by_stems[frozenset(stems)].append(ending)
    pair = next((endings for endings in endings_by_stems.values() if len(endings) == 2), None)
    if pair and not evidence.inputs.reading.suffixes:
        text = (
            "The truth and the release are one file, so each column was compared with itself. If those that end in "
            f"{quoted(pair[0])} and {quoted(pair[1])} are the two sides, say so with --suffixes, the truth's first."
        )
        yield Notice("same-file", text)


def identical_columns(evidence: Evidence) -> Iterator[Notice]:
    """Warn of columns of two wide tables that noise has left as they were, while it has changed the others."""
    if evidence.sums_lines or len(evidence.tables) != 2 or not all(table.is_wide for table in evidence.tables):
        return
    truth, release = evidence.tables
    truth_columns, release_columns = _shared_columns(truth, release)
    if len(truth_columns) < 2:
        return
    truth_counts, release_counts = _counts_of_shared_rows(truth, release)
    is_odd = _are_oddly_identical(truth_counts[:, truth_columns], release_counts[:, release_columns])
    odd_names = [truth.layout.counts[truth_columns[position]] for position in np.flatnonzero(is_odd)]
    if names := quotable_names(odd_names):
        text = (
            f"Column {first_few(names)} is the same on both sides while others differ, as a code or a public figure "
            f"would be, but was scored as a category. Leave it out with --ignore {quoted(','.join(names[:8]))}."
        )
        yield Notice("identical-column", text, {"ignore": tuple(names)})


def _shared_columns(truth: Table, release: Table) -> tuple[list[int], list[int]]:
    """Return the positions of the columns of counts that both tables have, in the truth and in the release."""
    release_positions = {name: position for position, name in enumerate(release.layout.counts)}
    first_release_names = release.layout.counts[:MOST_OBSERVATIONS]  # A search for another spelling is slow.
    in_truth, in_release = [], []
    for position, name in enumerate(truth.layout.counts):
        partner = name if name in release_positions else find_column(name, first_release_names)
        if partner is not None:
            in_truth.append(position)
            in_release.append(release_positions[partner])
    return in_truth, in_release


def _counts_of_shared_rows(truth: Table, release: Table) -> tuple[Floats, Floats]:
    """Return both sides' counts of the same rows. If the samples share too few, search the release's first piece."""
    truth_keys = truth.clean_keys(truth.source.sample, locate=str)
    release_keys = release.clean_keys(release.source.sample, locate=str)
    if truth_keys.equals(release_keys):
        return first_counts(truth), first_counts(release)
    truth_rows, release_rows = _matching_rows(truth_keys, release_keys)
    is_whole_release = release_keys.height < SAMPLE_ROWS
    if len(truth_rows) >= LEAST_SHARED_ROWS or is_whole_release:
        return first_counts(truth)[truth_rows], first_counts(release)[release_rows]
    piece = next(release.raw_pieces(SEARCH_BYTES))
    raw = piece.read()
    truth_rows, release_rows = _matching_rows(truth_keys, release.clean_keys(raw, piece.locate))
    matched = take(raw, np.array(release_rows, np.int32))
    return first_counts(truth)[truth_rows], as_matrix(release.counts(matched, piece.locate))


def _matching_rows(truth_keys: pl.DataFrame, release_keys: pl.DataFrame) -> tuple[list[int], list[int]]:
    """Return the positions of the first rows that have equal keys, in the truth and in the release."""
    names = truth_keys.columns
    truth_rows = truth_keys.with_row_index()
    release_rows = pick(release_keys, names).with_row_index()
    pairs = truth_rows.join(release_rows, on=names, nulls_equal=True, maintain_order="left").head(SAMPLE_ROWS)
    return pairs["index"].to_list(), pairs["index_right"].to_list()


def _are_oddly_identical(truth: Floats, release: Floats) -> Flags:
    """Tell for each column of two matrices whether it is the same in both, and chance would hardly leave it so."""
    is_filled = truth > 0
    is_equal = truth == release
    is_identical = is_equal.all(axis=0)
    filled_cells = is_filled.sum(axis=0)
    unchanged_cells = (is_filled & is_equal).sum(axis=0)
    # The other columns show how often noise leaves a count as it was.
    chance_unchanged = (unchanged_cells[~is_identical].sum() + 1) / (filled_cells[~is_identical].sum() + 1)
    log_chance_identical = filled_cells * math.log(chance_unchanged)
    is_unlikely = log_chance_identical + math.log(truth.shape[1] * ODDS) < 0
    is_odd: Flags = is_identical & (chance_unchanged < 0.9) & is_unlikely
    return is_odd


def unjudged_numbers(evidence: Evidence) -> Iterator[Notice]:
    """Warn of sums, means and the like, which a release has beside what was judged."""
    if len(evidence.tables) < 2 or evidence.tables[1].is_wide:
        return
    truth, release = evidence.tables[:2]
    unused = [name for name in quantities_among(release, release.layout.unused) if not is_weight(name)]
    published = [name for name in unused if _is_published(name, truth, release, sums_lines=evidence.sums_lines)]
    if published and not likely_count(release):
        advice = evidence.advice("", ignore=" If that is meant, say so with --ignore.")
        text = f"In {release.source.label}, nothing judged the numbers in {first_few(published)}.{advice}"
        yield Notice("unjudged-columns", text, {"ignore": tuple(published)})


def _is_published(name: str, truth: Table, release: Table, *, sums_lines: bool) -> bool:
    """Tell whether an unused numeric column of the release looks like one of its results."""
    if is_code(release.source, name) or _describes_a_key(release, name):
        return False
    if release.layout.kind == "records":  # If the keys were copied, all that was made up is in the other columns.
        keys = release.layout.keys
        are_keys_copied = bool(keys) and _have_the_same_first_lines(truth, release, keys)
        return are_keys_copied and not _have_the_same_first_lines(truth, release, [name])
    if not sums_lines:
        return True
    if _could_be_a_dimension(release, name):
        return False
    is_only_in_release = find_column(name, truth.source.sample.columns) is None
    return _is_a_table_of_counts(release) or is_only_in_release


def _describes_a_key(table: Table, name: str) -> bool:
    """Tell whether a column is the same wherever one key is, as an area's latitude is. A constant is too."""
    if distinct_lines(table, [name]) == 1:
        return True
    for key in table.layout.keys:
        level_count = distinct_lines(table, [key])
        has_repeats = level_count < table.source.sample.height
        if has_repeats and distinct_lines(table, [key, name]) == level_count:
            return True
    return False


def _could_be_a_dimension(table: Table, name: str) -> bool:
    most_levels = min(MOST_LEVELS, table.source.sample.height // 2)
    return is_whole(values_of(table.source.sample, name)) and distinct_lines(table, [name]) <= most_levels


def _is_a_table_of_counts(table: Table) -> bool:
    """Tell whether a long table has each combination of its dimensions once, and is not of weighted records."""
    unused_dimensions = [name for name in table.layout.unused if not quantities_among(table, [name])]
    has_each_once = distinct_lines(table, [*table.layout.keys, *unused_dimensions]) == table.source.sample.height
    return has_each_once and not is_weight(table.layout.counts[0])


def _have_the_same_first_lines(truth: Table, release: Table, names: list[str]) -> bool:
    """Tell whether both tables start with the same values in some of the release's columns, in any order."""
    truth_lines = _sorted_first_lines(truth, names)
    release_lines = _sorted_first_lines(release, names)
    return truth_lines is not None and release_lines is not None and truth_lines.equals(release_lines)


def _sorted_first_lines(table: Table, names: list[str]) -> pl.DataFrame | None:
    """Return the first lines of some columns as plain text, sorted, or None if the table lacks one of the columns."""
    sample = table.source.sample
    columns = []
    for name in names:
        stored_name = find_column(name, sample.columns)
        if stored_name is None:
            return None
        columns.append(values_of(sample, stored_name))
    return named_by_position(plain_text(as_text(values)) for values in columns).sort(pl.all())
