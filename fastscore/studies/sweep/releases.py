"""The releases of a sweep: those of its mechanisms, and the samples of the truth that give a score meaning."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from fastscore.kernels.jit import Floats, Ints
from fastscore.mechanisms.common import branch
from fastscore.runtime.factorizing import row_hashes
from fastscore.studies.capping import Cap, Contributions
from fastscore.studies.cell_noise import above_threshold
from fastscore.studies.choices import Privacy
from fastscore.studies.domain import Block, Domain
from fastscore.studies.mechanism import Budget, Mechanism
from fastscore.studies.privatizing import category_hashes
from fastscore.studies.runner import Trial

SAMPLE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
SAMPLE_REPEATS = 3
STEADY_CELLS = 1_000_000  # Past this many, one sample scores as its repeats would, to three places.
CELLS_AT_ONCE = 65_536


class SparseCounts(NamedTuple):
    """A truth or a release that lists only some cells of the domain."""

    places: Ints
    values: Floats


Counts = Floats | SparseCounts


class ReleaseMaker:
    """The maker of each trial's release, which is capped if there are persons, and sparse if its truth is."""

    def __init__(
        self, privacy: Privacy, domain: Domain, block: Block, persons: Contributions | None, *, is_sparse: bool
    ) -> None:
        self._privacy = privacy
        self.persons = persons
        self.truth: Counts
        if is_sparse:
            self.truth = SparseCounts(block.places, block.values)
            self._hashes = (row_hashes(block.keys), category_hashes(domain))
        else:
            self.truth = block.counts.reshape(domain.shape(block))
        self._block = block if persons or is_sparse else None  # Otherwise its memory is let go.

    def __call__(self, mechanism: Mechanism, budget: Budget, seed: np.random.SeedSequence) -> Counts:
        """Make one release."""
        block = self._block
        if block and self.persons:
            block = block._replace(values=self.persons.capped(Cap.of(mechanism, budget), branch(seed, "cap")))
        if isinstance(self.truth, SparseCounts):
            assert block
            return SparseCounts(*above_threshold(block, self._hashes, self._privacy, mechanism, budget, seed))
        counts = block.counts.reshape(self.truth.shape) if block else self.truth
        return self._privacy.release(counts, mechanism, budget, seed)


def reference_trials(truth: Counts) -> list[Trial]:
    """List the trials of a release of zeros, which is a sample of nothing, and of samples that are scaled back up."""
    counts = truth.values if isinstance(truth, SparseCounts) else truth

    def sample(share: float, seed: np.random.SeedSequence) -> Counts:
        values = _subsample(counts, share, seed) if share else np.zeros(counts.shape)
        return truth._replace(values=values) if isinstance(truth, SparseCounts) else values

    repeats = range(1 if counts.size > STEADY_CELLS else SAMPLE_REPEATS)
    labels = [(0.0, 0), *product(SAMPLE_SHARES, repeats)]
    return [Trial({"share": share, "repeat": repeat}, partial(sample, share)) for share, repeat in labels]


def _subsample(truth: Floats, share: float, seed: np.random.SeedSequence) -> Floats:
    """Keep each record with some chance. The fraction of a count is one more record, of that weight."""
    rng = np.random.default_rng(seed)
    counts = truth.ravel()
    kept = np.empty(truth.size)
    spans = [slice(start, start + CELLS_AT_ONCE) for start in range(0, truth.size, CELLS_AT_ONCE)]
    for span in spans:
        kept[span] = rng.binomial(counts[span].astype(np.int64), share)
    has_fractions = any((counts[span] != np.floor(counts[span])).any() for span in spans)
    if has_fractions:
        for span in spans:
            fractions = counts[span] % 1
            kept[span] += np.where(rng.random(len(fractions)) < share, fractions, 0)
    kept /= share
    return kept.reshape(truth.shape)
