"""The guards, in the order in which their warnings are shown."""

from collections.abc import Callable, Iterable, Iterator

from fastscore.core.notices import Notice
from fastscore.guards import candidates, codes, meeting, records, totals, unjudged
from fastscore.guards.evidence import Evidence


def _noticed_in_reading(evidence: Evidence) -> Iterator[Notice]:
    """Pass on the warnings that came up while the tables and the lookups were read."""
    for table in evidence.tables:
        yield from table.warnings
    for lookup in evidence.inputs.derivations.lookups:
        yield from lookup.source.warnings


GUARDS: list[Callable[[Evidence], Iterable[Notice]]] = [
    _noticed_in_reading,
    candidates.pooled_candidates,
    records.counts_taken_for_records,
    records.records_taken_for_counts,
    records.unused_weights,
    records.labels_taken_for_a_record,
    totals.totals_among_the_counts,
    codes.sentinels,
    codes.uneven_codes,
    codes.rounded_codes,
    codes.numbers_as_levels,
    unjudged.one_file_as_both_sides,
    unjudged.identical_columns,
    unjudged.unjudged_numbers,
    meeting.unmatched_lines,
    meeting.lookup_values_that_nearly_meet,
    meeting.values_that_fail_to_meet,
]


def review(evidence: Evidence) -> list[Notice]:
    """Return the warnings of a run, each once. Call it while its sources can still be read."""
    return list(dict.fromkeys(notice for guard in GUARDS for notice in guard(evidence)))
