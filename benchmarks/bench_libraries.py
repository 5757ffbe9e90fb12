"""A part that is written by hand stays only while it beats the libraries by 15% of a whole run."""

from functools import partial
from unittest.mock import patch

import pytest

from benchmarks.harness.job import Job
from benchmarks.peers import library_parts
from benchmarks.report.figures import Figure, Timing, at_least
from benchmarks.workloads import core, real

NUMBERING = "fastscore.runtime.factorizing.factorize_indices"
WRITING = "fastscore.results.parts.encode"
SPLITTING = "fastscore.tables.formats.delimited.DelimitedSource._read"
GROUPERS = {"Polars' grouping": library_parts.factorize_by_polars}
WRITERS = {
    f"Polars' writer, {codec}": partial(library_parts.write_by_polars, codec) for codec in ("uncompressed", "lz4")
}
STRICT, LAX = {"PyArrow's": library_parts.split_by_pyarrow}, {"Polars'": library_parts.split_by_polars}
# Saving 15% is a ratio of 1.18. The target is further out, so that noise cannot decide whether a part stays.
CLEAR_WIN = at_least(1.3)


class Swapped(Job):
    """The job, with a function replaced."""

    def __init__(self, pair, folder, function, stand_in):
        super().__init__(pair, folder)
        self.function, self.stand_in, self.is_reached = function, stand_in, False

    def __call__(self):
        """Score the pair."""

        def stand_in(*arguments, **options):
            self.is_reached = True
            return self.stand_in(*arguments, **options)

        with patch(self.function, stand_in):
            super().__call__()


def part(key, *values, is_slow=False):
    return pytest.param(*values, id=key, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize(
    ("name", "workload", "function", "stand_ins", "target"),
    [
        part("hashing_census", "Hash tables, on census", real.census, NUMBERING, GROUPERS, CLEAR_WIN),
        part("hashing_long", "Hash tables, on long", core.long, NUMBERING, GROUPERS, None, is_slow=True),
        part("writer_narrow", "Parquet writer, on narrow", core.narrow, WRITING, WRITERS, CLEAR_WIN),
        part("writer_views", "Parquet writer, on views", real.views, WRITING, WRITERS, CLEAR_WIN, is_slow=True),
        part("splitter", "Splitter, on census as CSV", real.census_csv, SPLITTING, STRICT, CLEAR_WIN),
        part("lax_splitter", "Splitter, against a lax one", real.census_csv, SPLITTING, LAX, None, is_slow=True),
    ],
)
def test_part(store, scratch, race, record, name, workload, function, stand_ins, target):
    job, peers = Job(store[workload], scratch), {}
    for number, (library, stand_in) in enumerate(stand_ins.items()):
        peers[library] = Swapped(job.pair, scratch / str(number), function, stand_in)
    laps = race(peers | {"ours": job})
    for peer in peers.values():
        assert peer.is_reached, f"the job no longer calls {function}"
        assert peer.result.score == pytest.approx(job.result.score, rel=1e-9)
    fastest = min(peers, key=lambda library: laps[library].seconds)
    peer = Timing(f"with {fastest}", laps[fastest].seconds)
    record("libraries", Figure(name, laps["ours"].seconds, peer=peer, target=target))
