"""A part that is written by hand stays only while it beats the libraries by 15% of a whole run."""

from functools import partial
from unittest.mock import patch

import pytest

from benchmarks.harness.race import Job
from benchmarks.peers import library_parts
from benchmarks.report.figures import Figure, Section, at_least
from benchmarks.workloads import core, real

SECTION = Section(
    15,
    "Our own parts against the libraries",
    "The peer is fastscore itself, with a library in place of one part. Each part has to save 15% of the whole run,\n"
    "which is a ratio of 1.18. Medians are Polars' own. Polars' reader of CSV is listed without a target, since it\n"
    "cannot be used: it takes a line that was cut short for one with blanks.",
)

NUMBERING, WRITING = "fastscore.runtime.factorizing.factorize_indices", "fastscore.results.parts.encode"
SPLITTING = "fastscore.tables.formats.delimited.DelimitedSource._read"
GROUPERS = {"Polars' grouping": library_parts.factorize_by_polars}
WRITERS = {f"Polars' writer, {own}": partial(library_parts.write_by_polars, own) for own in ("uncompressed", "lz4")}
RACES = {
    "Hash tables, on the census": (real.census, NUMBERING, GROUPERS),
    "Hash tables, on the long tables": (core.long, NUMBERING, GROUPERS),
    "Parquet writer, on the narrow tables": (core.narrow, WRITING, WRITERS),
    "Parquet writer, on the page views": (real.views, WRITING, WRITERS),
    "Splitter, on the census as CSV": (real.census_csv, SPLITTING, {"PyArrow's": library_parts.split_by_pyarrow}),
    "Splitter, against a lax one": (real.census_csv, SPLITTING, {"Polars'": library_parts.split_by_polars}),
}


class Swapped(Job):
    """The job, with a function replaced."""

    def __init__(self, pair, folder, target, stand_in):
        super().__init__(pair, folder)
        self.target, self.stand_in = target, stand_in

    def __call__(self):
        """Score the pair."""
        with patch(self.target, self.stand_in):
            return super().__call__()


@pytest.mark.parametrize("name", RACES)
def test_part(store, scratch, race, record, name):
    workload, target, stand_ins = RACES[name]
    pair = store[workload]
    peers = {peer: Swapped(pair, scratch / str(at), target, own) for at, (peer, own) in enumerate(stand_ins.items())}
    outcome = race(Job(pair, scratch), peers)
    for answer in outcome.peer_answers.values():
        assert answer.score == pytest.approx(outcome.answer.score, rel=1e-9)
    target = None if "lax" in name else at_least(1.18)
    record(Figure(name, outcome.seconds, peer=outcome.fastest(prefix="with "), target=target))
