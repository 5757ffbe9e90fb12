"""Releases that were meant to be judged apart."""

from collections.abc import Iterator

from fastscore.core.errors import first_few, quoted
from fastscore.core.notices import Notice
from fastscore.guards.evidence import Evidence
from fastscore.tables.source import RELEASE, TRUTH, find_column, values_of


def pooled_candidates(evidence: Evidence) -> Iterator[Notice]:
    """Warn if a path such as `{name}.csv` names several releases, and nothing in the run tells them apart."""
    for table in evidence.tables[RELEASE : RELEASE + 1]:
        candidates = table.source.candidates
        in_truth = evidence.inputs.sources[TRUTH].sample.columns
        for placeholder in candidates.columns:
            names = values_of(candidates, placeholder).unique(maintain_order=True).to_list()
            if len(names) > 1 and placeholder in table.layout.unused and not find_column(placeholder, in_truth):
                text = (
                    f"In {table.source.label}, {first_few(names, 3)} were judged together, as one release. Judge each "
                    f"with --by {quoted(placeholder)} or, if they are parts of one, add --ignore {quoted(placeholder)}."
                )
                yield Notice("pooled-candidates", text, {"by": (placeholder,)})
