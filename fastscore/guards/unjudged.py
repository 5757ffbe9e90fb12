"""Numeric columns that were judged and should not have been, and those that nothing judged."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence
from fastscore.guards.records import MOST_LEVELS, is_code, is_weight, likely_count, quantities_among
from fastscore.guards.samples import as_matrix, distinct_lines, first_counts
from fastscore.guards.sums import MOST_OBSERVATIONS, ODDS
from fastscore.kernels.jit import Floats
from fastscore.runtime.frames import pick, take
from fastscore.tables.arranging.layout import quotable_names
from fastscore.tables.arranging.table import Table
from fastscore.tables.columns.numbers import is_whole
from fastscore.tables.columns.text import as_text, plain_text
from fastscore.tables.source import SAMPLE_ROWS, SEARCH_BYTES, find_column, values_of

LEAST_SHARED_ROWS = 8


def _shared_rows(truth: Table, release: Table) -> tuple[Floats, Floats]:
    """Both sides' counts of some rows. If the samples are of different ones, the release's first piece is searched."""
    truth_keys, release_keys = (table.clean_keys(table.source.sample, str) for table in (truth, release))
    names = truth_keys.columns

    def partners(keys: pl.DataFrame) -> tuple[list[int], list[int]]:
        ours, theirs = (pick(frame, names).with_row_index() for frame in (truth_keys, keys))
        pairs = ours.join(theirs, on=names, nulls_equal=True, maintain_order="left").head(SAMPLE_ROWS)
        return pairs["index"].to_list(), pairs["index_right"].to_list()

    if truth_keys.equals(release_keys):
        return first_counts(truth), first_counts(release)
    ours, theirs = partners(release_keys)
    if len(ours) >= LEAST_SHARED_ROWS or release_keys.height < SAMPLE_ROWS:
        return first_counts(truth)[ours], first_counts(release)[theirs]
    piece = next(release.raw_pieces(SEARCH_BYTES))
    ours, theirs = partners(release.clean_keys(raw := piece.read(), piece.locate))
    return first_counts(truth)[ours], as_matrix(release.counts(take(raw, np.array(theirs, np.int32)), piece.locate))


def identical_columns(evidence: Evidence) -> Iterator[Notice]:
    """Columns of two wide tables that noise has left as they were, while it has changed the others."""
    if evidence.sums_lines or [table.is_wide for table in evidence.tables] != [True, True]:
        return
    names, others = (table.layout.counts for table in evidence.tables)
    places = {name: place for place, name in enumerate(others)}
    partners = (name if name in places else find_column(name, others[:MOST_OBSERVATIONS]) for name in names)
    pairs = [(place, places[partner]) for place, partner in enumerate(partners) if partner is not None]
    if len(pairs) < 2:
        return
    ours, theirs = map(list, zip(*pairs, strict=True))
    truth, release = _shared_rows(*evidence.tables)
    truth, release = truth[:, ours], release[:, theirs]
    filled, equal = (truth > 0).sum(axis=0), ((truth == release) & (truth > 0)).sum(axis=0)
    is_same = (truth == release).all(axis=0)
    chance = (equal[~is_same].sum() + 1) / (filled[~is_same].sum() + 1)  # Of a count that is left as it was.
    is_odd = is_same & (chance < 0.9) & (filled * math.log(chance) + math.log(len(pairs) * ODDS) < 0)
    if odd := quotable_names([names[ours[place]] for place in np.flatnonzero(is_odd)]):
        text = (
            f"Column {first_few(odd)} is the same on both sides while others differ, as a code or a public figure "
            f"would be, but was scored as a category. Leave it out with --ignore {quoted(','.join(odd[:8]))}."
        )
        yield Notice("identical-column", text, {"ignore": tuple(odd)})


def _describes_a_key(table: Table, name: str) -> bool:
    """Whether a column is the same wherever one key is, as an area's latitude is. A constant is too."""
    if distinct_lines(table, [name]) == 1:
        return True
    keys = ((key, distinct_lines(table, [key])) for key in table.layout.keys)
    lines = table.source.sample.height
    return any(levels < lines and distinct_lines(table, [key, name]) == levels for key, levels in keys)


def _could_be_a_dimension(table: Table, name: str) -> bool:
    most = min(MOST_LEVELS, table.source.sample.height // 2)
    return is_whole(values_of(table.source.sample, name)) and distinct_lines(table, [name]) <= most


def _have_the_same_first_lines(truth: Table, release: Table, names: list[str]) -> bool:
    """Whether both tables start with the same values in some of the release's columns, in any order."""

    def lines(table: Table) -> pl.DataFrame | None:
        stored = [find_column(name, table.source.sample.columns) for name in names]
        if None in stored:
            return None
        texts = (plain_text(as_text(values_of(table.source.sample, str(name)))) for name in stored)
        return pl.DataFrame({str(place): text for place, text in enumerate(texts)}).sort(pl.all())

    ours, theirs = lines(truth), lines(release)
    return ours is not None and theirs is not None and ours.equals(theirs)


def _is_published(name: str, truth: Table, release: Table, sums_lines: bool) -> bool:
    """Whether an unused numeric column of the release looks like one of its results."""
    if is_code(release.source, name) or _describes_a_key(release, name):
        return False
    keys = release.layout.keys
    if release.layout.kind == "records":  # If the keys were copied, all that was made up is in the other columns.
        are_keys_copied = bool(keys) and _have_the_same_first_lines(truth, release, keys)
        return are_keys_copied and not _have_the_same_first_lines(truth, release, [name])
    if not sums_lines:
        return True
    if _could_be_a_dimension(release, name):
        return False
    dimensions = [*keys, *(other for other in release.layout.unused if not quantities_among(release, [other]))]
    is_a_table = distinct_lines(release, dimensions) == release.source.sample.height and not is_weight(
        release.layout.counts[0]
    )
    return is_a_table or find_column(name, truth.source.sample.columns) is None


def unjudged_numbers(evidence: Evidence) -> Iterator[Notice]:
    """Sums, means and the like, which a release has beside what was judged."""
    if len(evidence.tables) < 2 or evidence.tables[1].is_wide:
        return
    truth, release = evidence.tables
    unused = [name for name in quantities_among(release, release.layout.unused) if not is_weight(name)]
    published = [name for name in unused if _is_published(name, truth, release, evidence.sums_lines)]
    if published and not likely_count(release):
        advice = evidence.advice("", ignore=" If that is meant, say so with --ignore.")
        text = f"In {release.source.label}, nothing judged the numbers in {first_few(published)}.{advice}"
        yield Notice("unjudged-columns", text, {"ignore": tuple(published)})
